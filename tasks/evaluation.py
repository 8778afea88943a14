"""Tasks that measure results."""

from er_core.resolve.stages import StoredProblem
from er_core.stages.store import Output
from er_core.sweep import evaluate as stages
from er_core.sweep import label_free
from er_core.sweep.cell import Cell
from tasks.stage import stage_task


@stage_task("Evaluate {cell}")
def evaluate_blocking(cell: Cell, candidates: Output) -> Output:
    """Recall and the number of candidates at each k."""
    return stages.evaluate_blocking(cell, candidates)


@stage_task("Evaluate {cell}")
def evaluate_matching(cell: Cell, scores: Output) -> Output:
    """Precision, recall, F1 and PRAUC on the test split."""
    return stages.evaluate_matching(cell, scores)


@stage_task("Evaluate {blocker.method.label} + {cell}")
def evaluate_end_to_end(cell: Cell, blocker: Cell, decisions: Output) -> Output:
    """F1 against the full truth."""
    return stages.evaluate_end_to_end(cell, decisions)


@stage_task("Evaluate {cell}")
def evaluate_label_free(cell: Cell, problem: StoredProblem, entities: Output) -> Output:
    """Pairwise and B-cubed F1 against the full truth."""
    return label_free.evaluate_label_free(cell, problem, entities)
