"""A stage store that has a worker process make each missing output.

The caller keeps the lock, checks what is stored and publishes. So reuse starts no process, waiting for
another sweep's stage is not timed, and killing a worker frees the lock at once.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from importlib import import_module
from pathlib import Path
from typing import Any

from er_core.stages.store import Facts, Output, StageStore
from er_core.workers.pool import Pool
from er_core.workers.settings import core_count, stage_timeout, worker_count
from er_core.workspace import home

_destination: ContextVar[tuple[Pool | None, bool]] = ContextVar("destination", default=(None, False))


class DelegatingStore(StageStore):
    """Outside `stages_in`, outputs are made in this process. A timed stage also records its `threads`."""

    def compute(
        self, stage: str, make: Callable[[Path], Facts], inputs: Mapping[str, Any], code: Iterable[str] = ()
    ) -> Output:
        modules = list(code)
        pool, alone = _destination.get()

        @wraps(make)  # the key covers the code of its module
        def delegate(folder: Path) -> Facts:
            if pool:
                kind = (modules or [make.__module__])[0]
                facts, threads = pool.call(partial(make, folder), str(folder), kind, alone)
            else:
                facts, threads = make(folder), core_count()
            return facts | {"threads": threads} if "seconds" in facts else facts

        return super().compute(stage, delegate, inputs, modules)


def workspace_store() -> StageStore:
    return DelegatingStore(home() / "stages")


def current_pool() -> Pool | None:
    return _destination.get()[0]


@contextmanager
def stages_in(pool: Pool | None, alone: bool = False) -> Iterator[None]:
    """Have a pool make this thread's stages; with `alone`, on all of its cores."""
    token = _destination.set((pool, alone))
    try:
        yield
    finally:
        _destination.reset(token)


@contextmanager
def local_workers(charts: bool = True) -> Iterator[Pool | None]:
    """Make stages in this machine's workers, under the time limit. Nested uses share the outermost's pool."""
    if (pool := current_pool()) or not (size := worker_count()):
        yield pool
        return
    # If the flow draws charts, loading their library during the first stage pays for the worker's start.
    load_charts = partial(import_module, "matplotlib.figure") if charts else lambda: None
    with closing(Pool(size, core_count(), stage_timeout(), load_charts)) as pool, stages_in(pool):
        yield pool
