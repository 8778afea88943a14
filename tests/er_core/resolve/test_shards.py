"""Sharded stages against the single ones, where shards and parts outnumber rows and pairs."""

import pandas as pd
import pytest

from er_core.digest import digest_folder
from er_core.resolve import shards, stages
from er_core.resolve.request import Request, options_for_each
from er_core.stages.store import StageStore

ANN, LEA, ZOE = "Ann Lee, Oslo", "Ann Lea, Oslo", "Zoe Ray, Lima"
CASES = {
    "one record": [[ANN]],
    "blank records": [["", "", "-"]],
    "copies": [[ANN] * 3],
    "a few": [[ANN, LEA, ZOE, ""]],
    "no candidates": [["aaa", "bbb"], ["xxx"]],
    "one against a few": [[LEA], [ANN, ZOE, ""]],
}


@pytest.mark.parametrize("names", CASES.values(), ids=CASES)
def test_a_shard_for_each_row_gives_the_same_bytes(names, tmp_path):
    tables = [pd.DataFrame({"id": range(len(column)), "name": column}) for column in names]
    store, request = StageStore(tmp_path), Request(tables, len(tables) == 2, options_for_each(len(tables)))
    problem = stages.StoredProblem("tiny", store, stages.read(store, request))
    job = problem.prepared(stages.prepare(problem))
    candidates = stages.retrieve(job)
    model = stages.learn(job, candidates)

    spans = shards.plan_shards(job, workers=16)
    assert {stop - first for first, stop in spans} == {1}
    index = shards.StoredIndex({span: shards.index(job, span) for span in spans})
    joined = shards.join_candidates(job, [shards.search(job, span, index) for span in spans])
    parts = [shards.score(job, joined, model, part, 5) for part in range(1, 6)]
    scores = shards.join_scores(job, joined, model, parts)

    assert digest_folder(joined.folder) == digest_folder(candidates.folder)
    assert digest_folder(scores.folder) == digest_folder(stages.score(job, candidates, model).folder)
