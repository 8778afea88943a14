"""What a blocker trains on: distinct records, each with the records that are known to match it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from er_core.blocking.neural.serialisation import Record, as_record, serialise
from er_core.errors import UserError
from er_core.neural.device import best_device


@dataclass(frozen=True)
class Batch:
    anchors: list[Record]
    partners: list[Record]
    """For each anchor a record of its entity, which without labels is the anchor itself."""
    origins: Tensor
    """Each anchor's entity and table, as two numbers."""

    def no_negatives(self, others: Tensor | None = None) -> Tensor:
        """For each anchor, the batch's records (or those of other origins) that it must not be pushed from.

        They are its own entity's, and all of the other table's: the nearest of those is most likely its
        unknown match, and a loss pushes the nearest hardest.
        """
        ours, theirs = self.origins[:, None], self.origins if others is None else others
        return (ours[..., 0] == theirs[:, 0]) | (ours[..., 1] != theirs[:, 1])


@dataclass(frozen=True)
class Examples:
    """Sorted by entity, in an order that ids and row order do not touch."""

    texts: np.ndarray
    entities: np.ndarray
    tables: np.ndarray
    """0 or 1. A text that both tables hold belongs to the first."""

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
        return cls(
            texts[order], entities[order], np.isin(order, text_of_row[: len(queries)], invert=True) * 1
        )

    def __len__(self) -> int:
        return len(self.texts)

    def sample(self, count: int, rng: Generator) -> np.ndarray:
        """Up to `count` rows at random; those with a known match are taken first."""
        rows = rng.permutation(len(self))
        alone = np.bincount(self.entities)[self.entities[rows]] == 1
        return rows[np.argsort(alone, kind="stable")[:count]]

    def batch(self, rows: np.ndarray, rng: Generator) -> Batch:
        entities = self.entities[rows]
        partners = rng.integers(*(self.entities.searchsorted(entities, side) for side in ("left", "right")))
        return Batch(
            [as_record(text) for text in self.texts[rows]],
            [as_record(text) for text in self.texts[partners]],
            torch.from_numpy(np.column_stack([entities, self.tables[rows]])).to(best_device()),
        )


Grouping = Callable[[np.ndarray, Generator], np.ndarray]
"""Gives each text a group. Texts of one group share their batches."""


def plan_batches(
    examples: Examples, steps: int, batch_size: int, grouping: Grouping, rng: Generator
) -> list[np.ndarray]:
    """The rows of each step's batch: epoch after epoch over as many records as the steps have room for."""
    rows = examples.sample(steps * batch_size, rng)
    groups, tables = grouping(examples.texts[rows], rng), examples.tables[rows]
    batches: list[np.ndarray] = []
    while len(batches) < steps:
        # By table first, since only records of one table are each other's negatives.
        order = np.lexsort((rng.random(len(rows)), rng.permutation(groups.max() + 1)[groups], tables))
        epoch = np.array_split(rows[order], -(-len(rows) // batch_size))
        batches += [epoch[at] for at in rng.permutation(len(epoch))]
    return batches[:steps]
