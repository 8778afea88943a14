import numpy as np
import pandas as pd
import pytest

from er_core import ReadOptions, UserError, dedupe, link


def groups(result):
    return {frozenset(ids) for _, ids in result.clusters.groupby("entity_id")["id"]}


def test_ids_come_back_in_their_type_and_in_the_order_given(two_tables):
    left, right = two_tables
    right = right.assign(id=right["id"].map("{:04}".format)).rename(columns={"id": "key"})
    result = link(left, right, options=[ReadOptions(), ReadOptions(id_column="key")])

    assert list(result.matches) == ["left_id", "right_id", "score", "left_source", "right_source"]
    assert result.matches["left_id"].dtype == left["id"].dtype
    assert set(result.matches["right_id"]) <= set(right["key"])
    assert result.clusters["id"].tolist() == [*left["id"], *right["key"]]
    assert result.clusters["source"].tolist() == [1] * len(left) + [2] * len(right)
    entity = result.clusters.set_index(["source", "id"])["entity_id"]
    assert all(entity[1, a] == entity[2, b] for a, b in result.matches.to_numpy()[:, :2])
    assert result.summary.matches == len(result.matches) > 50


def test_the_files_are_the_same_in_any_row_order(people, tmp_path):
    dedupe(people).save(tmp_path / "a")
    dedupe(people.sample(frac=1, random_state=0)).save(tmp_path / "b")
    for name in ("matches.csv", "clusters.csv", "review.csv"):
        assert (tmp_path / "a" / name).read_text() == (tmp_path / "b" / name).read_text()


def test_several_named_sources_hold_every_record_once(people):
    parts = [people[start::3].assign(id=range(100)) for start in range(3)]
    result = dedupe(*parts, sources=["crm", "shop", "web"])
    assert result.clusters.groupby("source")["id"].agg(list).to_dict() == {
        source: list(range(100)) for source in ("crm", "shop", "web")
    }
    assert (result.matches["left_source"] != result.matches["right_source"]).any()


def test_an_ignored_column_is_no_evidence(people, entities):
    leaky = people.merge(entities, on="id")
    ignored, picked = dedupe(leaky, ignore="ENTITY"), dedupe(leaky, columns=people.columns[1:])
    assert ignored.matches.equals(dedupe(people).matches)
    assert ignored.matches.equals(picked.matches)
    assert ignored.summary.unused_columns == ["entity"]


def test_must_agree_and_the_threshold_reach_the_engine(people):
    people["branch"] = np.random.default_rng(0).choice(["north", "south"], len(people))
    loose, strict = dedupe(people), dedupe(people, must_agree="branch")
    assert people.groupby(loose.clusters["entity_id"])["branch"].nunique().max() == 2
    assert people.groupby(strict.clusters["entity_id"])["branch"].nunique().max() == 1
    assert dedupe(people, threshold=1 - 1e-9).summary.entities > loose.summary.entities


def test_a_saved_model_is_applied_without_learning_and_names_missing_columns(people, tmp_path, monkeypatch):
    first = dedupe(people)
    first.save(tmp_path)
    monkeypatch.setattr("er_core.engine.learn", None)
    recased = people[people.columns[::-1]].rename(columns=str.upper).assign(extra="x")
    assert groups(dedupe(recased, model=tmp_path / "model")) == groups(first)
    assert groups(dedupe(people[:100], people[100:], model=tmp_path)) == groups(first)
    with pytest.raises(UserError, match=f"lacks '{people.columns[1]}', '{people.columns[3]}'"):
        dedupe(people.drop(columns=people.columns[[1, 3]]), model=tmp_path / "model")


def test_a_column_that_only_one_of_a_models_tables_had_is_needed_in_one(people, tmp_path):
    tagged = people[150:].assign(tag="new")
    dedupe(people[:150], tagged).save(tmp_path)
    assert (
        "tag (only in source 3)"
        in dedupe(people[:50], people[50:150], tagged, model=tmp_path).summary.columns
    )
    with pytest.raises(UserError, match="no input has 'tag'"):
        dedupe(people, model=tmp_path)


def test_the_review_asks_doubtful_pairs_first_and_varies(people):
    review = dedupe(people.assign(source="x")).review
    assert list(review)[:3] == ["left_id", "right_id", "label"]
    assert 20 < len(review) <= 300
    margin = (review["score"] - 0.5).abs()
    assert margin.head(5).mean() < 0.25 < margin.tail(5).min()
    assert pd.concat([review["left_id"], review["right_id"]]).value_counts().max() <= 2
    assert set(review["left_source"]) == {1}
    name = people.columns[1]
    assert review[f"right_{name}"].tolist() == people.set_index("id")[name][review["right_id"]].tolist()


@pytest.mark.parametrize("names", [["Ann"], ["", ""], ["Ann Lee", "Bob Ray"]])
def test_a_table_with_nothing_to_match_still_gives_a_whole_result(names, tmp_path):
    table = pd.DataFrame({"name": names})
    result = dedupe(table)
    result.save(tmp_path)
    assert result.clusters["entity_id"].nunique() == len(names)
    assert (tmp_path / "matches.csv").read_text() == "left_id,right_id,score,left_source,right_source\n"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threshold": 50}, "below 1"),
        ({"threshold": float("nan")}, "below 1"),
        ({"relation": "1:1"}, "no relation '1:1'"),
        ({"sources": ["a", "a"]}, "name of its own"),
        ({"options": [ReadOptions()] * 3}, "once for each input"),
        ({"columns": "nmae"}, "--columns: there is no column 'nmae' among 'name'"),
        ({"ignore": ["name", "size"]}, "no column to compare"),
        ({"must_agree": "id"}, "--must-agree: there is no column 'id'"),
        ({"must_agree": "size"}, "only one table has 'size'"),
        ({"align": {"name": "title"}}, "title"),
        ({"model": "absent"}, "not a folder"),
        ({"model": ".", "ignore": "name"}, "fixes the columns"),
    ],
)
def test_a_bad_setting_is_refused_before_any_work(settings, message, monkeypatch):
    monkeypatch.setattr("er_core.resolve.steps.prepare", None)
    table = pd.DataFrame({"id": [1, 2], "name": ["Ann", "Bob"]})
    with pytest.raises(UserError, match=message):
        link(table.assign(size=[3, 4]), table, **settings)
