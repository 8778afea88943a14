"""Find the records of two tables that describe the same thing."""

import argparse

from er_app.resolving import add_resolve_options, run_resolve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("left", metavar="LEFT", help="a file or database address")
    parser.add_argument("right", metavar="RIGHT", help="the table to link it to")
    add_resolve_options(parser)
    parser.add_argument(
        "--relation",
        default="auto",
        metavar="KIND",
        help="one-to-one, many-to-one (many left records may share a right one), one-to-many or "
        "many-to-many (default: inferred)",
    )


def run(arguments: argparse.Namespace) -> int:
    return run_resolve(arguments, [arguments.left, arguments.right], link=True, relation=arguments.relation)
