"""The `benchmark-sweep` flow."""

from pathlib import Path

from prefect import flow

from er_core.sweep.config import SweepConfig
from er_core.sweep.plan import (
    DEFAULT_BLOCKERS,
    DEFAULT_DATASETS,
    DEFAULT_MATCHERS,
    DEFAULT_SEEDS,
    Profile,
    plan_sweep,
)
from er_core.workers.store import local_workers
from er_core.workspace import output_folder
from flows.sweep_grid import run_sweep


@flow(name="benchmark-sweep", description="Measure blockers and matchers on data sets.", persist_result=False)
def benchmark_sweep(
    datasets: list[str] = DEFAULT_DATASETS,
    blockers: list[str] = DEFAULT_BLOCKERS,
    matchers: list[str] = DEFAULT_MATCHERS,
    seeds: int = DEFAULT_SEEDS,
    profile: Profile = "cpu",
    config: SweepConfig | None = None,
    out: str | None = None,
    scheduler: str | None = None,
) -> Path:
    """Run a sweep, and give the path of its report.

    Args:
        datasets: Built-in or public data sets, or folders under ERFLOW_DATA.
        blockers: Blockers by name. Leave empty for none.
        matchers: Matchers by name. Leave empty for none.
        seeds: How many seeds to run, counting from 0.
        profile: cpu, or paper for each method's published settings.
        config: Method settings, k, the query direction and named variants.
        out: The folder for results.csv and report.html. By default, a new one in the workspace.
        scheduler: A Dask scheduler's address, or none. By default, that of ERFLOW_SCHEDULER.
    """
    with local_workers():  # a worker that loads a method to check its settings can then run it
        plan = plan_sweep(datasets, blockers, matchers, seeds, profile, config)
        return run_sweep(plan, output_folder(out), scheduler)
