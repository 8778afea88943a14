"""Reading a user's table: text cells, keyed by unique text ids."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray

from er_core.data.arrow_text import ROWS_AT_ONCE, row_texts
from er_core.data.cells import digests
from er_core.data.grid import Grid, ReadOptions, counted, is_blank, unique_names
from er_core.data.sources import Source, read_grid
from er_core.data.totals import without_totals
from er_core.errors import UserError

__all__ = ["ReadOptions", "Source", "Table", "read_table"]

_DEFAULTS = ReadOptions()


@dataclass(frozen=True, eq=False)
class Table:
    records: pd.DataFrame
    label: str
    """A short name for messages."""
    how_read: str
    id_column: str | None
    original_ids: np.ndarray | ExtensionArray
    """The ids in the order of `records`: of the type that they had in a data frame, and otherwise text."""
    header: Sequence[str]
    """The names as typed, that of the ids at `id_place`."""
    id_place: int | None
    frame: pd.DataFrame | None = None
    """The input itself, if it was a data frame."""

    def as_given(self) -> pd.DataFrame:
        """The input's own columns, as text."""
        cells = self.records.reset_index(drop=True)
        if self.id_place is not None:
            cells.insert(self.id_place, "id", self.records.index)
        return cells.set_axis(list(self.header), axis=1)


def read_table(source: Source, options: ReadOptions = _DEFAULTS) -> Table:
    """Read a file, a data frame or a database. Anything that would lose or confuse a row is a UserError."""
    frame = None
    if isinstance(source, pd.DataFrame):
        frame = source.copy(deep=False)
        source = _with_ids_as_column(source, options.id_column or "id")
    grid = read_grid(source, options)
    if grid.cells.empty:
        raise UserError(f"{grid.label} has no records.")
    if grid.typed_by_hand:
        grid = without_totals(grid)
        if options.separator is None:
            _refuse_packed_rows(grid)
    id_column = grid.require_column(options.id_column) if options.id_column else grid.find_column("id")
    if id_column is None:
        records, ids, note = grid.cells, _content_ids(grid.cells), "ids made from each row's content"
    else:
        records, ids = grid.cells.drop(columns=id_column), _checked_ids(grid, id_column)
        note = f"ids from {id_column!r}"
    if records.columns.empty:
        raise UserError(f"{grid.label} has no column to compare, only the ids in {id_column!r}.")
    if "id" in records.columns:  # the index has that name
        renamed = unique_names(["id", *records.columns])[1 + list(records.columns).index("id")]
        records, note = records.rename(columns={"id": renamed}), f"{note}, column 'id' renamed {renamed!r}"
    original_ids: np.ndarray | ExtensionArray = ids.array
    if isinstance(source, pd.DataFrame) and id_column and list(source.columns).count(id_column) == 1:
        original_ids = ids.array if source[id_column].dtype == "str" else source[id_column].to_numpy()
    pa.default_memory_pool().release_unused()  # Arrow would keep its scratch space, twice the table
    how_read = ", ".join([*grid.notes, note])
    id_place = None if id_column is None else list(grid.cells.columns).index(id_column)
    return Table(
        records.set_axis(ids), grid.label, how_read, id_column, original_ids, grid.header, id_place, frame
    )


def _with_ids_as_column(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    levels = [level for level in frame.index.names if str(level).casefold() == name.casefold()]
    in_columns = any(str(column).casefold() == name.casefold() for column in frame.columns)
    return frame.reset_index(levels[0]) if levels and not in_columns else frame


def _refuse_packed_rows(grid: Grid) -> None:
    """A spreadsheet that expects another separator opens a CSV file as one column, and saves it so."""
    if grid.cells.shape[1] > 1:
        return
    name, cells = str(grid.cells.columns[0]), grid.cells.iloc[:, 0]
    for sign in ",;\t":
        if sign in name.replace(", ", "") and (cells.str.count(sign) >= name.count(sign)).all():
            raise UserError(
                f"{grid.label} has each whole row in one cell, such as {name[:60]!r}. Split the cells at "
                f"{sign!r}, as a spreadsheet's Text to Columns does, or use the file that it was made from."
            )


def _checked_ids(grid: Grid, column: str) -> pd.Index:
    ids = grid.cells[column]
    if (blank := is_blank(ids)).any():
        raise UserError(
            f"{grid.where(ids.index[blank])}: the id in column {column!r} is empty. "
            "Fill it in, or name another column with --id."
        )
    if ids.nunique() < len(ids):
        repeated = ids[ids.duplicated()].unique()
        others = f", as {'is' if len(repeated) == 2 else 'are'} {counted(len(repeated) - 1, 'other')}"
        raise UserError(
            f"{grid.where(ids.index[ids == repeated[0]])}: the id {repeated[0]!r} in column {column!r} is "
            f"repeated{others if len(repeated) > 1 else ''}. Ids must be unique; name another column with "
            "--id, or rename this one to have ids made from each row's content."
        )
    return pd.Index(ids, name="id")


def _content_ids(cells: pd.DataFrame) -> pd.Index:
    """A digest of each row, whatever the order of rows and columns; identical rows are numbered."""
    parts = (row_texts(cells.iloc[at : at + ROWS_AT_ONCE]) for at in range(0, len(cells), ROWS_AT_ONCE))
    keys = pd.concat((digests("r", part.tolist()) for part in parts), ignore_index=True)
    turn = keys.groupby(keys, sort=False).cumcount() + 1
    return pd.Index(keys.mask(turn > 1, keys + "-" + turn.astype("str")), name="id")
