"""Where a flow's tasks run: on a Dask cluster if there is a scheduler's address, and otherwise here."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from prefect import Task

from er_core.errors import import_extra
from er_core.sweep.cell import MethodSpec
from er_core.workers.jobs import run_jobs
from er_core.workers.settings import scheduler_address
from er_core.workers.store import current_pool, stages_in

if TYPE_CHECKING:
    from flows.cluster import Cluster

R = TypeVar("R")

TASKS_IN_FLIGHT = 256


@dataclass(frozen=True)
class Machines:
    cluster: "Cluster | None" = None

    @property
    def worker_count(self) -> int:
        """The cluster's workers at present, or 1."""
        return len(self.cluster.workers()) if self.cluster else 1

    def call(self, task: Task[..., R], args: Sequence[Any], gpu: bool = False, alone: bool = False) -> R:
        """Run `task(*args)`. With `alone`, its stages have all the cores of their machine or Dask worker."""
        if self.cluster:
            return self.cluster.call(task, dict(inspect.signature(task.fn).bind(*args).arguments), gpu, alone)
        with stages_in(current_pool(), alone):
            return task(*args)

    def each(self, task: Task[..., R], calls: Iterable[Sequence[Any]], alone: bool = False) -> list[R]:
        """`[task(*args) for args in calls]`: side by side on a cluster, and otherwise in turn.

        The first call to fail, after its retries, raises its error here.
        """
        results: dict[int, R] = {}

        def run(position: int, args: Sequence[Any]) -> None:
            results[position] = self.call(task, args, alone=alone)

        jobs = [partial(run, position, args) for position, args in enumerate(calls)]
        run_jobs(dict.fromkeys(jobs, ()), TASKS_IN_FLIGHT if self.cluster else 1)
        return [results[position] for position in range(len(jobs))]


@contextmanager
def machines(scheduler: str | None, methods: Sequence[MethodSpec] = ()) -> Iterator[Machines]:
    """Within a flow run: the cluster of `scheduler` or `ERFLOW_SCHEDULER`, checked, or else this machine.

        with machines(scheduler) as on:
            indexes = on.each(index_shard, [(problem, shard) for shard in range(shards)])

    Arguments and results are pickled on their way to a worker, so they should be paths and `Output`s.
    A task that is called directly runs in the flow's process, as ever.
    """
    if address := scheduler_address(scheduler):
        import_extra("prefect_dask", "dask")
        from flows.cluster import connected

        with connected(address, methods) as cluster:
            yield Machines(cluster)
    else:
        yield Machines()
