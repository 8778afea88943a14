"""Choosing the reader for an input."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd

from er_core.data.database import is_url, read_database, redact
from er_core.data.delimited import read_delimited
from er_core.data.formats import read_frame, read_json_lines, read_parquet, read_spreadsheet
from er_core.data.grid import Grid, ReadOptions
from er_core.errors import UserError

if TYPE_CHECKING:
    from sqlalchemy import URL

Source: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | URL"


def _read_sqlite_file(path: Path, options: ReadOptions) -> Grid:
    return read_database(f"sqlite:///{path}", options)


_READERS: dict[str, Callable[[Path, ReadOptions], Grid]] = {
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json_lines),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_spreadsheet),
    **dict.fromkeys((".sqlite", ".sqlite3", ".db"), _read_sqlite_file),
}


def has_own_format(path: Path) -> bool:
    """Whether the name is that of something other than CSV."""
    return path.suffix.lower() in _READERS


def read_grid(source: Source, options: ReadOptions) -> Grid:
    """Any input as text, with no demands on its ids. An option that its format has no use for is ignored."""
    if isinstance(source, pd.DataFrame):
        return read_frame(source)
    if hasattr(source, "render_as_string"):
        source = source.render_as_string(hide_password=False)
    if not isinstance(source, str | os.PathLike):
        raise UserError(f"Expected a path, a data frame or a database URL, not a {type(source).__name__}.")
    if is_url(source):
        return read_database(str(source), options)
    path = Path(source).expanduser()
    # Path() makes one slash of a URL's two, and a message must still not show its password.
    shown = redact(str(path).replace(":/", "://", 1)) if "@" in str(path) else path
    if not path.is_file() and not path.is_fifo():
        raise UserError(f"{shown} is a folder, not a file." if path.is_dir() else f"{shown} does not exist.")
    reader = _READERS.get(Path(path.name.lower().removesuffix(".gz")).suffix, read_delimited)
    try:
        return reader(path, options)
    except PermissionError as error:
        raise UserError(f"{shown} cannot be read: {error.strerror}.") from error
