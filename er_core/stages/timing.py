"""Timing the part of a stage that belongs to the method, without its reading and writing."""

from collections.abc import Callable
from time import perf_counter
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def timed(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> tuple[T, float]:
    """The result of a call, and the seconds that it took."""
    start = perf_counter()
    return work(*args, **kwargs), perf_counter() - start
