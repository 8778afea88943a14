"""Timing the part of a stage that belongs to the method, without its imports, reading and writing."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def timed(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> tuple[T, float]:
    """The result of a call, and the seconds that it took apart from importing modules."""
    with stopwatch() as seconds:
        return work(*args, **kwargs), seconds()


@contextmanager
def stopwatch() -> Iterator[Callable[[], float]]:
    """A clock that stands still while this thread imports, as methods and libraries do on first use."""
    # Python has no public hook around an import, but statements and `import_module` both call this function.
    machinery: Any = sys.modules["importlib._bootstrap"]
    load, thread = machinery._find_and_load, threading.get_ident()
    start, importing = perf_counter(), False

    def load_off_the_clock(*arguments: Any) -> Any:
        nonlocal start, importing
        if importing or threading.get_ident() != thread:
            return load(*arguments)
        paused, importing = perf_counter(), True
        try:
            return load(*arguments)
        finally:
            start, importing = start + perf_counter() - paused, False

    machinery._find_and_load = load_off_the_clock
    try:
        yield lambda: perf_counter() - start
    finally:
        machinery._find_and_load = load
