"""Write made-up people or products with realistic errors, and the truth about them."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, required=True, metavar="N", help="how many records")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write")
    parser.add_argument(
        "--kind", choices=["people", "products"], default="people", help="(default: %(default)s)"
    )
    parser.add_argument(
        "--tables",
        type=int,
        choices=[1, 2],
        default=1,
        help="one table with its entities, or two with labelled splits (default: %(default)s)",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="(default: %(default)s)")


def run(arguments: argparse.Namespace) -> int:
    from er_core.data.generator import generate

    generate(arguments.out, arguments.rows, kind=arguments.kind, tables=arguments.tables, seed=arguments.seed)
    print(f"Wrote {arguments.rows:,} records to {arguments.out}")
    return 0
