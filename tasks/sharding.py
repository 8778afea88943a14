"""Tasks that spread one job's index, retrieval and scoring over a cluster."""

from er_core.resolve import shards
from er_core.resolve.shards import Span, StoredIndex
from er_core.resolve.stages import StoredJob
from er_core.stages.store import Output
from tasks.stage import stage_task


@stage_task("Index rows {span[0]} to {span[1]}")
def index_shard(problem: StoredJob, span: Span) -> Output:
    """Build one shard of the index."""
    return shards.index(problem, span)


@stage_task("Find candidates for rows {span[0]} to {span[1]}")
def search_shards(problem: StoredJob, span: Span, index: StoredIndex) -> Output:
    """Retrieve some records' neighbours, from one shard after another."""
    return shards.search(problem, span, index)


@stage_task("Join the candidates")
def join_candidates(problem: StoredJob, parts: list[Output]) -> Output:
    """List each pair once."""
    return shards.join_candidates(problem, parts)


@stage_task("Score part {part} of {parts}")
def score_shard(problem: StoredJob, candidates: Output, model: Output, part: int, parts: int) -> Output:
    """Weigh some candidate pairs, each on its own."""
    return shards.score(problem, candidates, model, part, parts)


@stage_task("Join the scores")
def join_scores(problem: StoredJob, candidates: Output, model: Output, parts: list[Output]) -> Output:
    """Give each pair its probability among its rivals."""
    return shards.join_scores(problem, candidates, model, parts)
