"""What the matchers share that compare two records column by column, one pair at a time."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from er_core.data.order import content_order
from er_core.matching.base import Matcher
from er_core.matching.threshold import best_threshold
from er_core.storage import read_json, write_json

CHUNK_CELLS = 8192


def chunks(pairs: int, columns: int) -> Iterator[slice]:
    size = math.ceil(CHUNK_CELLS / columns)
    return (slice(start, start + size) for start in range(0, pairs, size))


@dataclass(frozen=True, eq=False)
class RecordPairs:
    """The two records of each pair, lined up by row and column."""

    left: pd.DataFrame
    right: pd.DataFrame

    def __len__(self) -> int:
        return len(self.left)


@dataclass(frozen=True, eq=False)
class LabelledPairs(RecordPairs):
    labels: np.ndarray


@dataclass
class AlignedMatcher(Matcher):
    @abstractmethod
    def _learn(self, train: LabelledPairs, valid: LabelledPairs, seed: int) -> None: ...

    @abstractmethod
    def _probabilities(self, pairs: RecordPairs) -> np.ndarray:
        """Computed in double precision."""

    def fit(
        self, left: pd.DataFrame, right: pd.DataFrame, train: pd.DataFrame, valid: pd.DataFrame, seed: int = 0
    ) -> Self:
        from er_core.data.align import align_columns  # imports numba and pyarrow

        self._columns = align_columns(left, right)
        self.require(bool(self._columns), "the tables have no column in common.")
        self.require(train["label"].nunique() == 2, "training needs both matches and non-matches.")
        self._learn(self._labelled(left, right, train), self._labelled(left, right, valid), seed)
        self._threshold, _ = best_threshold(valid["label"].to_numpy(np.int64), self.score(left, right, valid))
        return self

    def score(self, left: pd.DataFrame, right: pd.DataFrame, pairs: pd.DataFrame) -> np.ndarray:
        # The last digits of a matrix product vary with the batch, so round them away.
        scores = np.empty(len(pairs), np.float32)
        for rows in chunks(len(pairs), len(self._columns)):
            scores[rows] = self._probabilities(RecordPairs(*self._records(left, right, pairs.iloc[rows])))
        return scores.astype(np.float64)

    @property
    def threshold(self) -> float:
        return self._threshold

    def _records(
        self, left: pd.DataFrame, right: pd.DataFrame, pairs: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        left_names, right_names = map(list, zip(*self._columns, strict=True))
        for table, names in ((left, left_names), (right, right_names)):
            for name in names:
                self.require(name in table.columns, f"a table lacks the column {name!r}, used in training.")
        return left.loc[pairs["left_id"], left_names], right.loc[pairs["right_id"], right_names]

    def _labelled(self, left: pd.DataFrame, right: pd.DataFrame, pairs: pd.DataFrame) -> LabelledPairs:
        """In an order set by the cells, so that neither ids nor row order decide what is learned."""
        parts = (*self._records(left, right, pairs), pairs[["label"]].astype(np.int64))
        content = pd.concat([part.reset_index(drop=True) for part in parts], axis=1, ignore_index=True)
        pairs = pairs.iloc[content_order(content)]
        return LabelledPairs(*self._records(left, right, pairs), pairs["label"].to_numpy(np.int64))

    def _save_state(self, folder: Path) -> None:
        write_json(folder / "aligned.json", {"columns": self._columns, "threshold": self._threshold})

    def _load_state(self, folder: Path) -> None:
        saved = read_json(folder / "aligned.json")
        self._columns = [(left, right) for left, right in saved["columns"]]
        self._threshold = saved["threshold"]
