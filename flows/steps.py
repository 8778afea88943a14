"""Running a flow's tasks one at a time, reporting progress, and carrying on after one has failed."""

import inspect
import logging
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from prefect import Task, get_run_logger

from er_core.errors import UserError
from er_core.stages.store import Output
from er_core.sweep.results import Failure

P = ParamSpec("P")
R = TypeVar("R")

progress = logging.getLogger("erflow.progress")
"""Says at DEBUG which step starts, and at INFO how a group of steps ended."""


class StepFailedError(Exception):
    """Leaves the group that a failed step is in."""


class Steps:
    def __init__(self) -> None:
        self.failures: list[Failure] = []
        self.tally: Counter[str] = Counter()

    def run(self, task: Task[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Run a task to its end. Tasks never overlap: each uses every core, and is timed."""
        name = str(task.task_run_name).format(**inspect.signature(task.fn).bind(*args, **kwargs).arguments)
        progress.debug(name)
        try:
            result: Any = task(*args, **kwargs)
        except UserError as error:
            self.failures.append(Failure(name, str(error), None))
            raise StepFailedError from error
        except Exception as error:
            self.failures.append(Failure(name, f"{type(error).__name__}: {error}", traceback.format_exc()))
            raise StepFailedError from error
        if isinstance(result, Output):
            self.tally["reused" if result.reused else "computed"] += 1
        return result

    @contextmanager
    def group(self, name: str) -> Iterator[None]:
        """Steps that need each other: the first to fail skips the rest, and the flow goes on."""
        computed = self.tally["computed"]
        try:
            yield
            outcome = "computed" if self.tally["computed"] > computed else "reused"
        except StepFailedError:
            outcome = "failed"
        for logger in (progress, get_run_logger()):
            logger.info("%-8s  %s", outcome, name)
