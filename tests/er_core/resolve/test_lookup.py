"""Single records against a result. The oracle is the same model applied to the tables with them added."""

import pandas as pd
import pytest

import er_core
from er_core.data.generator import generate


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    generate(folder / "data", rows=1500, seed=21)
    records = read(folder / "data" / "records.csv")
    known, new = records.iloc[100:], records.iloc[:100]
    er_core.dedupe(known).save(folder / "result")
    return known, new, folder / "result"


def test_records_of_very_many_words_are_scored_like_any_other(people, monkeypatch):
    known, _, out = people
    record, usual = known.iloc[0], er_core.Lookup(out)
    expected = usual.match(record)
    monkeypatch.setattr("er_core.blocking.tfidf._WORDS_KEPT", 0)
    assert len(expected)
    pd.testing.assert_frame_equal(usual.match(record), expected)


def test_a_new_record_scores_as_in_a_whole_run(people):
    known, new, out = people
    lookup = er_core.Lookup(out)
    whole = er_core.dedupe(pd.concat([known, new]), model=out).matches
    expected = {frozenset(pair): score for *pair, score in whole[["left_id", "right_id", "score"]].to_numpy()}
    has_match = {a for pair in expected if len(pair & set(new["id"])) == 1 for a in pair}
    entity = read(out / "clusters.csv").set_index("id")["entity_id"]
    agree = close = 0
    for _, record in new.iterrows():
        found = lookup.match(record)
        agree += (record["id"] in has_match) == (len(found) > 0)
        assert found["entity_id"].is_unique
        assert found["entity_id"].astype(str).tolist() == entity[found["id"]].tolist()
        for best in found.head(1).itertuples():
            close += abs(best.score - expected.get(frozenset((best.id, record["id"])), 0)) < 0.02
    assert agree >= 97
    assert close >= 0.9 * len(has_match & set(new["id"])) > 30


@pytest.mark.parametrize("source", [1, 2])
def test_a_link_is_looked_up_from_either_side(tmp_path, source):
    generate(tmp_path / "data", rows=1000, kind="products", tables=2, seed=22)
    tables = [read(tmp_path / "data" / f"table{name}.csv") for name in "AB"]
    result = er_core.link(*tables)
    own, other = ("left_id", "right_id") if source == 1 else ("right_id", "left_id")
    sure = result.matches.nlargest(60, "score").drop_duplicates(own).set_index(own)[other]
    lookup, records = er_core.Lookup(result, source), tables[source - 1].set_index("id")
    found = pd.concat([lookup.match(records.loc[name]).head(1) for name in sure.index])
    assert set(found["source"]) == {3 - source}
    assert len(set(found["id"]) & set(sure)) >= 0.95 * len(sure)


def test_strangers_empty_records_and_missing_columns(people):
    known, _, out = people
    lookup, empty = er_core.Lookup(out), dict.fromkeys(known.columns)
    assert lookup.match(empty).empty
    assert lookup.match(empty | {"first_name": "東京", "last_name": known["last_name"].iloc[0]}).empty
    with pytest.raises(er_core.UserError, match="'last_name'"):
        lookup.match({"first_name": "Ada"})


def test_rules_letter_case_and_date_order_carry_over():
    rows = [
        ("Maria Okafor", "12 Elm Street", "03/02/1984", "A+"),
        ("Maria Okafr", "12 Elm St", "03/02/1984", ""),
        ("Tom Brandt", "7 Mill Lane", "11/30/1971", "B"),
        ("Wei Zhang", "90 Harbour Road", "06/17/1990", "O"),
    ]
    table = pd.DataFrame(rows, columns=["name", "street", "born", "blood"]).assign(id=list("abcd"))
    lookup = er_core.Lookup(er_core.dedupe(table, must_agree=["blood", "born"]))
    maria = {"NAME": "MARIA OKAFOR", "street": "12 Elm Street", "born": "03/02/1984", "blood": "a+"}
    assert lookup.match(maria)["id"].tolist() in (["a"], ["b"])
    assert lookup.match(maria | {"born": pd.Timestamp("1984-03-02")})["id"].tolist() in (["a"], ["b"])
    assert lookup.match(maria | {"blood": "A-"}).empty
