"""What every task shares: its retry policy, and leaving reuse to the stage store."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRun

from er_core.errors import UserError
from er_core.workers.process import StageTimeoutError

P = ParamSpec("P")
R = TypeVar("R")

RETRY_DELAYS_SECONDS = [1.0, 4.0]


def may_pass(task: Task[..., Any], task_run: TaskRun, state: State) -> bool:
    """Bad input fails the same way every time, and a stage that hung has taken long enough."""
    return not isinstance(state.data, UserError | StageTimeoutError)


def stage_task(run_name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Make a task whose runs are named by a template over its parameters."""

    def decorate(function: Callable[P, R]) -> Task[P, R]:
        return task(
            name=function.__name__.replace("_", "-"),
            task_run_name=run_name,
            retries=len(RETRY_DELAYS_SECONDS),
            retry_delay_seconds=RETRY_DELAYS_SECONDS,
            retry_condition_fn=may_pass,
            # Prefect's cache sees neither changed bytes nor changed helpers, and pickles what it keeps.
            cache_policy=NO_CACHE,
            persist_result=False,
        )(function)

    return decorate
