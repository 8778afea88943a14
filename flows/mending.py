"""Carrying on after a stage's output was damaged under a running flow."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from prefect import get_run_logger

from er_core.stages.store import DamagedOutputError
from flows.steps import progress

P = ParamSpec("P")
R = TypeVar("R")

MOST_REPEATS = 2


def mending(stages: Callable[P, R]) -> Callable[P, R]:
    """Go through the stages again, which reuses all but the damaged output and what then differs."""

    @wraps(stages)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        for _ in range(MOST_REPEATS):
            try:
                return stages(*args, **kwargs)
            except DamagedOutputError as error:
                for logger in (progress, get_run_logger()):
                    logger.warning("%s Computing it again.", error)
        return stages(*args, **kwargs)

    return run
