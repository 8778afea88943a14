import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from er_core.data.dataset import load_dataset
from er_core.data.generator import generate
from er_core.errors import UserError
from er_core.matching import magellan_features as features
from er_core.matching.aligned import RecordPairs
from er_core.matching.magellan import MagellanMatcher
from er_core.matching.magellan_classifiers import CLASSIFIERS
from er_core.matching.registry import MATCHERS


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("magellan")
    generate(folder, 300, kind="products", tables=2, seed=2)
    return load_dataset(folder, "products")


def alignment(left, right, local):
    table = np.zeros((len(left) + 1, len(right) + 1))
    if not local:
        table[0], table[:, 0] = -np.arange(len(right) + 1), -np.arange(len(left) + 1)
    for i, j in np.ndindex(len(left), len(right)):
        best = max(table[i, j] + (left[i] == right[j]), table[i, j + 1] - 1, table[i + 1, j] - 1)
        table[i + 1, j + 1] = max(best, 0) if local else best
    return table.max() if local else table[-1, -1]


def test_alignments_are_those_of_the_full_table():
    rng = np.random.default_rng(0)
    for _ in range(200):
        left, right = ("".join(rng.choice(list("ab東 "), rng.integers(1, 12))) for _ in range(2))
        assert features.needleman_wunsch(left, right) == alignment(left, right, local=False)
        assert features.smith_waterman(left, right) == alignment(left, right, local=True)


@pytest.mark.parametrize(
    ("measure", "left", "right", "expected"),
    [
        (features.trigram_jaccard, "ab", "ac", 1 / 7),
        (features.word_jaccard, "a b b", "b c d", 1 / 4),
        (features.word_cosine, "a b b", "b c d", 6**-0.5),
        (features.monge_elkan, "martha x", "x marhta y", (0.9611 + 1) / 2),
        (features.absolute_norm, "8", "10.0", 0.8),
        (features.absolute_norm, "0", "0.0", 1),
    ],
)
def test_measures_on_worked_examples(measure, left, right, expected):
    assert measure(left, right) == pytest.approx(expected, abs=1e-4)


def test_a_columns_type_decides_its_features():
    cells = {
        "boolean": "True",
        "number": "1.5",
        "word": "nan",
        "short": "a b",
        "medium": "a " * 6,
        "long": "a " * 11,
    }
    table = pd.DataFrame([cells, dict.fromkeys(cells, " ")])
    pairs = RecordPairs(table, table.assign(long="a"))
    assert features.column_types(pairs) == list(cells)
    filled, empty = features.pair_features(pairs, list(cells))
    assert len(filled) == 1 + 4 + 6 + 8 + 5 + 2
    assert np.isfinite(filled).all()
    assert np.isnan(empty).all()


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("decision-tree", DecisionTreeClassifier(random_state=3)),
        ("random-forest", RandomForestClassifier(random_state=3)),
        ("naive-bayes", GaussianNB()),
        ("logistic-regression", LogisticRegression()),
        ("svm", SVC(gamma="auto")),
    ],
)
def test_the_arrays_predict_as_scikit_learn_does(name, oracle):
    rng = np.random.default_rng(0)
    seen, unseen = rng.normal(size=(200, 5)), rng.normal(size=(600, 5))
    labels = (seen[:, 0] ** 2 + seen[:, 1] + rng.normal(size=200) > 2).astype(int)
    found = CLASSIFIERS[name].probabilities(unseen, **CLASSIFIERS[name].fit(seen, labels, 3))
    oracle.fit(seen, labels)
    if name == "svm":
        seen, unseen = (oracle.decision_function(rows)[:, None] for rows in (seen, unseen))
        oracle = LogisticRegression().fit(seen, labels)
    np.testing.assert_allclose(
        found, oracle.predict_proba(unseen)[:, 1], atol=2e-3 if name == "svm" else 1e-9
    )


def test_keeps_the_classifier_that_validates_best_and_each_survives_saving(data, tmp_path):
    valid, quality = data.splits["valid"], {}
    for name in ["best", *CLASSIFIERS]:
        matcher = MagellanMatcher(name).fit(data.left, data.right, data.splits["train"], valid)
        scores = matcher.score(data.left, data.right, valid)
        quality[name] = f1_score(valid["label"], scores >= matcher.threshold)
        matcher.save(tmp_path / name)
        assert (MATCHERS.load(tmp_path / name).score(data.left, data.right, valid) == scores).all()
    assert quality["best"] == max(quality.values()) > min(quality.values())

    (tmp_path / "svm" / "classifier" / "support.npy").unlink()
    with pytest.raises(UserError, match="missing or damaged"):
        MATCHERS.load(tmp_path / "svm")


def test_without_validation_pairs_it_is_a_forest(data):
    matcher = MagellanMatcher().fit(data.left, data.right, data.splits["train"], data.splits["valid"][:0])
    assert (matcher.chosen, matcher.threshold) == ("random-forest", 0.5)


def test_an_unknown_classifier_is_refused():
    with pytest.raises(UserError, match="classifier must be one of"):
        MagellanMatcher("boosting")
