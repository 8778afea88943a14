"""The order of the `resolve` flow's tasks, on one machine or sharded over a cluster."""

from er_core.resolve.stages import StoredJob
from er_core.stages.store import Output
from flows.machines import Machines
from tasks.resolving import cluster_records, find_candidates, learn_model, score_candidates


def model_and_entities(on: Machines, job: StoredJob) -> tuple[Output, Output]:
    if on.cluster:
        model, scores = _sharded(on, job)
    else:
        candidates = on.call(find_candidates, [job], alone=True)
        model = on.call(learn_model, [job, candidates], alone=True)
        scores = on.call(score_candidates, [job, candidates, model], alone=True)
    return model, on.call(cluster_records, [job, model, scores], alone=True)


def _sharded(on: Machines, job: StoredJob) -> tuple[Output, Output]:
    # These load the engine, which a run that reuses everything on one machine does without.
    from er_core.resolve.shards import StoredIndex, plan_shards
    from tasks.sharding import index_shard, join_candidates, join_scores, score_shard, search_shards

    spans = plan_shards(job, on.worker_count)
    shards = on.each(index_shard, [(job, span) for span in spans], alone=True)
    index = StoredIndex(dict(zip(spans, shards, strict=True)))
    neighbours = on.each(search_shards, [(job, span, index) for span in spans], alone=True)
    candidates = on.call(join_candidates, [job, neighbours], alone=True)
    model = on.call(learn_model, [job, candidates], alone=True)
    parts = [(job, candidates, model, part + 1, len(spans)) for part in range(len(spans))]
    return model, on.call(
        join_scores, [job, candidates, model, on.each(score_shard, parts, alone=True)], alone=True
    )
