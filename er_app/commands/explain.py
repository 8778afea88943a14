"""Show any two records of a result side by side, with the evidence for and against a match."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from er_app.terminal import printable

if TYPE_CHECKING:
    from rich.text import Text

    from er_core.resolve.comparison import Marked

# Brackets as well as colour, which a pipe loses.
MARKS = {"differs": ("[{}]", "bold red"), "near": ("~{}~", "yellow")}
PIPE_WIDTH = 160


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the result's folder")
    parser.add_argument(
        "ids", nargs=2, metavar="ID", help="a record's id, or SOURCE:ID where several inputs have that id"
    )


def run(arguments: argparse.Namespace) -> int:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from er_core.resolve.comparison import explain_pair

    pair = explain_pair(arguments.folder.expanduser(), *arguments.ids)
    texts = (Column(printable(heading), overflow="fold") for heading in ("Column", pair.left, pair.right))
    table = Table(*texts, Column("Log odds", justify="right"), box=box.SIMPLE_HEAD, show_edge=False)
    for line in pair.columns:
        table.add_row(printable(line.name), _marked(line.left), _marked(line.right), f"{line.log_odds:+.2f}")
    for name, log_odds in (*pair.rest.items(), ("In all", pair.log_odds)):
        table.add_row(name, "", "", f"{log_odds:+.2f}")
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = PIPE_WIDTH
    console.print(table)
    score = "No score was kept for this pair" if pair.score is None else f"Score {pair.score:.4f}"
    console.print(f"\n{score}. The records are in {'one entity' if pair.together else 'different entities'}.")
    console.print("[word] is in one record only, and ~word~ is nearly the same in the other.", style="dim")
    return 0


def _marked(pieces: "Marked") -> "Text":
    from rich.text import Text

    cell = Text()
    for text, mark in pieces:
        form, style = MARKS.get(mark, ("{}", ""))
        cell.append(form.format(printable(text)), style)
    return cell
