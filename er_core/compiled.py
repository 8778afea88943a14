"""Compiling loops with numba, and running them on every core.

Kernels release the GIL and run on plain threads. That needs no OpenMP runtime beside those of torch and
LightGBM, and is safe to call from Prefect's worker threads.
"""

import logging
import os
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys
from numba.extending import is_jitted

from er_core import instructions
from er_core.container import cores_within_quota
from er_core.workspace import home

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

_LONG_COLUMN = 10_000


class _QuickCache(FunctionCache):
    """numba loads its whole compiler, and SciPy, before it looks in the cache: half a second a command.

    Compiled code over numbers and arrays needs only the runtime. A miss loads the compiler by itself.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            if found := self._load_overload(sig, target_context):
                return found
        _announce_compiling("Later runs reuse it.")

    def save_overload(self, sig: Any, data: Any) -> None:
        """Unlocked, two processes could file the code for different signatures under one name."""
        from filelock import FileLock  # slow to import, and most runs save nothing

        lock = FileLock(Path(self.cache_path, "kernels.lock"), mode=0o666)
        with suppress(OSError), lock:  # a full disk costs the next run time, and this one nothing
            super().save_overload(sig, data)


class _NoCache(NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _announce_compiling("To keep it, set NUMBA_CACHE_DIR to a folder that you can write.")


@cache
def _announce_compiling(advice: str) -> None:
    logging.getLogger("erflow.progress").warning(
        f"Compiling code for this machine, which takes up to half a minute. {advice}"
    )


def _cache_for(function: Callable[..., Any]) -> _QuickCache | _NoCache:
    with suppress(RuntimeError):  # if it can write none of NUMBA_CACHE_DIR, __pycache__ and ~/.cache
        return _QuickCache(function)
    with suppress(RuntimeError):
        numba.config.CACHE_DIR = str(home() / "compiled")  # type: ignore[attr-defined]
        return _QuickCache(function)
    return _NoCache()


def kernel(function: F, **options: Any) -> F:
    # numba's cache watches only a kernel's own file, and after a change it lists the old code as new until
    # it has replaced it. So the name carries every source that goes into the kernel.
    sources = sorted(Path(file).read_bytes() for file in {instructions.__file__, *_helper_files(function)})
    function.__qualname__ += f"_{zlib.crc32(b''.join(sources)):08x}"
    options["no_cfunc_wrapper"] = True  # only C would call it
    compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    compiled._cache = _cache_for(function)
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


def thread_count() -> int:
    """`NUMBA_NUM_THREADS`, or the cores that this process may use. In a worker, its share of those."""
    threads = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return threads if os.environ.get("NUMBA_NUM_THREADS") else cores_within_quota(threads)


def map_ranges(work: Callable[[int, int], T], size: int, step: int) -> list[T]:
    """`work(start, stop)` over consecutive ranges. They do not depend on the number of threads."""
    starts = range(0, size, step)
    if len(starts) <= 1:
        return [work(0, size)]
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(lambda start: work(start, min(start + step, size)), starts))


def map_columns(work: Callable[[Any], T], matrix: Any) -> list[T]:
    """`work(column)` for each column of an array; side by side, where they are long enough to gain by it."""
    rows, columns = matrix.shape
    step = 1 if rows > _LONG_COLUMN else max(columns, 1)
    parts = map_ranges(lambda first, stop: [work(column) for column in matrix.T[first:stop]], columns, step)
    return [result for part in parts for result in part]
