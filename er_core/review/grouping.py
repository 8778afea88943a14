"""A result's entities, arranged so that looking at one costs no more than its size."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree

from er_core.resolve.outcome import Outcome

Order = Literal["weakest", "largest"]


class Grouping:
    def __init__(self, outcome: Outcome, entity_ids: np.ndarray) -> None:
        self.entity_ids = entity_ids
        self.entity = pd.factorize(outcome.entity)[0]
        """By position, numbered in order of appearance, so that equal groupings have equal numbers."""
        self.sizes = np.bincount(self.entity)
        self.by_entity = np.argsort(self.entity, kind="stable")
        self.starts = np.append(0, np.cumsum(self.sizes))

        links = outcome.pairs.loc[outcome.together, ["left", "right", "score"]]
        links = links.sort_values("score", ascending=False, kind="stable", ignore_index=True)
        links = links.assign(holds=self._holding(links), entity=self.entity[links["left"]])
        self._links = links.sort_values(["entity", "holds", "score"], ascending=[True, False, True])
        self._link_starts = np.searchsorted(self._links["entity"], np.arange(len(self.sizes) + 1))

        weakest = links[links["holds"]].groupby("entity")["score"].min()
        self.weakest = weakest.reindex(range(len(self.sizes))).to_numpy()
        """By entity, the lowest score among the pairs that hold it; NaN where it has none."""
        self.orders: dict[Order, np.ndarray] = {
            "weakest": np.lexsort((-self.sizes, self.weakest)),
            "largest": np.lexsort((self.weakest, -self.sizes)),
        }

    def members(self, entity: int) -> np.ndarray:
        return self.by_entity[self.starts[entity] : self.starts[entity + 1]]

    def links(self, entity: int) -> pd.DataFrame:
        """`left, right, score, holds` for its scored pairs: those that hold it first, weakest first."""
        return self._links.iloc[self._link_starts[entity] : self._link_starts[entity + 1]]

    def _holding(self, strongest_first: pd.DataFrame) -> np.ndarray:
        """The maximum spanning forest. Weighed by its rank, a pair can be told from its weight."""
        ranks, size = np.arange(1, len(strongest_first) + 1), len(self.entity)
        graph = coo_array((ranks, (strongest_first["left"], strongest_first["right"])), shape=(size, size))
        return np.isin(ranks, minimum_spanning_tree(graph).data.astype(np.int64))
