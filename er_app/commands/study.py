"""Repeat an experiment of the papers, and write a report."""

import argparse

from er_app.measuring import add_options, flow_parameters, run_flow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", metavar="NAME", help="out-of-distribution, in-distribution or stability")
    add_options(parser, datasets="the study's own", seeds="10 for stability, otherwise 1")


def run(arguments: argparse.Namespace) -> int:
    from er_core.study.plan import StudyConfig, plan_study

    parameters = {"study": arguments.study, **flow_parameters(arguments, StudyConfig)}
    return run_flow("generalization_study", plan_study, parameters, arguments)
