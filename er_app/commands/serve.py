"""Start a Prefect server with its UI, and run erflow's deployments."""

import argparse
import signal
import sys


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=4200, help="(default: %(default)s)")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="beyond loopback, it needs a password in ERFLOW_PASSWORD (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> int:
    from deployments.launcher import serve

    # The runner takes SIGTERM over once it starts, and only on that signal records the runs that it stops.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    for stop in (signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, lambda *_: signal.raise_signal(signal.SIGTERM))
    serve(arguments.port, arguments.host)
    return 0
