"""List each record's most similar records, in another table or in its own."""

import argparse
from pathlib import Path

from er_app.read_options import add_read_options, read_options, refuse_overwriting
from er_core.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("left", metavar="LEFT", help="the file or database address that holds the queries")
    parser.add_argument(
        "right", metavar="RIGHT", nargs="?", help="the table to search (default: LEFT itself)"
    )
    parser.add_argument(
        "-k", type=int, default=10, metavar="N", help="candidates a record (default: %(default)s)"
    )
    parser.add_argument("--blocker", default="ngram", metavar="X", help="(default: %(default)s)")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the CSV file to write")
    add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from er_core import block
    from er_core.data.sources import has_own_format
    from er_core.data.writing import write_csv

    if arguments.out.is_dir():
        raise UserError(f"{arguments.out} is a folder. Give --out the name of a file.")
    refuse_overwriting(arguments.out, [arguments.left, arguments.right])
    if has_own_format(arguments.out):
        raise UserError(f"block writes CSV, so {arguments.out.name} would not open. End the name in .csv.")
    candidates = block(
        arguments.left,
        arguments.right,
        k=arguments.k,
        blocker=arguments.blocker,
        options=read_options(arguments, 1 if arguments.right is None else 2),
    )
    write_csv(candidates, arguments.out)
    print(f"Wrote {len(candidates):,} candidate pairs to {arguments.out}")
    return 0
