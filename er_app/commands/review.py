"""Improve a result by answering questions on a local page, browse its entities, and audit its precision."""

import argparse
import signal
import sys
from pathlib import Path

from er_core.errors import UserError

MOST_AUDITED = 2_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the result's folder")
    parser.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (default: any free one)")
    parser.add_argument(
        "--audit", type=int, default=50, metavar="PAIRS", help="the size of the audit (default: %(default)s)"
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the page's address")


def run(arguments: argparse.Namespace) -> int:
    from er_app.review.server import serve

    if not 1 <= arguments.audit <= MOST_AUDITED:
        raise UserError(f"--audit must be from 1 to {MOST_AUDITED:,}, not {arguments.audit}.")
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    open_browser = sys.stdout.isatty() and not arguments.no_browser
    serve(arguments.folder.expanduser().absolute(), arguments.port, arguments.audit, open_browser)
    return 0
