"""Compiling loops with numba, and running them on every core.

Kernels release the GIL and run on plain threads. That needs no OpenMP runtime beside those of torch and
LightGBM, and is safe to call from Prefect's worker threads.
"""

import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic, is_jitted

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")


class _QuickCache(FunctionCache):
    """numba loads its whole compiler, and SciPy, before it looks in the cache: half a second a command.

    Compiled code over numbers and arrays needs only the runtime. A miss loads the compiler by itself.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: F, **options: Any) -> F:
    # numba's cache watches only a kernel's own file, so the name carries the others that it compiles in.
    if borrowed := _helper_files(function) - {function.__code__.co_filename}:
        sources = sorted(Path(file).read_bytes() for file in borrowed)
        function.__qualname__ += f"_{zlib.crc32(b''.join(sources)):08x}"
    compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    compiled._cache = _QuickCache(function)
    return cast(F, compiled)


def _helper_files(function: Callable[..., Any]) -> set[str]:
    """The function's file, and those of the compiled helpers that it imports, however indirectly."""
    own = function.__code__.co_filename
    helpers = [value.py_func for value in function.__globals__.values() if is_jitted(value)]
    return {own}.union(*(_helper_files(helper) for helper in helpers if helper.__code__.co_filename != own))


def lean_kernel(function: F) -> F:
    """A kernel that allocates nothing, so that numba need not count references to the arrays it reads."""
    return kernel(function, _nrt=False)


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
