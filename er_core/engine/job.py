"""The user's tables as distinct, tokenised records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np
import pandas as pd

from er_core.compiled import map_ranges
from er_core.engine.content import cell_keys, find_placeholders, holds_placeholder, record_keys
from er_core.matching.features import pair_features, pairs_at_once
from er_core.matching.records import Records, column_label, numbered_columns
from er_core.text.dates import with_iso_dates
from er_core.text.words import split_words

if TYPE_CHECKING:
    from er_core.engine.model import Model

Columns = list[tuple[str | None, ...]]
T = TypeVar("T")


@dataclass
class Job:
    """Records with the same words in the same columns are one row, so copies cost nothing."""

    columns: Columns
    link: bool
    cells: pd.DataFrame
    """The original text, by position."""
    values: pd.DataFrame
    """The same with dates in one spelling."""
    sources: np.ndarray
    records: Records
    row_of: np.ndarray
    placeholders: list[np.ndarray]
    """By column, the keys of the values that count as missing."""

    @classmethod
    def prepare(
        cls, tables: Sequence[pd.DataFrame], columns: Columns, link: bool, model: "Model | None" = None
    ) -> Self:
        parts = [
            numbered_columns(table, [names[source] for names in columns])
            for source, table in enumerate(tables)
        ]
        cells, values = pd.concat(parts), pd.concat([with_iso_dates(part) for part in parts])
        sources = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
        content = cell_keys(split_words(values))
        placeholders = find_placeholders(content)
        unknown = holds_placeholder(content, placeholders)
        side = (sources * link).astype(np.uint64)
        # The top bit keeps a link's two tables apart, and sorts the left one first.
        keys = record_keys(content * ~unknown) >> np.uint64(1) | side << np.uint64(63)
        _, examples, row_of = np.unique(keys, return_index=True, return_inverse=True)
        distinct, split = values.take(examples).mask(unknown[examples], ""), int((side[examples] == 0).sum())
        sides = distinct.iloc[:split], distinct.iloc[split:] if link else None
        records = Records.of(*sides, model.kinds, model.search_weights) if model else Records.of(*sides)
        return cls(columns, link, cells, values, sources, records, row_of, placeholders)

    @property
    def column_names(self) -> list[str]:
        return [column_label(names) for names in self.columns]

    @property
    def kinds(self) -> list[str]:
        return self.records.kinds

    @property
    def sizes(self) -> tuple[int, int]:
        """The rows on the left and on the right."""
        split, rows = self.records.whole.split, self.records.whole.rows
        return (split, rows - split) if self.link else (rows, rows)

    @property
    def possible_pairs(self) -> float:
        left, right = self.sizes
        return max(left * right if self.link else left * (left - 1) / 2, 1)

    @cached_property
    def canonical(self) -> np.ndarray:
        """The positions in an order that no shuffle changes: by row, and among copies by source and id."""
        id_rank = np.empty(len(self.row_of), np.int64)
        id_rank[self.cells.index.argsort()] = np.arange(len(id_rank))
        return np.lexsort((id_rank, self.sources, self.row_of))

    @cached_property
    def copied_rows(self) -> np.ndarray:
        return np.flatnonzero((np.bincount(self.row_of) > 1) & ~self.records.is_empty)

    def rows_of(self, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of positions as pairs of rows, the lower first."""
        a, b = self.row_of[np.asarray(left, np.int64)], self.row_of[np.asarray(right, np.int64)]
        return np.minimum(a, b), np.maximum(a, b)

    def map_features(
        self, left: np.ndarray, right: np.ndarray, use: Callable[[np.ndarray, np.ndarray, np.ndarray], T]
    ) -> list[T]:
        """`use(left, right, features)` on chunks of the pairs, so that only its results are kept."""
        profile = self.records.profile

        def work(first: int, stop: int) -> T:
            a, b = left[first:stop], right[first:stop]
            return use(a, b, pair_features(profile, a, b))

        return map_ranges(work, len(left), pairs_at_once(profile))
