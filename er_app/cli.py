"""The `erflow` command.

Each command is a module with `add_arguments` and `run`. It imports what it needs inside `run`, so that
`--help` is instant and one command never pays for another's libraries.
"""

import argparse
import atexit
import gc
import sys
from collections.abc import Sequence

from er_app.commands import (
    block,
    dedupe,
    evaluate,
    explain,
    generate,
    history,
    link,
    review,
    serve,
    study,
    sweep,
    workspace,
)
from er_app.terminal import printable
from er_core.disk import room_needed
from er_core.errors import UserError

COMMANDS = {
    "link": link,
    "dedupe": dedupe,
    "review": review,
    "evaluate": evaluate,
    "explain": explain,
    "sweep": sweep,
    "study": study,
    "block": block,
    "generate": generate,
    "serve": serve,
    "history": history,
    "workspace": workspace,
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="erflow", description="Entity resolution: find the records that describe the same thing."
    )
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    # Libraries load millions of lasting objects. Scanning them, then and at exit, slows a short command.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    try:
        with room_needed():
            return COMMANDS[arguments.command].run(arguments)
    except UserError as error:
        print(printable(f"erflow: {error}"), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("erflow: interrupted.", file=sys.stderr)
        return 130
