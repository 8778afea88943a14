"""Tasks that run a matcher."""

from prefect import get_run_logger

from er_core.stages.store import Output
from er_core.sweep import matching as stages
from er_core.sweep.cell import Cell
from er_core.sweep.training import hearing_progress
from tasks.stage import stage_task


@stage_task("Train {cell}")
def train_matcher(cell: Cell) -> Output:
    """Fit a matcher to the training and validation pairs."""
    with hearing_progress(get_run_logger().info):
        return stages.train_matcher(cell)


@stage_task("Match test pairs {cell}")
def match_test_pairs(cell: Cell, model: Output) -> Output:
    """Score the test split."""
    return stages.match_test_pairs(cell, model)


@stage_task("Match candidates {blocker.method.label} + {cell}")
def match_candidates(cell: Cell, model: Output, blocker: Cell, candidates: Output) -> Output:
    """Score a blocker's candidates over the whole tables."""
    return stages.match_candidates(cell, model, blocker, candidates)
