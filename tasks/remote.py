"""What runs on a Dask worker: the check before any work, and a task whose stages the worker's pool makes."""

from copy import copy
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from distributed import get_worker
from prefect import Task, get_client
from prefect.context import hydrated_context
from prefect.settings import get_current_settings

from er_core.errors import UserError
from er_core.sweep.assignment import Assignment
from er_core.workers.store import stages_in

P = ParamSpec("P")
R = TypeVar("R")


def check_api(settings: dict[str, Any]) -> None:
    """A task reports its states to the flow's Prefect server from where it runs."""
    with hydrated_context({"settings_context": settings}):
        with get_client(sync_client=True, httpx_settings={"timeout": 10}) as client:
            error = client.api_healthcheck()
        if error:
            raise UserError(
                f"it cannot reach Prefect at {get_current_settings().api.url} ({error}). "
                "Set PREFECT_API_URL to a server that every machine can reach."
            )


def on_worker(task: Task[P, R], assignment: Assignment, alone: bool) -> Task[P, R]:
    """The same task, for a worker. One that joined after the flow began is checked here."""
    function = task.fn

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        worker = get_worker()
        try:
            pool = assignment.join(worker.state.nthreads)
        except UserError as error:
            raise UserError(f"The Dask worker {worker.address}: {error}") from error
        with stages_in(pool, alone):
            return function(*args, **kwargs)

    placed = copy(task)
    placed.fn = run
    return placed
