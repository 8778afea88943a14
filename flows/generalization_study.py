"""The `generalization-study` flow."""

from pathlib import Path

from prefect import flow

from er_core.data.layout import SPLITS
from er_core.study.categories import training_set_name
from er_core.study.plan import StudyConfig, StudyName, StudyPlan, plan_study
from er_core.sweep.cell import cells
from er_core.sweep.plan import Profile
from er_core.sweep.results import Failure
from er_core.sweep.snapshot import Snapshot
from er_core.workers.store import local_workers
from er_core.workspace import output_folder
from flows.mending import mending
from flows.sweep_grid import Grid, running_grid
from tasks.data import cap_clusters, sample_training_set


@flow(name="generalization-study", description="Repeat an experiment of the papers.", persist_result=False)
def generalization_study(
    study: StudyName = "out-of-distribution",
    datasets: list[str] | None = None,
    blockers: list[str] | None = None,
    matchers: list[str] | None = None,
    seeds: int | None = None,
    profile: Profile = "cpu",
    config: StudyConfig | None = None,
    out: str | None = None,
    scheduler: str | None = None,
) -> Path:
    """Run a study, and give the path of its report. What is not given is as in the paper.

    Args:
        study: Which experiment to run.
        datasets: The sets to measure on; in distribution, the categories.
        blockers: Blockers by name, for the two studies of distribution.
        matchers: Matchers by name, for the study of stability.
        seeds: How many seeds to run, counting from 0.
        profile: cpu, or paper for each method's published settings.
        config: A sweep's settings and variants, and the choice of training and mixed sets.
        out: The folder for results.csv and report.html. By default, a new one in the workspace.
        scheduler: A Dask scheduler's address, or none. By default, that of ERFLOW_SCHEDULER.
    """
    with local_workers():  # a worker that loads a method to check its settings can then run it
        plan = plan_study(study, datasets, blockers, matchers, seeds, profile, config)
        folder = output_folder(out)
        grid = _measure(study, plan, scheduler)
    return grid.report(folder)


@mending
def _measure(study: StudyName, plan: StudyPlan, scheduler: str | None) -> Grid:
    with running_grid(plan.sweep, scheduler) as grid:
        if study == "out-of-distribution":
            _out_of_distribution(grid, plan.train_on)
        elif study == "in-distribution":
            _in_distribution(grid, plan)
        else:
            _stability(grid)
    return grid


def _out_of_distribution(grid: Grid, train_on: str) -> None:
    needed = [train_on] if any(method.transfers for method in grid.plan.blockers) else []
    prepared = {name: grid.prepare(name) for name in dict.fromkeys([*needed, *grid.plan.datasets])}
    grid.findings.datasets += filter(None, prepared.values())
    measured = [data for name in grid.plan.datasets if (data := prepared[name])]
    _fit_to_each(grid, measured)
    if training := prepared.get(train_on):
        _train_once(grid, training, measured)


def _in_distribution(grid: Grid, plan: StudyPlan) -> None:
    categories = [
        sets for name in grid.plan.datasets if (sets := _category(grid, name, plan.training_clusters))
    ]
    mixed = [data for name in plan.mixed if (data := _mixed_set(grid, name))]
    grid.findings.datasets += [*(data for sets in categories for data in sets), *mixed]
    _fit_to_each(grid, grid.findings.datasets)
    for training, whole in categories:
        _train_once(grid, training, [training, whole, *mixed])


def _stability(grid: Grid) -> None:
    for data in filter(None, map(grid.prepare, grid.plan.datasets)):
        grid.findings.datasets.append(data)
        if not data.has("right", *SPLITS):
            message = "A matcher needs two tables, with train.csv, valid.csv and test.csv."
            grid.findings.failures.append(Failure(f"Match {data.name}", message, None))
        grid.measure(data)


def _category(grid: Grid, name: str, clusters: int) -> tuple[Snapshot, Snapshot] | None:
    """Its training set, and the whole of it."""
    store = grid.plan.store
    if data := grid.prepare(name):
        with grid.group(training_set_name(name)) as steps:
            training = Snapshot(steps.name, steps.run(sample_training_set, store, data, clusters))
            return training, Snapshot(name, steps.run(cap_clusters, store, data, training))
    return None


def _mixed_set(grid: Grid, name: str) -> Snapshot | None:
    if data := grid.prepare(name):
        with grid.group(f"{name}, capped") as steps:
            return Snapshot(name, steps.run(cap_clusters, grid.plan.store, data, None))
    return None


def _fit_to_each(grid: Grid, measured: list[Snapshot]) -> None:
    """As in the paper, the blockers that carry no model are run on each set directly."""
    methods = [method for method in grid.plan.blockers if not method.transfers]
    for data in measured:
        for cell in cells(grid.plan.store, data, methods, grid.plan.seeds):
            grid.block(cell)


def _train_once(grid: Grid, training: Snapshot, measured: list[Snapshot]) -> None:
    methods = [method for method in grid.plan.blockers if method.transfers and measured]
    for cell in cells(grid.plan.store, training, methods, grid.plan.seeds):
        trained = grid.train(cell)
        for data in measured:
            grid.block(cell.applied_to(data), trained)
