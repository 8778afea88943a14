"""What a blocker trains on: distinct records, each with the records that are known to match it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from er_core.blocking.neural.serialisation import Record, as_record, serialise
from er_core.errors import UserError


@dataclass(frozen=True)
class Batch:
    anchors: list[Record]
    partners: list[Record]
    """For each anchor a record of its entity, which without labels is the anchor itself."""
    entities: np.ndarray


@dataclass(frozen=True)
class Examples:
    """Sorted by entity, in an order that ids and row order do not touch."""

    texts: np.ndarray
    entities: np.ndarray

    @classmethod
    def gather(
        cls, queries: pd.DataFrame, corpus: pd.DataFrame | None, matches: pd.DataFrame | None, max_words: int
    ) -> Self:
        tables = [queries] if corpus is None else [queries, corpus]
        every_text = np.array([text for table in tables for text in serialise(table, max_words)], object)
        text_of_row, texts = pd.factorize(every_text, sort=True)
        links = np.zeros((2, 0), int)
        if matches is not None:
            left = queries.index.get_indexer(pd.Index(matches["left_id"]))
            right = tables[-1].index.get_indexer(pd.Index(matches["right_id"]))
            if (left < 0).any() or (right < 0).any():
                raise UserError("A known match names a record that is not in the tables.")
            links = text_of_row[np.stack([left, right + len(every_text) - len(tables[-1])])]
            links = links[:, (texts[links] != "").all(axis=0)]  # empty records would join their entities
        graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(len(texts), len(texts)))
        entities = connected_components(graph, directed=False)[1]
        order = np.argsort(entities, kind="stable")
        order = order[texts[order] != ""]
        return cls(texts[order], entities[order])

    def __len__(self) -> int:
        return len(self.texts)

    def sample(self, count: int, rng: Generator) -> np.ndarray:
        """Up to `count` rows at random; those with a known match are taken first."""
        rows = rng.permutation(len(self))
        alone = np.bincount(self.entities)[self.entities[rows]] == 1
        return rows[np.argsort(alone, kind="stable")[:count]]

    def batch(self, rows: np.ndarray, rng: Generator) -> Batch:
        entities = self.entities[rows]
        partners = rng.integers(*(self.entities.searchsorted(entities, side) for side in ("left", "right")))  # type: ignore[call-overload]
        return Batch(
            [as_record(text) for text in self.texts[rows]],
            [as_record(text) for text in self.texts[partners]],
            entities,
        )


Grouping = Callable[[np.ndarray, Generator], np.ndarray]
"""Gives each text a group. Texts of one group share their batches."""


def plan_batches(
    examples: Examples, steps: int, batch_size: int, grouping: Grouping, rng: Generator
) -> list[np.ndarray]:
    """The rows of each step's batch: epoch after epoch over as many records as the steps have room for."""
    rows = examples.sample(steps * batch_size, rng)
    groups = grouping(examples.texts[rows], rng)
    batches: list[np.ndarray] = []
    while len(batches) < steps:
        order = np.lexsort((rng.random(len(rows)), rng.permutation(groups.max() + 1)[groups]))
        epoch = np.array_split(rows[order], -(-len(rows) // batch_size))
        batches += [epoch[at] for at in rng.permutation(len(epoch))]
    return batches[:steps]
