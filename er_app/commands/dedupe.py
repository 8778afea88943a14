"""Group the records of one or more tables into entities."""

import argparse

from er_app.resolving import add_resolve_options, run_resolve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a file or database address")
    add_resolve_options(parser)


def run(arguments: argparse.Namespace) -> int:
    return run_resolve(arguments, arguments.files, link=False)
