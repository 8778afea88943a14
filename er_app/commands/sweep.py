"""Measure blockers and matchers on data sets, and write a report."""

import argparse
import sys

from er_app.measuring import add_options, flow_parameters, run_flow
from er_core.errors import how_to_install


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, datasets="the built-in sets", seeds="3")


def run(arguments: argparse.Namespace) -> int:
    from er_core.sweep.config import SweepConfig
    from er_core.sweep.plan import DEFAULT_MATCHERS, plan_sweep

    if arguments.matchers is None and "cordel" not in DEFAULT_MATCHERS:
        print(f"cordel is left out, as it needs torch. {how_to_install('neural')}", file=sys.stderr)
    return run_flow("benchmark_sweep", plan_sweep, flow_parameters(arguments, SweepConfig), arguments)
