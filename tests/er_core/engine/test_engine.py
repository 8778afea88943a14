"""The label-free engine through `er_core.link` and `er_core.dedupe`, on generated and hand-made tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.cluster import pair_confusion_matrix

import er_core
from er_core.data.generator import generate
from er_core.engine.decision import agreement_form
from er_core.errors import UserError


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people") / "data"
    generate(folder, rows=2500, seed=11)
    return read(folder / "records.csv"), read(folder / "entities.csv").set_index("id")["entity"]


@pytest.fixture(scope="module", params=["people", "products"])
def two_tables(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param) / "data"
    generate(folder, rows=1600, kind=request.param, tables=2, seed=12)
    truth = read(folder / "matches.csv")
    return read(folder / "tableA.csv"), read(folder / "tableB.csv"), set(map(tuple, truth.to_numpy()))


def entities(result):
    return result.clusters.set_index("id")["entity_id"]


def partition(result):
    clusters = result.clusters
    return {
        frozenset(zip(part["source"], part["id"], strict=True)) for _, part in clusters.groupby("entity_id")
    }


def links(result):
    return set(zip(result.matches["left_id"], result.matches["right_id"], strict=True))


def cluster_f1(result, truth):
    (_, wrong), (missed, right) = pair_confusion_matrix(truth, entities(result)[truth.index])
    return 2 * right / (2 * right + wrong + missed)


def link_f1(result, truth):
    return 2 * len(links(result) & truth) / (len(links(result)) + len(truth))


def with_ids(rows, columns):
    return pd.DataFrame(rows, columns=columns).assign(id=[f"r{number}" for number in range(len(rows))])


def test_people_are_deduplicated(people):
    records, truth = people
    assert cluster_f1(er_core.dedupe(records), truth) > 0.85


def test_tables_are_linked(two_tables):
    left, right, truth = two_tables
    assert link_f1(er_core.link(left, right), truth) > 0.8


def test_one_record_per_person_stays_apart_despite_households(people):
    records, truth = people
    single = records[~truth[records["id"]].duplicated().to_numpy()]
    assert entities(er_core.dedupe(single)).duplicated(keep=False).mean() < 0.02


def test_tables_with_nobody_in_common_are_hardly_linked(people):
    records, truth = people
    single = records[~truth[records["id"]].duplicated().to_numpy()]
    assert len(links(er_core.link(single.iloc[::2], single.iloc[1::2]))) < 0.02 * len(single) / 2


def test_many_to_one_is_inferred(people):
    records, truth = people
    first = ~truth[records["id"]].duplicated().to_numpy()
    left, right = records[~first], records[first]
    partner = dict(zip(truth[right["id"]], right["id"], strict=True))
    result = er_core.link(left, right)
    assert result.model.relation == "many-to-one"
    assert link_f1(result, {(name, partner[truth[name]]) for name in left["id"]}) > 0.9


def test_a_stated_one_to_one_link_holds_even_for_copies_and_a_low_threshold(two_tables):
    left, right, _ = two_tables
    left = pd.concat([left, left.head(50).assign(id=lambda table: table["id"] + "-copy")])
    matches = er_core.link(left, right, relation="one-to-one", threshold=0.05).matches
    assert len(matches) > 100
    assert matches["left_id"].is_unique
    assert matches["right_id"].is_unique


def test_row_order_column_order_ids_and_letter_case_change_nothing(people):
    records, _ = people
    expected = partition(er_core.dedupe(records))
    shuffled = records.sample(frac=1, random_state=1)[records.columns[::-1]]
    loud = shuffled.apply(lambda column: column if column.name == "id" else column.str.upper())
    result = er_core.dedupe(loud.assign(id=loud["id"].str[::-1]))
    assert {
        frozenset((source, name[::-1]) for source, name in part) for part in partition(result)
    } == expected


def test_a_link_does_not_depend_on_row_order(two_tables):
    left, right, _ = two_tables
    shuffled = er_core.link(left.sample(frac=1, random_state=2), right.sample(frac=1, random_state=3))
    pd.testing.assert_frame_equal(shuffled.matches, er_core.link(left, right).matches)


def test_a_shared_placeholder_makes_no_giant_cluster(people):
    records, truth = people
    chosen = np.random.default_rng(0).random(len(records)) < 0.6
    spoiled = records.copy()
    spoiled.loc[chosen, ["phone", "email"]] = "000-000-0000", "nobody@example.com"
    only_placeholder = pd.DataFrame({"id": [f"p{n}" for n in range(2000)], "email": "nobody@example.com"})
    result = er_core.dedupe(pd.concat([spoiled, only_placeholder]))
    assert entities(result).value_counts().max() < 3 * truth.value_counts().max()
    assert cluster_f1(result, truth) > 0.85


def test_a_household_is_not_one_person(people):
    records, _ = people
    home = {"last_name": "Okonkwo", "address": "18 Larch Walk", "city": "Milton", "postcode": "89920"}
    family = pd.DataFrame({"id": ["x", "y"], "first_name": ["Ivan", "Matt"]})
    family = family.assign(date_of_birth=["1967-01-27", "1950-11-12"], **home)
    entity = entities(er_core.dedupe(pd.concat([records, family])))
    assert entity["x"] != entity["y"]


def test_identical_rows_are_one_entity_and_empty_ones_are_not(people):
    records, _ = people
    full = records[(records != "").all(axis=1)].head(1)
    copies = pd.concat([full] * 3000).assign(id=[f"c{n}" for n in range(3000)])
    empty = pd.DataFrame({"id": [f"e{n}" for n in range(50)]})
    result = er_core.dedupe(pd.concat([records, copies, empty]))
    entity = entities(result)
    assert entity[[*copies["id"], *full["id"]]].nunique() == 1
    assert (entity.value_counts()[entity[empty["id"]]] == 1).all()
    assert len(result.matches) < 10_000


def test_a_column_of_row_numbers_does_no_harm(people):
    records, truth = people
    order = np.random.default_rng(1).permutation(len(records))
    numbered = records.assign(account=[f"ACC-{number:06}" for number in order])
    assert cluster_f1(er_core.dedupe(numbered), truth) > cluster_f1(er_core.dedupe(records), truth) - 0.03


def test_labels_bind_and_improve_the_rest(people):
    """To this user, one person at two branches is two customers. Only labels can say so."""
    records, person = people
    records = records.assign(branch=np.random.default_rng(3).choice(["north", "south"], len(records)))
    truth = person[records["id"]] + records["branch"].to_numpy()
    before = er_core.dedupe(records)
    asked = before.review[["left_id", "right_id"]].head(200)
    labels = asked.assign(
        label=(truth[asked["left_id"]].to_numpy() == truth[asked["right_id"]].to_numpy()) * 1
    )
    after = er_core.dedupe(records, labels=labels)
    entity = entities(after)
    together = entity[labels["left_id"]].to_numpy() == entity[labels["right_id"]].to_numpy()
    assert (together == labels["label"]).all()
    unasked = truth.drop([*labels["left_id"], *labels["right_id"]])
    assert cluster_f1(after, unasked) > cluster_f1(before, unasked) + 0.05


def test_contradictory_labels_are_refused(people):
    records, _ = people
    a, b, c = records["id"].head(3)
    labels = pd.DataFrame({"left_id": [a, b, a], "right_id": [b, c, c], "label": [1, 1, 0]})
    with pytest.raises(UserError, match="contradicts"):
        er_core.dedupe(records, labels=labels)


def test_must_agree_holds_across_a_whole_entity(people):
    records, _ = people
    groups = np.random.default_rng(2).choice(["A+", "A-", ""], len(records))
    table = records.assign(blood=groups)
    entity = entities(er_core.dedupe(table, must_agree="blood"))[table["id"]].to_numpy()
    assert table[groups != ""].groupby(entity[groups != ""])["blood"].nunique().max() == 1
    assert len(set(entity)) < 0.9 * len(table)


def test_must_agree_survives_what_an_export_does_to_a_value():
    cells = pd.Series(["02139", "2139", "2139.0", "2139.05", "000", "0A1", "NULL", "NA"])
    assert agreement_form(cells).tolist() == ["2139", "2139", "2139", "2139.05", "0", "0a1", "", "na"]


def test_a_higher_threshold_merges_less(people):
    records, _ = people
    strict = er_core.dedupe(records, threshold=0.99)
    assert strict.matches["score"].min() >= 0.99
    assert entities(strict).nunique() > entities(er_core.dedupe(records)).nunique()


def test_a_saved_model_gives_the_same_result(two_tables, tmp_path):
    left, right, _ = two_tables
    result = er_core.link(left, right)
    result.save(tmp_path / "result")
    assert partition(er_core.link(left, right, model=tmp_path / "result" / "model")) == partition(result)


def test_a_handful_of_people():
    rows = [
        ("Maria Okafor", "12 Elm Street", "Leeds", "1984-03-02"),
        ("Maria Okafr", "12 Elm St", "Leeds", "1984-03-02"),
        ("Tom Brandt", "7 Mill Lane", "York", "1971-11-30"),
        ("Thomas Brandt", "7 Mill Lane", "York", "1971-11-30"),
        ("Wei Zhang", "90 Harbour Road", "Hull", "1990-06-17"),
        ("Ingrid Olsen", "3 Castle Hill", "Leeds", "1962-01-25"),
    ]
    entity = entities(er_core.dedupe(with_ids(rows, ["name", "street", "town", "born"])))
    assert list(pd.factorize(entity)[0]) == [0, 0, 1, 1, 2, 3]


def test_a_short_list_of_titles_is_deduplicated():
    titles = [
        "Makita DHP482Z cordless combi drill 18V", "Cordless drill Makita DHP-482Z (18 V)",
        "Philips HD9252 Airfryer, black", "Airfryer HD9252 by Philips",
        "Garmin Forerunner 255 running watch", "Brother HL-L2350DW laser printer", "Philips Hue starter kit",
    ]  # fmt: skip
    assert list(pd.factorize(entities(er_core.dedupe(with_ids(titles, ["title"]))))[0]) == [
        0,
        0,
        1,
        1,
        2,
        3,
        4,
    ]


def test_a_handful_of_products():
    left = with_ids(
        ["Sony PS-LX350H turntable", "Bose AM53BK speaker system", "Canon cyan ink tank"], ["name"]
    )
    right = with_ids(["Bose speakers AM-53BK", "Makita cordless drill", "Turntable Sony PSLX350H"], ["title"])
    assert links(er_core.link(left, right)) == {("r0", "r2"), ("r1", "r0")}


@pytest.mark.parametrize(
    "cells", [["only one"], ["", ""], ["same", "same"], ["alpha", "omega"], ["東京", "", "東京"]]
)
def test_degenerate_tables_keep_every_record(cells):
    table = with_ids(cells, ["text"])
    assert entities(er_core.dedupe(table)).nunique() == len(set(cells) - {""}) + cells.count("")
    linked = er_core.link(table, table)
    assert len(linked.clusters) == 2 * len(cells)
    assert {left for left, _ in links(linked)} == set(table["id"][table["text"] != ""])


@pytest.mark.parametrize("link", [False, True])
def test_the_economies_of_a_large_table_change_no_result(two_tables, link, monkeypatch):
    def run():
        return (er_core.link if link else er_core.dedupe)(*two_tables[:2])

    usual = run()
    for setting, value in {
        "blocking.tfidf._WORDS_KEPT": 0,
        "blocking.tfidf._ROWS_AT_ONCE": 50,
        "blocking.cosine_index.SHARD_SIZE": 333,
        "engine.decision._UNLIKELY_PAIRS_KEPT": 100,
        "engine.job._CELLS_AT_ONCE": 1000,
        "matching.records._QUERIES_IN_MEMORY": 450,
        "text.terms._ROWS_AT_ONCE": 170,
        "text.words._CELLS_AT_ONCE": 700,
    }.items():
        monkeypatch.setattr(f"er_core.{setting}", value)
    frugal = run()
    pd.testing.assert_frame_equal(frugal.clusters, usual.clusters)
    pd.testing.assert_frame_equal(frugal.matches, usual.matches)
    assert frugal.outcome.unlisted > usual.outcome.unlisted == 0


@pytest.mark.parametrize("few_on_left", [True, False])
def test_a_few_records_find_their_duplicates_in_a_large_table(tmp_path, few_on_left):
    generate(tmp_path / "data", rows=8000, seed=5)
    table, truth = read(tmp_path / "data/records.csv"), read(tmp_path / "data/entities.csv")
    sides = (table[:25], table[25:])[:: 1 if few_on_left else -1]
    pairs = truth[truth["id"].isin(sides[0]["id"])].merge(
        truth[truth["id"].isin(sides[1]["id"])], on="entity"
    )
    assert link_f1(er_core.link(*sides), set(zip(pairs["id_x"], pairs["id_y"], strict=True))) > 0.85


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_number_too_long_for_a_float_is_compared_quietly():
    table = pd.DataFrame({"id": list("abc"), "flags": ["9" * 400, "9" * 400, "17"]})
    assert er_core.dedupe(table).clusters["entity_id"].nunique() == 2
