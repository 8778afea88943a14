"""The interface of a blocker.

A *table* is a data frame indexed by unique text ids, whose cells are text, with "" for a missing value.
*Pairs* are a data frame with the columns `left_id` and `right_id`, and `label` (1 or 0) where labelled.
"""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Protocol, Self, TypeVar

import pandas as pd

from er_core.method import Method

MAX_K = 1000


class Index(Protocol):
    def save(self, folder: Path) -> None: ...


IndexT = TypeVar("IndexT", bound=Index)


@dataclass
class Blocker(Method, Generic[IndexT]):
    @property
    def uses_labels(self) -> bool:
        """Whether `fit` should be given the known matches."""
        return False

    @abstractmethod
    def fit(
        self,
        queries: pd.DataFrame,
        corpus: pd.DataFrame | None = None,
        matches: pd.DataFrame | None = None,
        seed: int = 0,
    ) -> Self:
        """Learn from the tables; one table has no `corpus`. In `matches`, `left_id` names a query.

        A fitted blocker indexes and queries any table, whatever its columns. The neural blockers learn from
        the records alone or, with `supervised`, from `matches` too; `steps=0` leaves `checkpoint` untrained.
        """

    @abstractmethod
    def build_index(self, corpus: pd.DataFrame) -> IndexT: ...

    @abstractmethod
    def load_index(self, folder: Path) -> IndexT: ...

    @abstractmethod
    def retrieve(
        self, index: IndexT, queries: pd.DataFrame, k: int, exclude_self: bool = False
    ) -> pd.DataFrame:
        """Up to k candidates for each query, best first: `left_id, right_id, rank, score`.

        With `exclude_self`, the indexed record that has the query's id is no candidate.
        """

    def block(self, queries: pd.DataFrame, corpus: pd.DataFrame | None, k: int) -> pd.DataFrame:
        """Fit, index and retrieve in one go."""
        index = self.fit(queries, corpus).build_index(queries if corpus is None else corpus)
        return self.retrieve(index, queries, k, exclude_self=corpus is None)
