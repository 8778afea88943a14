"""Measure blockers and matchers on data sets, and write a report."""

import argparse

from er_app.measuring import add_options, flow_parameters, run_flow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, datasets="the built-in sets", seeds="3")


def run(arguments: argparse.Namespace) -> int:
    from er_core.sweep.config import SweepConfig
    from er_core.sweep.plan import plan_sweep

    return run_flow("benchmark_sweep", plan_sweep, flow_parameters(arguments, SweepConfig), arguments)
