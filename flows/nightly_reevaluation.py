"""The `nightly-reevaluation` flow."""

from pathlib import Path

from prefect import flow

from er_core.sweep.config import SweepConfig
from er_core.sweep.plan import DEFAULT_DATASETS, plan_sweep
from er_core.sweep.report import output_folder
from flows.sweep_grid import run_sweep


@flow(
    name="nightly-reevaluation", description="Repeat the default sweep on a schedule.", persist_result=False
)
def nightly_reevaluation(datasets: list[str] = DEFAULT_DATASETS, config: SweepConfig | None = None) -> Path:
    """Measure the default methods again, recomputing what changed data, code or libraries affect.

    Args:
        datasets: Built-in or public data sets, or folders under ERFLOW_DATA.
        config: Method settings, k, the query direction and named variants.
    """
    return run_sweep(plan_sweep(datasets, config=config), output_folder(None))
