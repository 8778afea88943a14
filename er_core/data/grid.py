"""What every format is read into: named columns of text, and where each row came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from er_core.data.arrow_text import as_arrow
from er_core.errors import UserError

MAX_COLUMNS = 2_000
MAX_CELL_LENGTH = 1_000_000


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about an input. Whatever is None is worked out from the input itself."""

    id_column: str | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    table: str | None = None
    query: str | None = None


@dataclass(frozen=True)
class Grid:
    cells: pd.DataFrame
    """Text, indexed by each row's place in the input, counted from 1."""
    label: str
    unit: str
    """What a place is called: "line" or "row"."""
    notes: tuple[str, ...]
    header: tuple[str, ...] = ()
    """The columns' names as they were typed, which may be blank or repeated."""
    typed_by_hand: bool = False
    """Whether it may hold rows that are no records, as a text file or a spreadsheet may."""

    def where(self, places: Iterable[int]) -> str:
        """The input and some places in it, to begin a message: "shop.csv, lines 3, 8"."""
        numbers = [str(place) for place in places]
        return f"{self.label}, {self.unit}{'s' if len(numbers) > 1 else ''} {listed(numbers, 5)}"

    def find_column(self, *names: str) -> str | None:
        """The first of these names that is a column, in any letter case; an exact spelling wins."""
        folded = {_folded(column): str(column) for column in reversed(self.cells.columns)}
        for name in names:
            if name in self.cells.columns:
                return name
            if _folded(name) in folded:
                return folded[_folded(name)]
        return None

    def require_column(self, *names: str) -> str:
        column = self.find_column(*names)
        if column is None:
            known = listed([repr(name) for name in self.cells.columns], 30)
            raise UserError(f"{self.label} has no column {names[0]!r}. Its columns are {known}.")
        return column


def _folded(name: str) -> str:
    return name.casefold().replace(" ", "_")


def listed(items: Sequence[str], most: int) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def check_width(label: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(f"{label} has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")


def make_grid(
    label: str,
    header: Sequence[str],
    columns: Sequence[pd.Series],
    notes: Sequence[str],
    places: Sequence[int] | np.ndarray | None = None,
    unit: str = "row",
    skip_empty_rows: bool = True,
) -> Grid:
    """Name the columns, check the limits, and leave out what holds nothing."""
    # A column with neither name nor values is what a trailing separator leaves behind.
    kept = [at for at, column in enumerate(columns) if header[at].strip() or (column != "").any()]
    check_width(label, len(kept))
    names = unique_names([header[at].strip() or f"column_{at + 1}" for at in kept])
    cells = pd.DataFrame({name: columns[at] for name, at in zip(names, kept, strict=True)}, copy=False)
    cells.index = pd.RangeIndex(1, len(cells) + 1) if places is None or not kept else pd.Index(places)
    if skip_empty_rows and (empty := _empty_rows(cells)).size:
        cells = cells.drop(index=empty)
        notes = [*notes, f"{counted(empty.size, 'empty row')} skipped"]
    if skip_empty_rows and len(kept) > 1 and (again := _headers(cells, [header[at] for at in kept])).size:
        cells = cells.drop(index=again)
        notes = [*notes, f"{counted(again.size, 'repeated header')} skipped"]
    grid = Grid(cells, label, unit, tuple(notes), tuple(header[at] for at in kept), skip_empty_rows)
    _check_cell_lengths(grid)
    return grid


def unique_names(names: Sequence[str]) -> list[str]:
    """Number the repeats: phone, phone_2."""
    given, unique = set(names), dict[str, None]()
    for name in names:
        candidate, number = name, 1
        while candidate in unique or (number > 1 and candidate in given):
            number += 1
            candidate = f"{name}_{number}"
        unique[candidate] = None
    return list(unique)


def is_blank(cells: pd.Series) -> pd.Series:
    return (cells == "") | cells.str.isspace()


def _empty_rows(cells: pd.DataFrame) -> pd.Index:
    for name in cells.columns:
        if not len(cells):
            break
        cells = cells[is_blank(cells[name])]
    return cells.index


def _headers(cells: pd.DataFrame, header: Sequence[str]) -> pd.Index:
    """The rows that repeat the header, as where exports were joined, each with its byte-order mark."""
    for column, name in reversed(list(zip(cells.columns, header, strict=True))):
        if not len(cells):
            break
        cells = cells[cells[column].isin([name, f"\ufeff{name}", f'\ufeff"{name}"'])]
    return cells.index


def _most_bytes(cells: pd.Series) -> int:
    return pc.max(pc.binary_length(as_arrow(cells))).as_py() or 0


def _check_cell_lengths(grid: Grid) -> None:
    for name, column in grid.cells.items():
        if _most_bytes(column) > MAX_CELL_LENGTH and (lengths := column.str.len()).max() > MAX_CELL_LENGTH:
            raise UserError(
                f"{grid.where(column.index[lengths > MAX_CELL_LENGTH])}: column {name!r} holds up to "
                f"{lengths.max():,} characters; the limit for a cell is {MAX_CELL_LENGTH:,}."
            )
