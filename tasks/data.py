"""Tasks that fetch and validate a data set."""

from er_core.stages.store import Output, StageStore
from er_core.study import categories
from er_core.sweep import ingest as stages
from er_core.sweep import label_free
from er_core.sweep.cell import Cell
from er_core.sweep.snapshot import Snapshot
from tasks.stage import stage_task


@stage_task("Ingest {name}")
def ingest(name: str) -> stages.Source:
    """Find, download or generate a data set."""
    return stages.ingest(name)


@stage_task("Validate {source.name}")
def validate(store: StageStore, source: stages.Source) -> Output:
    """Check ids, columns and labels with Great Expectations."""
    return stages.validate(store, source)


@stage_task("Sample training clusters of {data.name}")
def sample_training_set(store: StageStore, data: Snapshot, clusters: int) -> Output:
    """Draw a category's training clusters, with every pair inside one as a match."""
    return categories.sample_training_set(store, data, clusters)


@stage_task("Cap the clusters of {data.name}")
def cap_clusters(store: StageStore, data: Snapshot, training: Snapshot | None) -> Output:
    """Cut the largest clusters down, and mark the records that are in the training set."""
    return categories.cap_clusters(store, data, training)


@stage_task("Line up columns {cell}")
def line_up(cell: Cell) -> Output:
    """Set a data set's tables up as link or dedupe would."""
    return label_free.line_up(cell)
