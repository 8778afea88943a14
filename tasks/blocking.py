"""Tasks that run a blocker."""

from prefect import get_run_logger

from er_core.stages.store import Output
from er_core.sweep import blocking as stages
from er_core.sweep.cell import Cell
from er_core.sweep.training import hearing_progress
from tasks.stage import stage_task


@stage_task("Train {cell}")
def train_blocker(cell: Cell) -> Output:
    """Fit a blocker to the tables."""
    with hearing_progress(get_run_logger().info):
        return stages.train_blocker(cell)


@stage_task("Build index {cell}")
def build_index(cell: Cell, model: Output) -> Output:
    """Index the table that is searched."""
    return stages.build_index(cell, model)


@stage_task("Retrieve {cell}")
def retrieve(cell: Cell, model: Output, index: Output) -> Output:
    """Find each query's best k candidates."""
    return stages.retrieve(cell, model, index)
