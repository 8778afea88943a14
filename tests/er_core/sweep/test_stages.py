"""The stage functions, called without Prefect and checked against the data set's own files."""

import pandas as pd
import pytest
from sklearn.metrics import f1_score

from er_core.data.generator import generate
from er_core.storage import read_json
from er_core.sweep import blocking, evaluate, matching
from er_core.sweep.cell import cells
from er_core.sweep.config import SweepConfig
from er_core.sweep.ingest import ingest, validate
from er_core.sweep.plan import plan_sweep
from er_core.sweep.snapshot import Snapshot

pytestmark = pytest.mark.usefixtures("toy_methods")


def first_cells(name="shop", **config):
    plan = plan_sweep([name], ["overlap"], ["jaccard"], config=SweepConfig(**config))
    data = Snapshot(name, validate(plan.store, ingest(name)))
    return [cells(plan.store, data, methods, 1)[0] for methods in (plan.blockers, plan.matchers)]


def candidates_of(cell):
    model = blocking.train_blocker(cell)
    return blocking.retrieve(cell, model, blocking.build_index(cell, model))


def metrics_of(output):
    return read_json(output.folder / "metrics.json")


def pair_set(folder, *names, label=None):
    rows = pd.concat(pd.read_csv(folder / f"{name}.csv", dtype=str) for name in names)
    rows = rows if label is None else rows[rows["label"] == label]
    return set(zip(rows["ltable_id"], rows["rtable_id"], strict=True))


def best(candidates, k):
    rows = pd.read_parquet(candidates.folder / "candidates.parquet").query("rank <= @k")
    return set(zip(rows["left_id"], rows["right_id"], strict=True))


def scores_by_hand(toy_methods, cell, pairs):
    ours, theirs = (toy_methods.words(cell.data.read(side)) for side in ("left", "right"))
    return {pair: toy_methods.jaccard(ours[pair[0]], theirs[pair[1]]) for pair in pairs}


@pytest.mark.parametrize("supervised", [False, True])
@pytest.mark.parametrize("query", ["A", "B"])
def test_a_blocker_is_scored_on_the_matches_that_it_was_not_shown(shop, toy_methods, query, supervised):
    cell, _ = first_cells(k=3, query=query, methods={"overlap": {"supervised": supervised}})
    candidates = candidates_of(cell)
    metrics = metrics_of(evaluate.evaluate_blocking(cell, candidates))

    [(_, given)] = toy_methods.FITS
    shown = pair_set(shop, "train", label="1") if supervised else set()
    facing = {pair if query == "A" else pair[::-1] for pair in shown}
    sent = given["matches"]
    assert (set() if sent is None else set(zip(sent["left_id"], sent["right_id"], strict=True))) == facing
    labelled, full = pair_set(shop, "train", "valid", "test", label="1"), pair_set(shop, "matches")
    for metric, truth in [("recall", labelled - shown), ("recall_full", full - shown)]:
        assert metrics[metric] == [len(best(candidates, k) & truth) / len(truth) for k in (1, 2, 3)]
        assert metrics[metric][-1] > 0.5
    assert metrics["candidates"][0] == len(pd.read_csv(shop / f"table{query}.csv"))


def test_one_table_is_searched_against_itself_and_scored_on_its_entities(own_workspace):
    generate(own_workspace / "data" / "people", 150)
    cell, _ = first_cells("people")
    candidates = candidates_of(cell)
    metrics = metrics_of(evaluate.evaluate_blocking(cell, candidates))
    assert all(left != right for left, right in best(candidates, 20))
    assert set(metrics) == {"recall_full", "candidates"}
    assert 0.5 < metrics["recall_full"][-1] <= 1


def test_a_matcher_learns_without_the_test_split_and_is_scored_on_it(shop, toy_methods):
    _, cell = first_cells()
    metrics = metrics_of(
        evaluate.evaluate_matching(cell, matching.match_test_pairs(cell, matching.train_matcher(cell)))
    )

    [(_, given)] = toy_methods.FITS
    assert [len(given[split]) for split in ("train", "valid")] == [
        len(pair_set(shop, s)) for s in ("train", "valid")
    ]
    scores, matches = (
        scores_by_hand(toy_methods, cell, pair_set(shop, "test")),
        pair_set(shop, "test", label="1"),
    )
    for metric, cut in [("f1", 0.4), ("f1_when_strict", 0.7)]:
        expected = f1_score([pair in matches for pair in scores], [score >= cut for score in scores.values()])
        assert metrics[metric] == pytest.approx(expected)


def test_end_to_end_leaves_the_learned_pairs_out_of_prediction_and_truth(shop, toy_methods):
    blocker, cell = first_cells(end_to_end_k=8)
    candidates = candidates_of(blocker)
    decisions = matching.match_candidates(cell, matching.train_matcher(cell), blocker, candidates)
    metrics = metrics_of(evaluate.evaluate_end_to_end(cell, decisions))

    learned = pair_set(shop, "train", "valid")
    scores = scores_by_hand(toy_methods, cell, best(candidates, 8) - learned)
    predicted, truth = {pair for pair in scores if scores[pair] >= 0.4}, pair_set(shop, "matches") - learned
    assert metrics["candidates"] == len(scores)
    assert metrics["f1"] == pytest.approx(2 * len(predicted & truth) / (len(predicted) + len(truth)))
    assert metrics["f1"] > 0


def test_a_change_recomputes_only_the_stages_that_read_it(shop):
    def computed(**config):
        blocker, cell = first_cells(**config)
        model = matching.train_matcher(cell)
        outputs = {
            "validate": cell.data.output,
            "train blocker": blocking.train_blocker(blocker),
            "retrieve": candidates_of(blocker),
            "train matcher": model,
            "match": matching.match_test_pairs(cell, model),
        }
        return {stage for stage, output in outputs.items() if not output.reused}

    assert len(computed()) == 5
    (shop / "tableA.csv").touch()
    assert computed() == set()
    assert computed(k=4) == {"retrieve"}
    assert computed(methods={"jaccard": {"cut": 0.5}}) == {"train matcher", "match"}

    pd.read_csv(shop / "test.csv", dtype=str)[1:].to_csv(shop / "test.csv", index=False)
    assert computed() == {"validate", "match"}

    weights = shop.parent.parent / "weights.bin"
    for content in (b"one", b"two"):
        weights.write_bytes(content)
        assert computed(methods={"jaccard": {"checkpoint": str(weights)}}) == {"train matcher", "match"}
