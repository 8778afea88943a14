"""The options of every command that reads the user's tables."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from er_core.errors import UserError

if TYPE_CHECKING:
    from er_core.data.tables import ReadOptions


def add_read_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading tables")
    group.add_argument("--id", metavar="COLUMN", help="the column that names each record (default: id)")
    group.add_argument("--encoding", metavar="NAME", help="a text file's encoding (default: detected)")
    group.add_argument("--separator", metavar="CHARACTER", help="a text file's separator (default: detected)")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    group.add_argument("--table", metavar="NAME", help="the table to read from a database address")
    group.add_argument("--query", metavar="SQL", help="the query to run on a database address")


def read_options(arguments: argparse.Namespace) -> "ReadOptions":
    from er_core.data.tables import ReadOptions

    return ReadOptions(
        id_column=arguments.id,
        encoding=arguments.encoding,
        separator=arguments.separator,
        sheet=arguments.sheet,
        table=arguments.table,
        query=arguments.query,
    )


def refuse_overwriting(out: Path, inputs: Iterable[str | None]) -> None:
    """Refuse an output that is an input under any name, a link or an SQLite address included."""
    for source in filter(None, inputs):
        path = Path(source.partition(":///")[2].partition("?")[0] if source.startswith("sqlite") else source)
        if out.exists() and path.exists() and out.samefile(path):
            raise UserError(f"{out} is one of the inputs. Choose another --out.")
