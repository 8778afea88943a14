import math
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from er_core.blocking.sparkly import SparklyBlocker
from er_core.blocking.sparkly_race import FIRST_ROUND, race, score_areas
from er_core.errors import UserError


def codes(rng, rows, length=8):
    return ["".join(rng.choice(list("abcdefghijkl"), length)) for _ in range(rows)]


def shops(rows=120):
    """Only 3-grams of the code find a partner: no whole word does, and the other columns are noise."""
    rng = np.random.default_rng(0)
    code = pd.Series(codes(rng, rows, 12))

    def table(code):
        noise = {name: rng.choice(["red ink", "blue-ish ink ink", "", "Ox"], rows) for name in "uvwxy"}
        return pd.DataFrame({"code": code, **noise}).rename(index=str)

    return table(code + "x"), table(code + "-zz")


def terms(cells, analyzer):
    text = " ".join(cells).lower()
    if analyzer == "words":
        return re.findall(r"\w+", text)
    return [text[at : at + 3] for at in range(len(text) - 2) if text[at : at + 3].isalnum()]


def lucene_scores(query, corpus, clause):
    records = [Counter(terms(row, clause.analyzer)) for row in corpus[clause.corpus_columns].to_numpy()]
    lengths = np.array([record.total() for record in records])
    filled, scores = (lengths > 0).sum(), np.zeros(len(corpus))
    for term in terms(query[clause.query_columns], clause.analyzer):
        counts = np.array([record[term] for record in records])
        idf = math.log(1 + (filled - (counts > 0).sum() + 0.5) / ((counts > 0).sum() + 0.5))
        scores += idf * counts / (counts + 1.2 * (0.25 + 0.75 * lengths / (lengths.sum() / filled)))
    return scores


@pytest.mark.parametrize("columns", [["code", *"uvwxy"], [*"uvw"]])
def test_scores_are_sums_of_plain_bm25(columns):
    left, right = (table[columns] for table in shops())
    blocker = SparklyBlocker(shard_size=50)
    found = blocker.block(left, right, 4).set_index("left_id")
    for name, query in left[:15].iterrows():
        expected = sum(lucene_scores(query, right, clause) for clause in blocker.clauses)
        hits = found.loc[name]
        np.testing.assert_allclose(hits["score"], expected[hits["right_id"].astype(int)], atol=1e-4)
        np.testing.assert_allclose(hits["score"], np.sort(expected)[::-1][:4], atol=1e-4)


def test_finds_the_telling_field_and_analyzer():
    blocker = SparklyBlocker()
    found = blocker.block(*shops(), 1)
    assert any("code" in columns and analyzer == "3-grams" for columns, _, analyzer in blocker.clauses)
    assert (found["left_id"] == found["right_id"]).all()


def test_a_long_column_is_left_out_unless_it_is_the_only_one():
    essays = [" ".join(codes(np.random.default_rng(row), 51)) for row in range(120)]
    left, right = (table[["u"]].assign(essay=essays) for table in shops())
    assert {tuple(clause.corpus_columns) for clause in SparklyBlocker().fit(left, right).clauses} == {("u",)}
    found = SparklyBlocker().block(left[["essay"]], right[["essay"]], 1)
    assert (found["left_id"] == found["right_id"]).all()


def test_tables_with_other_columns_are_searched_as_a_whole():
    blocker = SparklyBlocker().fit(*shops())
    left, right = (
        table[["code"]].set_axis([name], axis=1) for table, name in zip(shops(), "ab", strict=True)
    )
    found = blocker.retrieve(blocker.build_index(right), left, 1)
    assert (found["left_id"] == found["right_id"]).all()


def test_areas_are_trapezoids_over_the_hits():
    scores = np.array([[4, 2, 1, 0], [3, 3, 3, 3], [5, 0, 0, -np.inf], [0, 0, 0, 0]])
    assert score_areas(scores) == pytest.approx([np.trapezoid([1, 0.5, 0.25]) / 3, 3 / 4, 1, 1])


def test_a_race_drops_clear_losers_early_and_runs_close_ones_to_the_end():
    noise = np.random.default_rng(0).random(2000)
    areas = {"poor": noise + 0.5, "best": noise, "twin": noise, "close": noise + np.resize([0.1, -0.1], 2000)}
    areas["close"][-1] += 1
    seen = Counter()

    def areas_of(name, rows):
        seen[name] += len(areas[name][rows])
        return areas[name][rows]

    assert race(list(areas), areas_of, 2000, 1) == ["best"]
    assert seen == {"poor": FIRST_ROUND, "best": 2000, "twin": 2000, "close": 2000}


@pytest.mark.parametrize("setting", ["k1", "b", "depth", "shortlist", "max_clauses", "sample_size"])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(UserError, match=setting):
        SparklyBlocker.configured({setting: -1})
