"""Tasks that fetch and validate a data set."""

from er_core.stages.store import Output, StageStore
from er_core.sweep import ingest as stages
from er_core.sweep import label_free
from er_core.sweep.cell import Cell
from tasks.stage import stage_task


@stage_task("Ingest {name}")
def ingest(name: str) -> stages.Source:
    """Find, download or generate a data set."""
    return stages.ingest(name)


@stage_task("Validate {source.name}")
def validate(store: StageStore, source: stages.Source) -> Output:
    """Check ids, columns and labels with Great Expectations."""
    return stages.validate(store, source)


@stage_task("Line up columns {cell}")
def line_up(cell: Cell) -> Output:
    """Set a data set's tables up as link or dedupe would."""
    return label_free.line_up(cell)
