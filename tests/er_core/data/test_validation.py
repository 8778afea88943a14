import json
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from er_core.data.dataset import load_dataset
from er_core.data.validation import validate_dataset, validate_table
from er_core.errors import UserError

PAIRS = "ltable_id,rtable_id,label\n"


@pytest.fixture
def validate(saved, tmp_path):
    def run(files):
        for name, content in files.items():
            saved(content, name)
        return validate_dataset(tmp_path, "tiny")

    return run


def test_a_sound_set_passes_in_silence(validate, tiny_files, capfd):
    files = {"tableB.csv": "id,name,fax\na,Anne,\nb,Rob,\n", "test.csv": PAIRS + "2,b,1\n2,b,1\n"}
    summary = validate(tiny_files | files)
    assert json.loads(json.dumps(summary)) == summary
    assert {check["passed"] for check in summary["checks"]} == {True}
    assert summary["notes"] == ["tiny/tableB.csv: column 'fax' is empty.", "tiny/test.csv: 1 repeated pair."]
    assert tuple(capfd.readouterr()) == ("", "")


@pytest.mark.parametrize(
    ("name", "content", "parts"),
    [
        (
            "tableA.csv",
            "id,n\n1,a\n2,b\n1,c\n",
            ["tableA.csv, column 'id'", "unique", "line 4: id='1', n='c'"],
        ),
        ("tableA.csv", "id,n\n1,a\n2,b\n ,c\n", ["tableA.csv, column 'id'", "empty", "line 4"]),
        ("tableA.csv", "id,n\n1,\n2, \n", ["tableA.csv: a column other than the ids"]),
        ("tableA.csv", "id\n1\n2\n", ["tableA.csv: a column other than the ids"]),
        ("tableA.csv", "id,n\n", ["tableA.csv: there must be at least one record"]),
        ("tableA.csv", "key,n\n1,a\n", ["tableA.csv has no column 'id'"]),
        ("train.csv", PAIRS + "1,a,2\n1,b,\n", ["train.csv, column 'label'", "2 rows", "label='2'"]),
        ("train.csv", PAIRS + "1,z,1\n", ["column 'rtable_id': ids must be in tiny/tableB.csv", "line 2"]),
        ("train.csv", PAIRS + "1,a,1\n2,b,1\n", ["line 3 of tiny/train.csv", "line 2 of tiny/test.csv"]),
        ("train.csv", PAIRS + "1,a,1\n1,a,0\n", ["with one label"]),
        ("matches.csv", "ltable_id,rtable_id\n9,a\n", ["matches.csv, column 'ltable_id'"]),
    ],
)
def test_a_fault_names_file_column_and_rows(validate, tiny_files, name, content, parts):
    with pytest.raises(UserError) as caught:
        validate(tiny_files | {name: content})
    assert [part for part in parts if part not in str(caught.value)] == []


def test_entities_must_cover_the_records_exactly(validate):
    with pytest.raises(UserError, match=r"(?s)must be in tiny/records\.csv.*must be in tiny/entities\.csv"):
        validate({"records.csv": "id,n\n1,a\n2,b\n", "entities.csv": "id,entity\n1,x\n3,x\n"})


def test_tables_checked_in_several_threads_get_their_own_verdicts():
    def verdict(ids):
        try:
            return validate_table(pd.DataFrame({"name": "x"}, index=ids), "mine")["passed"]
        except UserError as error:
            return "ids must be unique" not in str(error)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(verdict, [["a", "b"], ["a", "a"]] * 3)) == [True, False] * 3


def test_every_public_set_validates_and_loads_whole(shared):
    folders = [path for path in (shared / "datasets").iterdir() if path.is_dir()]
    assert folders
    for folder in folders:
        rows = next(iter(validate_dataset(folder, folder.name)["rows"].values()))
        assert len(load_dataset(folder, folder.name).left) == rows
