"""Show the size of each part of the workspace, or prune its stage outputs."""

import argparse

from er_app.terminal import printable
from er_core.errors import UserError

PARTS = {
    "stages": "stage outputs, which --prune removes",
    "datasets": "downloaded and generated data sets",
    "runs": "results of runs with no --out",
    "history": "the nightly history",
    "methods": "your own methods",
    "compiled": "code compiled for this machine",
    "prefect": "Prefect's database and log",
    "cluster": "locks that a cluster's workers watch",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--prune", action="store_true", help="remove stage outputs, except those that a run is using"
    )
    parser.add_argument("--unused-days", type=float, metavar="N", help="prune only what is unused for N days")
    parser.add_argument("--dry-run", action="store_true", help="say what pruning would remove")


def run(arguments: argparse.Namespace) -> int:
    from rich.filesize import decimal

    from er_core.stages.pruning import prune
    from er_core.workspace import home, size_of

    days = arguments.unused_days
    if not arguments.prune and (days is not None or arguments.dry_run):
        raise UserError("--unused-days and --dry-run go with --prune.")
    if days is not None and not days >= 0:
        raise UserError("--unused-days must be 0 or more.")
    try:
        if arguments.prune:
            pruned = prune(home() / "stages", days or 0, arguments.dry_run)
            verb = "Would remove" if arguments.dry_run else "Removed"
            spared = f" Kept {pruned.in_use:,} for runs under way." if pruned.in_use else ""
            print(f"{verb} {pruned.outputs:,} stage outputs, {decimal(pruned.size)}.{spared}")
        sizes = {path.name: size_of(path) for path in sorted(home().glob("*"))}
    except OSError as error:
        raise UserError(f"Cannot use {error.filename or home()}: {error.strerror}.") from error
    print(printable(f"Workspace: {home()}"))
    for name, size in [*sizes.items(), ("total", sum(sizes.values()))]:
        print(printable(f"{decimal(size):>10}  {name:<10}{PARTS.get(name, '')}".rstrip()))
    return 0
