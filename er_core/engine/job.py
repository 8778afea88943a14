"""The user's tables as distinct, tokenised records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from er_core.compiled import map_ranges
from er_core.engine.content import cell_keys, find_placeholders, holds_placeholder, record_keys
from er_core.matching.features import pairs_at_once
from er_core.matching.profile import DATE
from er_core.matching.records import Records, column_label, numbered_columns
from er_core.matching.stored_records import load_records, save_records
from er_core.storage import read_arrays, read_json, write_arrays, write_json
from er_core.text.dates import with_like_dates
from er_core.text.words import split_words

Columns = list[tuple[str | None, ...]]
T = TypeVar("T")

_CELLS_AT_ONCE = 1 << 16


@dataclass
class Job:
    """Records with the same words in the same columns are one row, so copies cost nothing."""

    columns: Columns
    link: bool
    tables: Callable[[], Sequence[pd.DataFrame]]
    """Gives the input, which retrieval and scoring never need."""
    sources: np.ndarray
    records: Records
    row_of: np.ndarray
    placeholders: list[np.ndarray]
    """By column, the keys of the values that count as missing."""

    @classmethod
    def prepare(
        cls,
        tables: Sequence[pd.DataFrame],
        columns: Columns,
        link: bool,
        kinds: list[str] | None = None,
        search_weights: np.ndarray | None = None,
    ) -> Self:
        """A saved model passes the kinds and weights that it inferred before."""
        values = _with_iso_dates(tables, columns, kinds)
        sources = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
        content = np.concatenate(
            map_ranges(
                lambda first, stop: cell_keys(split_words(values.iloc[first:stop])),
                len(values),
                max(_CELLS_AT_ONCE // len(columns), 1),
            )
        )
        placeholders = find_placeholders(content)
        unknown = holds_placeholder(content, placeholders)
        side = (sources * link).astype(np.uint64)
        # The top bit keeps a link's two tables apart, and sorts the left one first.
        keys = record_keys(content * ~unknown) >> np.uint64(1) | side << np.uint64(63)
        _, examples, row_of = np.unique(keys, return_index=True, return_inverse=True)
        distinct, split = values.take(examples).mask(unknown[examples], ""), int((side[examples] == 0).sum())
        sides = distinct.iloc[:split], distinct.iloc[split:] if link else None
        records = Records.of(*sides, kinds, search_weights)
        job = cls(columns, link, partial(list, tables), sources, records, row_of, placeholders)
        job.values = values
        return job

    def save(self, folder: Path) -> None:
        write_json(folder / "job.json", {"columns": self.columns, "link": self.link})
        write_arrays(folder, {"sources": self.sources, "row_of": self.row_of})
        write_arrays(folder / "placeholders", {str(at): keys for at, keys in enumerate(self.placeholders)})
        save_records(self.records, folder / "records")

    @classmethod
    def load(cls, folder: Path, tables: Callable[[], Sequence[pd.DataFrame]]) -> Self:
        """Its arrays are mapped, so a process holds only those parts that it reads."""
        saved, placeholders = read_json(folder / "job.json"), read_arrays(folder / "placeholders")
        return cls(
            [tuple(names) for names in saved["columns"]],
            saved["link"],
            tables,
            records=load_records(folder / "records"),
            placeholders=[placeholders[str(at)] for at in range(len(placeholders))],
            **read_arrays(folder),
        )

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The original text, by position."""
        return pd.concat(_lined_up(self.tables(), self.columns))

    @cached_property
    def values(self) -> pd.DataFrame:
        """The same with dates in one spelling."""
        return _with_iso_dates(self.tables(), self.columns, self.kinds)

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
        copies = np.flatnonzero(np.bincount(self.row_of)[self.row_of] > 1)
        id_rank = np.zeros(len(self.row_of), np.int64)
        id_rank[copies[self.cells.index[copies].argsort()]] = np.arange(len(copies))
        return np.lexsort((id_rank, self.sources, self.row_of))

    @cached_property
    def copied_rows(self) -> np.ndarray:
        return np.flatnonzero((np.bincount(self.row_of) > 1) & ~self.records.is_empty)

    def rows_of(self, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of positions as pairs of rows, the lower first."""
        a, b = self.row_of[np.asarray(left, np.int64)], self.row_of[np.asarray(right, np.int64)]
        return np.minimum(a, b), np.maximum(a, b)

    def map_pairs(
        self, left: np.ndarray, right: np.ndarray, use: Callable[[np.ndarray, np.ndarray], T]
    ) -> list[T]:
        """`use(left, right)` on chunks of the pairs whose features fit in a few megabytes."""
        step = pairs_at_once(self.records.profile)
        return map_ranges(lambda first, stop: use(left[first:stop], right[first:stop]), len(left), step)


def _lined_up(tables: Sequence[pd.DataFrame], columns: Columns) -> list[pd.DataFrame]:
    return [
        numbered_columns(table, [names[source] for names in columns]) for source, table in enumerate(tables)
    ]


def _with_iso_dates(
    tables: Sequence[pd.DataFrame], columns: Columns, kinds: list[str] | None
) -> pd.DataFrame:
    return pd.concat(with_like_dates(_lined_up(tables, columns), [kind == DATE for kind in kinds or ()]))
