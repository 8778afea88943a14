"""What `erflow sweep` and `erflow study` share: their options, and running a flow that ends in a report."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any


def add_options(parser: argparse.ArgumentParser, datasets: str, seeds: str) -> None:
    """`datasets` and `seeds` describe those options' defaults."""
    parser.add_argument(
        "--datasets",
        type=_names,
        metavar="A,B",
        help=f"built-in or public sets, or folders under ERFLOW_DATA (default: {datasets})",
    )
    parser.add_argument("--blockers", type=_names, metavar="X,Y|none", help="blockers to measure")
    parser.add_argument("--matchers", type=_names, metavar="X,Y|none", help="matchers to measure")
    parser.add_argument("--seeds", type=int, metavar="N", help=f"how many seeds to run (default: {seeds})")
    parser.add_argument(
        "--profile", choices=["cpu", "paper"], help="paper takes each method's published settings"
    )
    parser.add_argument("--config", type=Path, metavar="FILE", help="method settings and variants, in TOML")
    parser.add_argument(
        "--out", metavar="DIR", help="where to write (default: a new folder under ERFLOW_HOME)"
    )
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="run on the cluster of this Dask scheduler (default: ERFLOW_SCHEDULER, or this machine)",
    )


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def flow_parameters(arguments: argparse.Namespace, config_model: type[Any]) -> dict[str, Any]:
    """The options that were given, but for `--out` and `--scheduler`."""
    from er_core.sweep.config import read_config

    given = {
        name: getattr(arguments, name) for name in ("datasets", "blockers", "matchers", "seeds", "profile")
    }
    given["config"] = arguments.config and read_config(arguments.config, config_model)
    return {name: value for name, value in given.items() if value is not None}


def run_flow(
    name: str, plan: Callable[..., object], parameters: dict[str, Any], arguments: argparse.Namespace
) -> int:
    """Run the flow of this name, from the module of the same name, and give the exit status."""
    from deployments.server import any_server
    from er_app.progress import showing_progress
    from er_core.errors import require_extra
    from er_core.workers.settings import scheduler_address
    from er_core.workers.store import local_workers
    from er_core.workspace import output_folder

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")  # the UI keeps the full log
    if scheduler_address(arguments.scheduler):
        require_extra("prefect_dask", "dask")
    with local_workers():
        plan(**parameters)  # refuse a bad setting without waiting for a server
        places = {"out": str(output_folder(arguments.out)), "scheduler": arguments.scheduler}
        with showing_progress("Starting Prefect"), any_server() as wait_until_ready:
            flow = getattr(import_module(f"flows.{name}"), name)  # while the server starts
            wait_until_ready()
            status, page = _outcome(flow, parameters | places)
    print(f"Report: {page}")
    return status


def _outcome(flow: Any, parameters: dict[str, Any]) -> tuple[int, Path]:
    from deployments.recovery import run_claimed
    from er_app.terminal import printable
    from flows.sweep_grid import SweepFailedError

    try:
        return 0, run_claimed(flow, parameters)
    except SweepFailedError as error:
        for failure in error.report.failures:
            print(printable(f"erflow: {failure.step}: {failure.message}"), file=sys.stderr)
        return 1 if any(failure.traceback for failure in error.report.failures) else 2, error.report.page
