"""Files that would lose a record, or give wrong ones, if they were read as they stand."""

import pandas as pd
import pytest

from er_core.data.counters import is_counter
from er_core.data.pairs import read_truth
from er_core.data.tables import read_table
from er_core.errors import UserError


@pytest.fixture
def file(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Ann Lee,ann@x.org\nBob Ray,bob@x.org\n", "line 1: this looks like a record"),
        ("1,Ann,York\n2,Bob,Leeds\n", "line 1: this looks like a record"),
        ("People\n\nAnn,3/4/1990\nBob,12/11/1985\n", "line 3: this looks like a record"),
        ("name\nSmith, John\nLee, Ann\n", "'name' may be a title, or the header of one column"),
        ('"name,city"\n"Ann,York"\n"Bob,Leeds"\n', "each whole row in one cell"),
        ("name,city\nAnn,York\nBob,Leeds\n(2 rows)\n", "line 4: .* delete the line if it is no record"),
        ('<?xml version="1.0"?>\n<a>\n<b>Ann</b>\n</a>\n', "is XML or HTML"),
        ("PK\x03\x04\x14", "is a zip archive"),
    ],
)
def test_the_cause_is_named(file, content, message):
    with pytest.raises(UserError, match=message):
        read_table(file(content))


def test_truth_without_a_header_does_not_lose_its_first_pair(file):
    with pytest.raises(UserError, match="looks like a record"):
        read_truth(file("10,48\n11,7\n"))


@pytest.mark.parametrize("header", ["name,2023,2024", "name,38,40", "0,1,2", "name,2024-01,q2", ",a,b"])
def test_a_header_may_hold_numbers(file, header):
    assert len(read_table(file(f"{header}\nAnn,1200,35\nBob,1900,41\n")).records) == 2


@pytest.mark.parametrize(
    "content",
    [
        "Name, first;Sum, EUR\nLee, Ann;1,5\nRay, Bob;2,5\n",
        "name;sum\nLee, Ann;1.000,5 €\nRay, Bob;2,5 €\nSumme;1.003 €\n",
        'name,sum\n"Lee, Ann","1,000.50"\n"Ray, Bob",2\nTotal,"1,002.50"\n',
        '# saved in May, by Ann, twice\nname,sum\n"Lee, Ann",1\n"Ray, Bob",2\n',
        'Report:,People,\nSaved:,2024-01-01,\n,,\nname,sum,city\n"Lee, Ann",1,York\n"Ray, Bob",2,Hull\n',
    ],
)
def test_only_the_records_are_read(file, content):
    assert read_table(file(content)).records.iloc[:, 0].tolist() == ["Lee, Ann", "Ray, Bob"]


def test_one_json_object_is_not_taken_for_one_record(file):
    people = '[{"name": "Ann"},\n {"name": "Bob"}]'
    assert read_table(file(f'{{"data": {people}}}', "a.json")).records["name"].tolist() == ["Ann", "Bob"]
    with pytest.raises(UserError, match="Save only the list under 'data'"):
        read_table(file(f'{{"count": 2, "data": {people}}}', "a.json"))
    with pytest.raises(UserError, match="not a list of records"):
        read_table(file(pd.DataFrame({"name": ["Ann", "Bob"]}).to_json(), "a.json"))


def test_ids_may_be_a_level_of_a_frames_index():
    frame = pd.DataFrame({"id": [7, 8], "shop": "a", "name": ["Ann", "Bob"]}).set_index(["shop", "id"])
    assert read_table(frame).records.index.tolist() == ["7", "8"]


@pytest.mark.parametrize(
    ("cells", "counts"),
    [
        ([str(n) for n in range(120, 95, -2)], True),
        ([f"C-{n:03}" for n in range(20)], True),
        ([f"Room {n}" for n in range(20)], False),
        ([str(n) for n in (*range(20), 3)], False),
        ([str(n * 37) for n in range(20)], False),
        (["38", "39", "40"], False),
        ([""] * 20, False),
    ],
)
def test_what_only_numbers_the_rows(cells, counts):
    assert is_counter(pd.Series(cells, dtype="str")) == counts
