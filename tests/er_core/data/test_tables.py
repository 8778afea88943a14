import gzip
import json
import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from er_core.data.tables import ReadOptions, read_table
from er_core.errors import UserError

TYPED = {
    "whole": ([1987.0, np.nan], ["1987", ""]),
    "large": ([12345678901234.0, 0.00001], ["12345678901234", "0.00001"]),
    "single": (np.array([0.1, 2], dtype="float32"), ["0.1", "2"]),
    "nullable": (pd.array([2**60 + 1, None], dtype="Int64"), [str(2**60 + 1), ""]),
    "fraction": (pd.array([0.5, None], dtype="Float64"), ["0.5", ""]),
    "text": (["NA", None], ["NA", ""]),
    "category": (pd.Categorical(["x", None]), ["x", ""]),
    "flag": ([True, False], ["true", "false"]),
    "day": (pd.to_datetime(["2020-01-31", None]), ["2020-01-31", ""]),
    "moment": ([datetime(2020, 1, 31, 8, 5), None], ["2020-01-31 08:05:00", ""]),
    "money": ([Decimal("12.50"), None], ["12.50", ""]),
    "tags": ([["a", "é"], []], ['["a", "é"]', ""]),
}


@pytest.mark.parametrize("as_parquet", [False, True])
def test_typed_values_become_the_text_that_a_person_would_type(tmp_path, as_parquet):
    source = pd.DataFrame({name: values for name, (values, _) in TYPED.items()}, index=[5, 3])
    if as_parquet:
        source.to_parquet(tmp_path / "typed.parquet")
        source = tmp_path / "typed.parquet"
    records = read_table(source).records
    assert records.to_dict("list") == {name: texts for name, (_, texts) in TYPED.items()}
    assert {str(dtype) for dtype in records.dtypes} == {"str"}


@pytest.mark.parametrize("in_index", [False, True])
def test_a_frame_keeps_its_integer_ids_and_is_not_changed(in_index):
    frame = pd.DataFrame({"Id": [30, 10], "name": ["Ann", None]})
    frame = frame.set_index("Id") if in_index else frame
    before = frame.copy()
    table = read_table(frame)
    assert table.records.to_dict("index") == {"30": {"name": "Ann"}, "10": {"name": ""}}
    assert (table.original_ids.tolist(), table.id_column) == ([30, 10], "Id")
    pd.testing.assert_frame_equal(frame, before)


def test_content_ids_follow_their_rows():
    frame = pd.DataFrame({"a": ["x", "xy", "x", "", "z"], "b": ["yz", "z", "yz", "", "z"]})
    records = read_table(frame).records
    shuffled = read_table(frame.iloc[[3, 2, 4, 1, 0], ::-1]).records
    assert len(set(records.index)) == 5
    assert records.index[2] == records.index[0] + "-2"
    pd.testing.assert_frame_equal(records.sort_index(), shuffled[["a", "b"]].sort_index())


def test_a_column_named_id_gives_way_to_the_chosen_one():
    table = read_table(pd.DataFrame({"id": [1], "sku": ["k"]}), ReadOptions(id_column="sku"))
    assert table.records.to_dict("index") == {"k": {"id_2": "1"}}
    assert "renamed" in table.how_read


def test_parquet_keeps_large_integers_beside_nulls(tmp_path):
    pq.write_table(pa.table({"id": [1, 2], "n": [2**60 + 1, None]}), tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").records["n"].tolist() == [str(2**60 + 1), ""]


def test_json_lines(saved):
    lines = '{"id": 1, "a": "x\u2028y", "n": 1987.0}\r\n\n{"id": "007", "b": {"k": null}, "a": null}\n'
    assert read_table(saved(gzip.compress(lines.encode()), "t.jsonl.gz")).records.to_dict("index") == {
        "1": {"a": "x\u2028y", "n": "1987", "b": ""},
        "007": {"a": "", "n": "", "b": '{"k": null}'},
    }


def test_published_json_lines(shared):
    path = shared / "as_published" / "wdc_offers_sample.json.gz"
    offers = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    assert read_table(path).records["title"].to_dict() == {str(o["id"]): o["title"] or "" for o in offers}


def test_spreadsheet(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Customers"], [], ["ID", "zip", "born", "n"], [1, "007", date(1980, 3, 4), 2.5], [], [2]):
        book.active.append([None, *row])
    book.create_sheet("Cover", 0).append(["Exported in March"])
    other = book.create_sheet("Other")
    for row in (["id", "name"], [1, "a"], [1, "b"]):
        other.append(row)
    book.save(path := tmp_path / "book.xlsx")
    table = read_table(path)
    assert table.records.to_dict("index") == {
        "1": {"zip": "007", "born": "1980-03-04", "n": "2.5"},
        "2": {"zip": "", "born": "", "n": ""},
    }
    assert "2 other sheets not read" in table.how_read
    assert "header on row 3" in table.how_read
    with pytest.raises(UserError, match="rows 2, 3: the id '1'"):
        read_table(path, ReadOptions(sheet="other"))
    with pytest.raises(UserError, match="'Sheet', 'Other'"):
        read_table(path, ReadOptions(sheet="Third"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.parquet", "id,name\n", "cannot be read as Parquet"),
        ("t.xlsx", "id,name\n", "cannot be read as a spreadsheet"),
        ("t.jsonl", '{"a": 1}\n{"a": \n', "line 2: not valid JSON"),
        ("t.jsonl", '{"a": 1}\n3\n', "line 2: expected an object"),
        ("t.jsonl", "\n", "no records"),
        ("t.db", "id,name\n" * 100, "not a database"),
    ],
)
def test_damaged_files(saved, name, content, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read_table(saved(content, name))


def test_sources_that_are_no_table(tmp_path):
    for source, message in [(tmp_path, "is a folder"), (tmp_path / "x.csv", "not exist"), ([1], "a list")]:
        with pytest.raises(UserError, match=message):
            read_table(source)


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("registry", {"pandas", "numpy", "pooch"}),
        ("validation", {"great_expectations", "sqlalchemy", "python_calamine", "charset_normalizer"}),
    ],
)
def test_imports_are_light(module, heavy):
    code = f"import sys, er_core.data.{module}; print(*sys.modules)"
    assert not heavy & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


@pytest.mark.parametrize(
    ("last", "is_record"),
    [
        ("Total,,3.75", False),
        (",Grand total:,3.75", False),
        ("Total,,4", True),
        ("Total,Ltd,3.75", True),
        ("c,Total,3.75", True),
        ("Total,,", True),
    ],
)
def test_only_a_row_that_adds_up_is_taken_for_totals(saved, last, is_record):
    table = read_table(path := saved(f"id,name,price\na,Pen,1.25\nb,Ink,2.5\n{last}\n"))
    assert (len(table.records), "totals on line 4 skipped" in table.how_read) == (
        2 + is_record,
        not is_record,
    )
    assert len(read_table(pd.read_csv(path).rename(columns={"id": "code"})).records) == 3
