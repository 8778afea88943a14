"""Settling the runs whose processes have died, and taking served ones up again."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.client.schemas.sorting import FlowRunSort
from prefect.flow_engine import run_flow
from prefect.states import AwaitingRetry, Cancelled, Crashed, Failed
from prefect.utilities.callables import get_call_parameters

from deployments.environment import prefect_home
from er_core.claims import claim, claims

MOST_CRASHES = 3
CHECK_SECONDS = 3
RECENT = timedelta(days=1)
"""A run that crashed longer ago is left as it is."""
LATE_REPORT = timedelta(seconds=20)
"""A task's last state may reach the database this long after its flow's."""
CLAIM_KEPT = timedelta(days=30)
"""For an abandoned claim with no run here: its run may be on another server."""
UNDER_WAY = ["PENDING", "RUNNING", "CANCELLING"]


def run_claimed(flow: Flow[..., Any], parameters: dict[str, Any]) -> Any:
    """Run a flow in this process, under a claim by which others can tell if the process dies."""
    parameters = get_call_parameters(flow.fn, (), parameters)
    with get_client(sync_client=True) as client:
        _settle_commands(client)
        with claim(prefect_home() / "commands") as path:
            stored = flow.serialize_parameters(parameters)
            run = client.create_flow_run(flow, parameters=stored, context={"erflow_claim": path.stem})
            state: Any = run_flow(flow, flow_run=run, parameters=parameters, return_type="state")
        return state.result()


@contextmanager
def recovering(deployments: list[UUID], runner_idle: Callable[[], bool]) -> Iterator[None]:
    """Check before the runner starts, and then every few seconds."""
    stop = threading.Event()

    def keep_checking() -> None:
        while not stop.wait(CHECK_SECONDS):
            try:
                _check(client, deployments, runner_idle)
            except Exception as error:  # the server may be starting again
                logging.getLogger("prefect.runner").warning("Could not check for dead runs: %s", error)

    with get_client(sync_client=True) as client:
        _check(client, deployments, lambda: True)
        threading.Thread(target=keep_checking, daemon=True).start()
        try:
            yield
        finally:
            stop.set()


def _check(client: SyncPrefectClient, deployments: list[UUID], runner_idle: Callable[[], bool]) -> None:
    _settle_commands(client)
    served = {"deployment_id": {"any_": deployments}}
    # The runner takes one run at a time, so while it has none, no process stands behind any served run.
    if runner_idle():
        for run in _runs(client, UNDER_WAY, **served):
            if runner_idle() and run.work_queue_id is None:
                _settle(client, run)
    for run in _runs(client, ["CRASHED"], **served):
        if run.state and run.state.timestamp > datetime.now(UTC) - RECENT and run.work_queue_id is None:
            _take_up_again(client, run)
    _settle_tasks(client, _of_type(["COMPLETED", "FAILED", "CANCELLED", "CRASHED"]) | _ended_a_while_ago())


def _settle_commands(client: SyncPrefectClient) -> None:
    """The runs of an `erflow sweep` or `erflow study` that was killed."""
    if abandoned := {path.stem: path for path in claims(prefect_home() / "commands")[1]}:
        for run in _runs(client, UNDER_WAY, deployment_id={"is_null_": True}):
            if path := abandoned.get(run.context.get("erflow_claim", "")):
                _settle(client, run)
                path.unlink(missing_ok=True)
        for path in abandoned.values():
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > CLAIM_KEPT.total_seconds():
                    path.unlink()


def _settle(client: SyncPrefectClient, run: FlowRun) -> None:
    """Not forced, so that Prefect refuses it if the run has just ended, and frees its concurrency slot."""
    end = Cancelled if run.state and run.state.is_cancelling() else Crashed
    if client.set_flow_run_state(run.id, end(message="Its process was killed.")).status.value == "ACCEPT":
        _settle_tasks(client, {"id": {"any_": [run.id]}})


def _take_up_again(client: SyncPrefectClient, run: FlowRun) -> None:
    _settle_tasks(client, {"id": {"any_": [run.id]}})
    crashes = sum(state.is_crashed() for state in client.read_flow_run_states(run.id))
    if crashes < MOST_CRASHES:
        state: State[Any] = AwaitingRetry(
            message=f"Taken up again after crash {crashes} of at most {MOST_CRASHES}."
        )
    else:
        state = Failed(message=f"Given up after {crashes} crashes. {run.state and run.state.message}")
    client.set_flow_run_state(run.id, state)


def _settle_tasks(client: SyncPrefectClient, of_runs: dict[str, Any]) -> None:
    unfinished = TaskRunFilter.model_validate(_of_type([*UNDER_WAY, "SCHEDULED"]))
    runs = FlowRunFilter.model_validate(of_runs)
    for task in client.read_task_runs(flow_run_filter=runs, task_run_filter=unfinished):
        client.set_task_run_state(task.id, Crashed(message="Its end was never recorded."), force=True)


def _runs(client: SyncPrefectClient, types: list[str], **filters: Any) -> list[FlowRun]:
    wanted = FlowRunFilter.model_validate(_of_type(types) | filters)
    return client.read_flow_runs(flow_run_filter=wanted, sort=FlowRunSort.EXPECTED_START_TIME_DESC)


def _of_type(types: list[str]) -> dict[str, Any]:
    return {"state": {"type": {"any_": types}}}


def _ended_a_while_ago() -> dict[str, Any]:
    return {"end_time": {"before_": datetime.now(UTC) - LATE_REPORT}}
