import csv
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from er_core import UserError, dedupe
from er_core.clustering.merging import suppliers
from er_core.resolve.merged import merge_records
from er_core.resolve.problem import read_problem
from er_core.resolve.request import Request

CRM = pd.DataFrame(
    {
        "id": ["a", "b", "c"],
        "name": ["Ann Lee", "Ann Lee", "Bo"],
        "city": ["York", "Leeds", " "],
        "seen": ["31/01/2024", "02/12/2023", ""],
    }
)
SHOP = pd.DataFrame({"id": ["a"], "full": ["Ann Marie Lee"], "City": [""], "seen": ["2024-03-01T08:00:00"]})


def merged(merge, crm=CRM):
    options = {"sources": ["crm", "shop"], "align": {"name": "full"}, "columns": ["name"], "merge": merge}
    return merge_records(read_problem(Request([crm, SHOP], False, **options)), np.array([7, 7, 3, 7]))


def test_suppliers_agree_with_counting_by_hand():
    random = np.random.default_rng(0)
    entity, rank = np.append(np.arange(80), random.integers(80, size=220)), random.permutation(300)
    cells = random.choice(["", " ", "a", "b", "cc", "ddd"], 300).tolist()
    preference = random.integers(-1, 1, 300)
    for number, chosen in enumerate(suppliers(entity, pd.Series(cells), rank, preference)):
        filled = [at for at in np.flatnonzero(entity == number) if cells[at].strip()]
        counts = Counter(cells[at] for at in filled)
        merits = {at: (preference[at], counts[cells[at]], len(cells[at]), -rank[at]) for at in filled}
        assert chosen == max(merits, key=merits.get, default=-1)


@pytest.mark.parametrize(
    ("merge", "values", "sources"),
    [
        ({}, ["Ann Lee", "Leeds"], ["crm:a", "crm:b"]),
        ({"FULL": "longest"}, ["Ann Marie Lee", "Leeds"], ["shop:a", "crm:b"]),
        ({"*": "newest:seen"}, ["Ann Marie Lee", "York"], ["shop:a", "crm:a"]),
        ({"name": "common", "*": "newest:seen"}, ["Ann Lee", "York"], ["crm:a", "crm:a"]),
        ({"*": "source:shop"}, ["Ann Marie Lee", "Leeds"], ["shop:a", "crm:b"]),
    ],
)
def test_a_rule_picks_a_filled_value_and_names_its_record(merge, values, sources):
    found = merged(merge)
    assert list(found.values) == list(found.sources) == ["entity_id", "name", "city", "seen"]
    assert found.values.iloc[:, :3].to_numpy().tolist() == [[3, "Bo", ""], [7, *values]]
    assert found.sources.iloc[:, :3].to_numpy().tolist() == [[3, "crm:c", ""], [7, *sources]]


@pytest.mark.parametrize(
    ("merge", "message"),
    [
        ({"nme": "longest"}, "no column 'nme'"),
        ({"name": "newest"}, "no rule 'newest'"),
        ({"name": "source:web"}, "no source 'web'"),
        ({"name": "newest:city"}, "'city' is neither"),
        ({"name": "newest:seen"}, "tells the day from the month in '01/02/2024'"),
    ],
)
def test_a_bad_rule_is_refused(merge, message):
    with pytest.raises(UserError, match=message):
        merged(merge, CRM.assign(seen=["01/02/2024", "02/01/2024", ""]))


def test_a_table_comes_back_as_it_went_in(tmp_path):
    rows = [
        ["name", "Entity_ID", "ID", "phone", "phone", ""],
        ['Zoë, "Z"\nLee', "x", "010", "007", "NA", "1.50"],
        ["Bo Chan", "y", "002", "", " 5", ""],
    ]
    with (tmp_path / "in.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    frame = pd.DataFrame({"name": ["Cy Twombly"], "born": [pd.Timestamp("1928-04-25")]}, index=[9])
    result = dedupe(tmp_path / "in.csv", frame)
    result.save(tmp_path / "out")

    ids = result.clusters["entity_id"].tolist()
    with (tmp_path / "out/tables/1.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [
            [*row, str(x)] for row, x in zip(rows, ["entity_id_2", *ids], strict=False)
        ]
    pd.testing.assert_frame_equal(result.tables[1], frame.assign(entity_id=ids[2]))
    assert list(frame) == ["name", "born"]
    assert pd.read_csv(tmp_path / "out/merged.csv")["entity_id"].tolist() == sorted(set(ids))
