"""Measure blockers and matchers on data sets, and write a report."""

import argparse
import os
import signal
import sys
from pathlib import Path
from typing import Any


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--datasets",
        type=_names,
        metavar="A,B",
        help="built-in or public sets, or folders under ERFLOW_DATA (default: the built-in sets)",
    )
    parser.add_argument("--blockers", type=_names, metavar="X,Y|none", help="blockers to measure")
    parser.add_argument("--matchers", type=_names, metavar="X,Y|none", help="matchers to measure")
    parser.add_argument("--seeds", type=int, metavar="N", help="how many seeds to run (default: 3)")
    parser.add_argument(
        "--profile", choices=["cpu", "paper"], help="paper takes each method's published settings"
    )
    parser.add_argument("--config", type=Path, metavar="FILE", help="method settings and variants, in TOML")
    parser.add_argument(
        "--out", metavar="DIR", help="where to write (default: a new folder under ERFLOW_HOME)"
    )


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def run(arguments: argparse.Namespace) -> int:
    from deployments.server import any_server
    from er_app.progress import showing_progress
    from er_core.sweep.config import read_config
    from er_core.sweep.plan import plan_sweep
    from er_core.sweep.report import output_folder

    given = {
        name: getattr(arguments, name) for name in ("datasets", "blockers", "matchers", "seeds", "profile")
    }
    parameters = {name: value for name, value in given.items() if value is not None}
    if arguments.config:
        parameters["config"] = read_config(arguments.config)
    plan_sweep(**parameters)  # refuse a bad setting without waiting for a server
    parameters["out"] = str(output_folder(arguments.out))

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")  # the UI keeps the full log
    with showing_progress("Starting Prefect"), any_server() as wait_until_ready:
        import flows.benchmark_sweep  # noqa: F401  # while the server starts

        wait_until_ready()
        status, page = _run_flow(parameters)
    print(f"Report: {page}")
    return status


def _run_flow(parameters: dict[str, Any]) -> tuple[int, Path]:
    from flows.benchmark_sweep import benchmark_sweep
    from flows.sweep_grid import SweepFailedError

    try:
        return 0, benchmark_sweep(**parameters)
    except SweepFailedError as error:
        for failure in error.report.failures:
            print(f"erflow: {failure.step}: {failure.message}", file=sys.stderr)
        return 1 if any(failure.traceback for failure in error.report.failures) else 2, error.report.page
