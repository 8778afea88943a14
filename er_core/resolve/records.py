"""The records of every input, and the way between a source and id and the engine's positions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from er_core.data.arrow_text import ROWS_AT_ONCE, places_in, row_texts
from er_core.data.grid import listed
from er_core.data.tables import Table
from er_core.errors import UserError
from er_core.storage import read_json, write_json

UNKNOWN, AMBIGUOUS = -1, -2


def read_stored(path: Path) -> pd.DataFrame:
    """A stored frame, each column in one piece, and without the start-up time of `pd.read_parquet`."""
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        return file.read().combine_chunks().to_pandas()


def _loosely(ids: pd.Series) -> pd.Series:
    """Without what a spreadsheet, a data frame or a typist changes: 007, 7.0 and " 7" are 7."""
    return ids.str.strip().str.lower().str.replace(r"^0*(\d+)(?:[.,]0+)?$", r"\1", regex=True)


@dataclass(frozen=True, eq=False)
class Records:
    """A position numbers the records through the tables, from 0."""

    tables: Sequence[Table]
    sources: Sequence[int] | Sequence[str]
    """Each table's place from 1, or the name that the user gave it."""

    def __len__(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum([0, *(len(table.records) for table in self.tables)])

    @cached_property
    def source_names(self) -> list[str]:
        return [str(source) for source in self.sources]

    @cached_property
    def text_ids(self) -> pd.Series:
        return pd.concat([table.records.index.to_series() for table in self.tables], ignore_index=True)

    @cached_property
    def texts(self) -> pd.Series:
        """Each record's cells as one text. It is a copy of the tables, which `texts_at` does without."""
        return pd.concat((row_texts(table.records) for table in self.tables), ignore_index=True)

    def texts_at(self, positions: np.ndarray) -> pd.Series:
        tables = self.table_at(positions)
        parts = (
            row_texts(table.records.take(positions[tables == at] - self.starts[at]))
            for at, table in enumerate(self.tables)
        )
        return pd.concat(parts).take(np.argsort(np.argsort(tables, kind="stable"))).reset_index(drop=True)

    @cached_property
    def in_id_order(self) -> np.ndarray:
        """The positions by source and id, which no order of the rows changes."""
        by_id = self.text_ids.argsort(kind="stable").to_numpy()
        return by_id[np.argsort(self.table_at(by_id), kind="stable")]

    def remember(self, positions: np.ndarray) -> pd.DataFrame:
        """`source, id, text`: what a later run can recognise these records by."""
        starts = range(0, len(positions) or 1, ROWS_AT_ONCE)
        texts = (self.texts_at(positions[at : at + ROWS_AT_ONCE]) for at in starts)
        return self.names_at(positions).assign(text=pd.concat(texts, ignore_index=True))

    def names_at(self, positions: np.ndarray) -> pd.DataFrame:
        """`source, id`, both as text."""
        sources = pd.array(self.source_names, dtype="str").take(self.table_at(positions))
        return pd.DataFrame({"source": sources, "id": self.text_ids.array.take(positions)})

    def table_at(self, positions: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.starts, positions, side="right") - 1

    def sources_at(self, positions: np.ndarray) -> pd.Series:
        return pd.Series(self.sources).take(self.table_at(positions)).reset_index(drop=True)

    def ids_at(self, positions: np.ndarray) -> pd.Series:
        """Ids of the type that they came in, which for tables of unlike types is `object`."""
        first, last = (
            self.table_at(np.array([positions.min(), positions.max()])) if len(positions) else (0, 0)
        )
        parts = [pd.Series(table.original_ids) for table in self.tables[first : last + 1]]
        if len({part.dtype for part in parts}) > 1:
            parts = [part.astype(object) for part in parts]
        return pd.concat(parts).take(positions - self.starts[first]).reset_index(drop=True)

    def cells(self, column: Sequence[str | None]) -> pd.Series:
        """One lined-up column, given by its name in each table."""
        parts = (
            pd.Series("", table.records.index, "str") if name is None else table.records[name]
            for table, name in zip(self.tables, column, strict=True)
        )
        return pd.concat(parts, ignore_index=True)

    def cells_at(self, column: Sequence[str | None], positions: np.ndarray) -> pd.Series:
        cells, tables = np.full(len(positions), "", dtype=object), self.table_at(positions)
        for at, name in enumerate(column):
            if name is not None:
                here = tables == at
                cells[here] = self.tables[at].records[name].array.take(positions[here] - self.starts[at])
        return pd.Series(cells, dtype="str")

    def describe(self, position: int) -> str:
        source = self.source_names[self.table_at(np.array([position]))[0]]
        return repr(self.text_ids[position]) + (f" of source {source}" if len(self.tables) > 1 else "")

    def find(self, ids: pd.Series, sources: pd.Series | str = "") -> np.ndarray:
        """Each record's position, or UNKNOWN, or AMBIGUOUS. An empty source stands for any."""
        return self._find([table.records.index for table in self.tables], ids, sources)

    def _find(
        self, known: Sequence[pd.Index | pd.Series], ids: pd.Series, sources: pd.Series | str
    ) -> np.ndarray:
        found = np.full(len(ids), UNKNOWN)
        for name, start, own in zip(self.source_names, self.starts, known, strict=False):
            rows = places_in(own, ids)
            here = (rows >= 0) & np.asarray((sources == name) | (sources == ""))
            found[here] = np.where(found[here] == UNKNOWN, start + rows[here], AMBIGUOUS)
        return found

    def find_as_typed(self, ids: pd.Series, sources: pd.Series | str = "") -> np.ndarray:
        """Like `find`, but an unknown id may be another spelling of a known one."""
        found = self.find(ids, sources)
        if not (unknown := found == UNKNOWN).any():
            return found
        known = [_loosely(table.records.index.to_series()) for table in self.tables]
        if not all(own.is_unique for own in known):  # these ids do tell 7 from 007, or a from A
            return found
        return np.where(unknown, self._find(known, _loosely(ids), sources), found)

    def are_reversed(self, left: pd.Series, right: pd.Series) -> bool:
        """Whether pairs between two tables all name the second table's record first, beyond doubt."""
        first, second = self.source_names

        def fit(a: pd.Series, b: pd.Series) -> np.ndarray:
            return (self.find(a, first) >= 0) & (self.find(b, second) >= 0)

        return not fit(left, right).any() and bool(fit(right, left).any())

    def locate(
        self, ids: pd.Series, sources: pd.Series | str, where: Callable[[int], str], remedy: str
    ) -> np.ndarray:
        """Positions, or a UserError that begins with `where(row)`. `remedy` says how to give a source."""
        found = self.find_as_typed(ids, sources)
        if not len(failed := np.flatnonzero(found < 0)):
            return found
        row = int(failed[0])
        source, names = sources if isinstance(sources, str) else sources.iloc[row], self.source_names
        if found[row] == AMBIGUOUS:
            fault = f"more than one input has the id {ids.iloc[row]!r}. {remedy}"
        elif source and source not in names:
            fault = f"there is no source {source!r}. The sources are {listed(names, 10)}."
        else:
            searched = [self.tables[names.index(source)]] if source else self.tables
            fault = f"there is no id {ids.iloc[row]!r} in {' or '.join(table.label for table in searched)}."
        others = f" {len(failed):,} rows in all name no single record." if len(failed) > 1 else ""
        raise UserError(f"{where(row)}: {fault}{others}")

    def save(self, folder: Path) -> None:
        facts = ("label", "how_read", "id_column", "header", "id_place")
        inputs = [{name: getattr(table, name) for name in facts} for table in self.tables]
        write_json(folder / "records.json", {"sources": list(self.sources), "inputs": inputs})
        for number, table in enumerate(self.tables, 1):
            table.records.to_parquet(
                folder / f"table-{number}.parquet", use_dictionary=False, write_statistics=False
            )

    @classmethod
    def load(cls, folder: Path) -> "Records":
        """Ids come back as text."""
        content, tables = read_json(folder / "records.json"), []
        for number, facts in enumerate(content["inputs"], 1):
            records = read_stored(folder / f"table-{number}.parquet")
            tables.append(Table(records, original_ids=records.index.array, **facts))
        return cls(tables, content["sources"])
