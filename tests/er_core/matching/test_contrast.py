import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score, f1_score, precision_recall_curve

from er_core.data.dataset import load_dataset
from er_core.data.generator import generate
from er_core.errors import UserError
from er_core.matching.contrast import ContrastMatcher
from er_core.matching.threshold import best_threshold


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contrast") / "data"
    generate(folder, rows=3000, kind="products", tables=2, seed=5)
    return load_dataset(folder, "products")


@pytest.fixture(scope="module")
def matcher(data):
    return ContrastMatcher().fit(data.left, data.right, data.splits["train"], data.splits["valid"])


def test_scores_are_accurate_and_calibrated(data, matcher):
    test = data.splits["test"]
    scores = matcher.score(data.left, data.right, test)
    assert f1_score(test["label"], scores >= matcher.threshold) > 0.85
    for _, band in test.assign(score=scores).groupby(np.digitize(scores, [0.1, 0.5, 0.9])):
        spread = np.sqrt((band["score"] * (1 - band["score"])).sum())
        assert abs(band["label"].sum() - band["score"].sum()) < 3 * spread + 2


def test_competition_helps_and_is_reported_apart(data, matcher):
    test = data.splits["test"]
    alone, threshold = matcher.extra_scores(data.left, data.right, test)["without_competition"]
    plain = ContrastMatcher(competition=False).fit(
        data.left, data.right, data.splits["train"], data.splits["valid"]
    )
    assert list(plain.score(data.left, data.right, test)) == list(alone)
    assert plain.threshold == threshold
    competing = matcher.score(data.left, data.right, test)
    assert average_precision_score(test["label"], competing) > average_precision_score(test["label"], alone)


def test_a_score_does_not_depend_on_the_other_pairs_asked_about(data, matcher):
    test = data.splits["test"]
    assert matcher.score(data.left, data.right, test.iloc[::7]) == pytest.approx(
        matcher.score(data.left, data.right, test)[::7]
    )


def test_the_breakdown_adds_up_to_the_score_and_follows_the_columns(data, matcher):
    test = data.splits["test"]
    parts = matcher.explain(data.left, data.right, test)
    assert expit(parts.sum(axis=1)).to_numpy() == pytest.approx(
        matcher.score(data.left, data.right, test), abs=1e-4
    )
    models = (
        data.left.loc[test["left_id"], "model"].to_numpy(),
        data.right.loc[test["right_id"], "model"].to_numpy(),
    )
    both, same = (models[0] != "") & (models[1] != ""), models[0] == models[1]
    assert parts["model"][both & same].mean() > parts["model"][both & ~same].mean() + 0.5


def test_bad_input_is_named(data, matcher):
    test = data.splits["test"]
    with pytest.raises(UserError, match="'brand'"):
        matcher.score(data.left.drop(columns="brand"), data.right, test)
    with pytest.raises(UserError, match="'nobody'"):
        matcher.score(data.left, data.right, pd.DataFrame({"left_id": ["nobody"], "right_id": ["nothing"]}))
    with pytest.raises(UserError, match="both matches and non-matches"):
        ContrastMatcher().fit(data.left, data.right, test[test["label"] == 0], test.head(0))


@pytest.mark.parametrize("seed", range(5))
def test_the_threshold_gives_the_best_f1_of_the_curve(seed):
    generator = np.random.default_rng(seed)
    scores = generator.integers(1, 20, 500) / 20
    labels = (generator.random(500) < scores) * 1
    threshold, f1 = best_threshold(labels, scores)
    precision, recall, _ = precision_recall_curve(labels, scores)
    assert f1 == pytest.approx((2 * precision * recall / (precision + recall)).max())
    assert f1 == pytest.approx(f1_score(labels, scores >= threshold))
