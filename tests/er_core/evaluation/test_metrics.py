from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import bootstrap
from sklearn import metrics as oracle

from er_core.evaluation.blocking import candidate_curve, entity_recall_curve, recall_curve
from er_core.evaluation.matching import f1_interval, matching_metrics
from er_core.evaluation.pairs import pair_metrics, undirected


def scored_pairs(seed, decimals=6):
    random = np.random.default_rng(seed)
    labels = (random.random(600) < 0.2).astype(int)
    return labels, (0.3 * labels + random.normal(0.35, 0.12, 600)).round(decimals)


@pytest.mark.parametrize("decimals", [0, 1, 6])
@pytest.mark.parametrize("seed", range(4))
def test_matching_metrics_equal_scikit_learns_with_and_without_ties(seed, decimals):
    labels, scores = scored_pairs(seed, decimals)
    precision, recall, _ = oracle.precision_recall_curve(labels, scores)
    expected = {
        "precision": oracle.precision_score(labels, scores >= 0.5),
        "recall": oracle.recall_score(labels, scores >= 0.5),
        "f1": oracle.f1_score(labels, scores >= 0.5),
        "prauc": oracle.average_precision_score(labels, scores),
        "recall_at_p95": recall[precision >= 0.95].max(),
    }
    ours = matching_metrics(labels, scores, 0.5)
    assert {name: ours[name] for name in expected} == pytest.approx(expected)


def test_the_f1_interval_agrees_with_resampling_the_pairs():
    labels, scores = scored_pairs(0)
    accepted = scores >= 0.5
    theirs = bootstrap(
        (labels, accepted), oracle.f1_score, paired=True, n_resamples=600, method="percentile", rng=0
    ).confidence_interval
    assert list(f1_interval(labels, accepted).values()) == pytest.approx(list(theirs), abs=0.012)


def test_a_split_with_no_match_scores_zero():
    assert set(matching_metrics(np.zeros(5, int), np.linspace(0, 0.4, 5), 0.5).values()) == {0}


def pairs(*rows):
    return pd.DataFrame(rows, columns=["left_id", "right_id", "rank"][: len(rows[0])])


def test_recall_counts_a_match_from_its_rank_on_and_once():
    candidates = pairs(("a", "x", 1), ("a", "y", 2), ("b", "x", 1), ("b", "z", 2), ("b", "y", 3))
    matches = pairs(("a", "x"), ("a", "x"), ("b", "y"), ("c", "z"), ("x", "b"))
    assert recall_curve(candidates, matches, 4).tolist() == [0.25, 0.25, 0.5, 0.5]
    assert candidate_curve(candidates, 2).tolist() == [2, 4]


def test_one_table_recall_equals_listing_every_pair():
    random = np.random.default_rng(0)
    entity_of = pd.Series(random.integers(8, size=30).astype(str), index=[f"r{n}" for n in range(30)])
    rows = [
        (id_, other, rank)
        for id_ in entity_of.index
        for rank, other in enumerate(random.permutation(entity_of.index.drop(id_))[:6], start=1)
    ]
    truth = {
        frozenset(pair) for pair in combinations(entity_of.index, 2) if entity_of[list(pair)].nunique() == 1
    }
    found = [{frozenset(row[:2]) for row in rows if row[2] <= k} for k in range(1, 7)]
    candidates = undirected(pairs(*rows))
    assert entity_recall_curve(candidates, entity_of, 6).tolist() == [
        len(at & truth) / len(truth) for at in found
    ]
    assert candidate_curve(candidates, 6).tolist() == [len(at) for at in found]


def test_pair_metrics_count_a_match_that_was_never_proposed():
    result = pair_metrics(pairs(("a", "x"), ("b", "x")), pairs(("a", "x"), ("b", "y"), ("c", "z")))
    assert result == pytest.approx({"precision": 1 / 2, "recall": 1 / 3, "f1": 0.4})
