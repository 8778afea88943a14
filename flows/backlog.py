"""Scheduled runs that came due while nothing could run them: one stands for them all."""

from collections.abc import Iterable
from datetime import UTC, datetime

from prefect import get_client
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.states import Cancelled


def skipped(reason: str) -> State:
    return Cancelled(name="Skipped", message=reason)


def is_covered(run: FlowRun, starts: Iterable[datetime]) -> bool:
    """Whether the same work has been started, and finished, since this scheduled run came due."""
    due = run.expected_start_time
    return bool(run.auto_scheduled and run.run_count <= 1 and due and any(due < start for start in starts))


def skip_backlog(run: FlowRun) -> int:
    """Skip the scheduled runs like this one that are due too, and count them."""
    if not run.auto_scheduled:
        return 0
    due = {"state": {"type": {"any_": ["SCHEDULED"]}}, "expected_start_time": {"before_": datetime.now(UTC)}}
    with get_client(sync_client=True) as client:
        waiting = client.read_flow_runs(
            deployment_filter=DeploymentFilter.model_validate({"id": {"any_": [run.deployment_id]}}),
            flow_run_filter=FlowRunFilter.model_validate(due),
        )
        alike = [other for other in waiting if other.auto_scheduled and other.parameters == run.parameters]
        for other in alike:
            client.set_flow_run_state(other.id, skipped(f"The run {run.name} stands for this one."))
    return len(alike)
