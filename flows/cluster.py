"""Running tasks on a Dask cluster, through prefect-dask. Only this module and `tasks.remote` need Dask."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import Any, TypeVar
from uuid import uuid4

from distributed import Client, Future
from prefect import Task, get_run_logger
from prefect.context import serialize_context
from prefect_dask.client import PrefectDaskClient

from er_core.errors import UserError
from er_core.sweep.assignment import Assignment, assignment
from er_core.sweep.cell import MethodSpec
from er_core.workers.pool import StoppedError
from tasks.remote import check_api, on_worker

R = TypeVar("R")

GPU = "GPU"
CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 60
GLANCE_SECONDS = 5


class ClusterLostError(Exception):
    """No worker is left to run a task."""


@dataclass
class Cluster:
    client: PrefectDaskClient
    assignment: Assignment
    left: bool = False
    """Whether the flow has moved on, so that a task still under way no longer matters."""
    _deserted_since: float | None = None

    def call(self, task: Task[..., R], parameters: dict[str, Any], gpu: bool, alone: bool) -> R:
        """Run a task to its end. With `gpu`, on a worker that has that resource, while there is one."""
        try:
            state = self._final_state(on_worker(task, self.assignment, alone), parameters, gpu)
        except Exception:
            if self.left:
                raise StoppedError from None
            raise
        return state.result()

    def workers(self) -> dict[str, dict[str, Any]]:
        return self.client.scheduler_info(n_workers=-1)["workers"]

    def _final_state(self, task: Task[..., Any], parameters: dict[str, Any], gpu: bool) -> Any:
        gpu = gpu and self._has_gpu()
        future = self._submit(task, parameters, gpu)
        while not self._ends_soon(future):
            if gpu and not self._has_gpu():
                future.cancel()
                future, gpu = self._submit(task, parameters, False), False
        return future.result()

    def _has_gpu(self) -> bool:
        return any(worker["resources"].get(GPU, 0) >= 1 for worker in self.workers().values())

    def _submit(self, task: Task[..., Any], parameters: dict[str, Any], gpu: bool) -> Future:
        # Through the client, since DaskTaskRunner takes resources only from Dask's process-wide settings.
        return self.client.submit(
            task,
            parameters=parameters,
            return_type="state",
            key=f"{task.name}-{uuid4().hex}",
            resources={GPU: 1} if gpu else None,
        )

    def _ends_soon(self, future: Future) -> bool:
        """Dask runs a lost worker's task again elsewhere, but with no worker it would wait for ever."""
        with suppress(TimeoutError):
            future.exception(timeout=GLANCE_SECONDS)
            return True
        self._deserted_since = None if self.workers() else self._deserted_since or monotonic()
        if self._deserted_since and monotonic() - self._deserted_since > NO_WORKER_SECONDS:
            raise ClusterLostError(f"The cluster has had no worker for {NO_WORKER_SECONDS} seconds.")
        return False


@contextmanager
def connected(address: str, methods: Sequence[MethodSpec] = ()) -> Iterator[Cluster]:
    """A cluster whose workers have been found fit for this flow run, and for the methods that it will run."""
    try:
        client = PrefectDaskClient(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client, assignment(methods) as assigned:
        try:
            client.wait_for_workers(1, timeout=NO_WORKER_SECONDS)
        except TimeoutError as error:
            raise UserError(f"The Dask scheduler at {address} has no worker.") from error

        def join(dask_worker: Any) -> None:
            assigned.join(dask_worker.state.nthreads)

        _check_workers(client, join)
        _check_workers(client, partial(check_api, serialize_context()["settings_context"]))
        cluster = Cluster(client, assigned)
        get_run_logger().info(
            "Running on the Dask cluster at %s. Workers: %d.", address, len(cluster.workers())
        )
        try:
            yield cluster
        finally:
            cluster.left = True


def _check_workers(client: Client, check: Callable[..., None]) -> None:
    for worker, error in client.run(check, on_error="return").items():
        if isinstance(error, UserError):
            raise UserError(f"The Dask worker {worker}: {error}")
        if error:
            raise UserError(
                f"The Dask worker {worker}: {type(error).__name__}: {error}. "
                "It needs the same erflow as the flow, with the dask extra."
            )
