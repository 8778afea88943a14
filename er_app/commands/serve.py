"""Start a Prefect server with its UI, and run erflow's deployments."""

import argparse
import signal
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=4200, help="(default: %(default)s)")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="beyond loopback, it needs a password in ERFLOW_PASSWORD (default: %(default)s)",
    )
    nightly = parser.add_argument_group("the nightly re-evaluation")
    nightly.add_argument("--cron", metavar="FIELDS|off", help="when it runs (default: '0 2 * * *')")
    nightly.add_argument("--timezone", metavar="NAME", help="of --cron, such as Europe/Berlin (default: UTC)")
    nightly.add_argument("--nightly", type=Path, metavar="FILE", help="its sweep and whom to notify, in TOML")


def run(arguments: argparse.Namespace) -> int:
    from deployments.launcher import serve
    from er_core.history.settings import nightly_settings

    nightly = nightly_settings(arguments.cron, arguments.timezone, arguments.nightly)
    # The runner takes SIGTERM over once it starts, and only on that signal records the runs that it stops.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    for stop in (signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, lambda *_: signal.raise_signal(signal.SIGTERM))
    serve(arguments.port, arguments.host, nightly)
    return 0
