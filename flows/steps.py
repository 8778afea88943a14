"""Running a group of tasks in turn, reporting progress, and carrying on after one has failed."""

import inspect
import logging
import traceback
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, ParamSpec, Self, TypeVar

from prefect import Task, get_run_logger

from er_core.disk import DiskFullError
from er_core.errors import UserError
from er_core.stages.store import DamagedOutputError, Output
from er_core.sweep.results import Failure, Measurement
from flows.machines import Machines

P = ParamSpec("P")
R = TypeVar("R")

progress = logging.getLogger("erflow.progress")
"""Says at DEBUG which step starts, and at INFO how a group of steps ended."""


class StepFailedError(Exception):
    """Leaves the group that a failed step is in."""


@dataclass(eq=False)
class Steps:
    """Steps that need each other. In its `with` block, the first to fail skips the rest."""

    name: str
    on: Machines = field(default_factory=Machines)
    gpu: bool = False
    alone: bool = False
    tally: Counter[str] = field(default_factory=Counter)
    failure: Failure | None = None
    damage: DamagedOutputError | None = None
    output: Output | None = None
    """What later groups build on."""
    measurement: Measurement | None = None

    def run(self, task: Task[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        return self._call(task, inspect.signature(task.fn).bind(*args, **kwargs), False, False)

    def run_method(self, task: Task[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Run a task that calls the method, and so has the group's need of a GPU or of every core."""
        return self._call(task, inspect.signature(task.fn).bind(*args, **kwargs), self.gpu, self.alone)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        if kind in (None, StepFailedError):
            outcome = "failed" if kind else "computed" if self.tally["computed"] else "reused"
            for logger in (progress, get_run_logger()):
                logger.info("%-8s  %s", outcome, self.name)
        return kind is StepFailedError

    def _call(self, task: Task[..., Any], call: inspect.BoundArguments, gpu: bool, alone: bool) -> Any:
        name = str(task.task_run_name).format(**call.arguments)
        progress.debug(name)
        try:
            result = self.on.call(task, call.args, gpu, alone)
        except DiskFullError:
            raise  # a report of failures would take the place of earlier results
        except DamagedOutputError as error:
            self.damage = error
            raise StepFailedError from error
        except UserError as error:
            self.failure = Failure(name, str(error), None)
            raise StepFailedError from error
        except Exception as error:
            self.failure = Failure(name, f"{type(error).__name__}: {error}", traceback.format_exc())
            raise StepFailedError from error
        if isinstance(result, Output):
            self.tally["reused" if result.reused else "computed"] += 1
        return result
