"""The order of a sweep's tasks, over data sets, blockers, matchers and seeds."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path

from prefect import get_run_logger
from prefect.utilities.annotations import quote

from er_core.data.layout import SPLITS
from er_core.stages.store import check_intact
from er_core.sweep.cell import Cell, cells
from er_core.sweep.label_free import label_free_cells
from er_core.sweep.needs import may_use_gpu, runs_alone
from er_core.sweep.plan import Plan
from er_core.sweep.report import Report
from er_core.sweep.results import Findings, shared_seeds
from er_core.sweep.snapshot import Snapshot
from er_core.workers.jobs import Job, run_jobs
from er_core.workers.store import current_pool, local_workers, stages_in
from flows import cell_tasks
from flows.machines import TASKS_IN_FLIGHT, Machines, machines
from flows.mending import mending
from flows.steps import Steps, progress
from tasks.data import ingest, validate
from tasks.report import report


class SweepFailedError(Exception):
    """Some steps failed. The report holds everything else."""

    def __init__(self, written: Report) -> None:
        steps = "; ".join(failure.step for failure in written.failures)
        super().__init__(f"Failed: {steps}. See {written.page}")
        self.report = written


def run_sweep(plan: Plan, out: Path, scheduler: str | None = None) -> Path:
    """Run every task of a plan within the current flow run, and give the report's path."""
    return measure_sweep(plan, scheduler).report(out)


@mending
def measure_sweep(plan: Plan, scheduler: str | None = None) -> "Grid":
    """Run every task of a plan but the report."""
    with running_grid(plan, scheduler) as grid:
        for data in filter(None, map(grid.prepare, plan.datasets)):
            grid.findings.datasets.append(data)
            grid.measure(data)
    return grid


@contextmanager
def running_grid(plan: Plan, scheduler: str | None) -> Iterator["Grid"]:
    """A grid to prepare data sets in and add cells to. The cells run as the block ends."""
    with local_workers(), machines(scheduler, [*plan.blockers, *plan.matchers]) as on:
        grid = Grid(plan, on)
        yield grid
        grid.run_cells()


class Grid:
    """The groups of tasks that sweeps and studies are made of.

    Data sets are prepared at once, on this machine. Cells run later and side by side, but their findings
    keep the order in which they were added.
    """

    def __init__(self, plan: Plan, on: Machines) -> None:
        self.plan, self.on = plan, on
        self.findings = Findings()
        self._groups: list[Steps] = []
        self._jobs: dict[Steps, Job] = {}
        self._needs: dict[Job, list[Job]] = {}

    def group(self, name: str) -> Steps:
        """For tasks to run now, on this machine."""
        self._groups.append(Steps(name))
        return self._groups[-1]

    def prepare(self, name: str) -> Snapshot | None:
        with self.group(name) as steps:
            return Snapshot(name, steps.run(validate, self.plan.store, steps.run(ingest, name)))
        return None

    def measure(self, data: Snapshot) -> None:
        plan = self.plan
        matchers = plan.matchers if data.has("right", *SPLITS) else []
        blocked = [(cell, self.block(cell)) for cell in cells(plan.store, data, plan.blockers, plan.seeds)]
        trained = [
            (cell, self._add(str(cell), cell_tasks.match, cell))
            for cell in cells(plan.store, data, matchers, plan.seeds)
        ]
        for (blocker, blocking), (cell, matching) in product(blocked, trained):
            if data.has("matches") and shared_seeds(cell, blocker):
                work = partial(cell_tasks.end_to_end, blocker=blocker)
                self._add(f"{blocker.method.label} + {cell}", work, cell, matching, blocking)
        for cell in label_free_cells(plan.store, data, plan.seeds) if plan.label_free else []:
            self._add(str(cell), cell_tasks.label_free, cell)

    def train(self, cell: Cell) -> Steps:
        """Fit a blocker, to be measured on other data."""
        return self._add(f"Train {cell}", cell_tasks.train, cell)

    def block(self, cell: Cell, *training: Steps) -> Steps:
        """Measure a blocker, first fitting it to the cell's data unless its `training` is given."""
        return self._add(str(cell), cell_tasks.block, cell, *training)

    def run_cells(self) -> None:
        if self.on.cluster:
            run_jobs(self._needs, TASKS_IN_FLIGHT)
        else:
            pool = current_pool()
            run_jobs(self._needs, pool.size if pool else 1, pool)
        self.findings.measurements += filter(None, (steps.measurement for steps in self._groups))
        for damage in filter(None, (steps.damage for steps in self._groups)):
            raise damage
        check_intact(*(measurement.metrics for measurement in self.findings.measurements))
        self.findings.failures += filter(None, (steps.failure for steps in self._groups))
        tally = sum((steps.tally for steps in self._groups), Counter[str]())
        for logger in (progress, get_run_logger()):
            logger.info("Stages: %d computed, %d reused.", tally["computed"], tally["reused"])

    def report(self, out: Path) -> Path:
        progress.debug("Write the report")
        with stages_in(None):
            # Quoted, because the findings are slow to search for futures.
            written = report(self.plan, quote(self.findings), out)  # type: ignore[call-overload]
        if written.failures:
            raise SweepFailedError(written)
        return written.page

    def _add(self, name: str, work: Callable[..., None], cell: Cell, *earlier: Steps) -> Steps:
        """`work(steps, cell, *outputs)` runs after the earlier groups, if each has given its output."""
        steps = Steps(name, self.on, may_use_gpu(cell), runs_alone(cell))

        def job() -> None:
            if all(outputs := [group.output for group in earlier]):
                with steps:
                    work(steps, cell, *outputs)

        self._groups.append(steps)
        self._jobs[steps], self._needs[job] = job, [self._jobs[group] for group in earlier]
        return steps
