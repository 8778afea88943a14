"""The options of every command that reads the user's tables."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from er_core.errors import UserError

if TYPE_CHECKING:
    from er_core.data.tables import ReadOptions

OPTIONS = {
    "id_column": ("--id", "COLUMN", "the column that names each record (default: id)"),
    "encoding": ("--encoding", "NAME", "a text file's encoding (default: detected)"),
    "separator": ("--separator", "CHARACTER", "a text file's separator (default: detected)"),
    "sheet": ("--sheet", "NAME", "the sheet of a workbook"),
    "table": ("--table", "NAME", "the table to read from a database address"),
    "query": ("--query", "SQL", "the query to run on a database address"),
}


def add_read_options(parser: argparse.ArgumentParser, note: str | None = None) -> None:
    group = parser.add_argument_group("reading tables", note)
    for name, (flag, metavar, meaning) in OPTIONS.items():
        group.add_argument(flag, dest=name, action="append", default=[], metavar=metavar, help=meaning)


def read_options(arguments: argparse.Namespace, inputs: int) -> list["ReadOptions"]:
    from er_core.resolve.request import options_for_each

    return options_for_each(inputs, **{name: getattr(arguments, name) for name in OPTIONS})


def refuse_overwriting(out: Path, inputs: Iterable[str | None]) -> None:
    """Refuse an output that is an input under any name, a link or an SQLite address included."""
    from er_core.resolve.folder import local_paths

    if out.exists() and any(path.exists() and out.samefile(path) for path in local_paths(inputs)):
        raise UserError(f"{out} is one of the inputs. Choose another --out.")
