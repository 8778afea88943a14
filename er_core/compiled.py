"""Compiling loops with numba, and running them on every core.

Kernels release the GIL and run on plain threads. That needs no OpenMP runtime beside those of torch and
LightGBM, and is safe to call from Prefect's worker threads.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")


def kernel(function: F) -> F:
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def lean_kernel(function: F) -> F:
    """A kernel that allocates nothing, so that numba need not count references to the arrays it reads."""
    options: dict[str, Any] = {"_nrt": False}
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))


def inline(function: F) -> F:
    """For small helpers of a hot loop: a real call would count references to each array it is passed."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


@intrinsic
def _popcount(_typing_context: Any, bits: Any) -> Any:
    return numba.int64(numba.uint64), lambda _context, builder, _signature, values: builder.ctpop(values[0])


popcount = cast(Callable[[Any], int], _popcount)
"""The number of set bits, in compiled code."""


def thread_count() -> int:
    """The cores that this process may use, or `NUMBA_NUM_THREADS`."""
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def map_ranges(work: Callable[[int, int], T], size: int, step: int) -> list[T]:
    """`work(start, stop)` over consecutive ranges. They do not depend on the number of threads."""
    starts = range(0, size, step)
    if len(starts) <= 1:
        return [work(0, size)]
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(lambda start: work(start, min(start + step, size)), starts))
