"""Start a Prefect server with its UI, and run erflow's deployments."""

import argparse
import signal
import sys


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=4200, help="on 127.0.0.1 (default: %(default)s)")


def run(arguments: argparse.Namespace) -> int:
    from deployments.launcher import serve

    # Leave through the clean-up when the terminal closes, or on a SIGTERM before the runner takes that over.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit(0))
    try:
        serve(arguments.port)
    except KeyboardInterrupt:
        print("Stopped.")
    return 0
