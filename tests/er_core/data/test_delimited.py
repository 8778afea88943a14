import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from er_core.data.grid import MAX_CELL_LENGTH, MAX_COLUMNS
from er_core.data.tables import ReadOptions, read_table
from er_core.errors import UserError

CLEAN = "id,name,city\n007,Jürgen Müller,Köln\n2,NA,\n3,Ann Lee,null\n"
EXPECTED = {
    "007": {"name": "Jürgen Müller", "city": "Köln"},
    "2": {"name": "NA", "city": ""},
    "3": {"name": "Ann Lee", "city": "null"},
}
SAME_TABLE = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip("\n"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Customers\n" + CLEAN,
    "padded title": "Customers,,\n,,\n" + CLEAN,
    "title with a comma": "Customers, March\n\n" + CLEAN,
    "title above semicolons": "Customers, March\n" + CLEAN.replace(",", ";"),
    "headings over the header": "Who,,Where\n" + CLEAN,
    "excel hint": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separator in the header": CLEAN.replace("\n", ",\n", 1),
    "trailing separator in the rows": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "empty first column": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "spaces": CLEAN.replace(",", ", "),
    "spaces before quotes": CLEAN.replace(",", ", ").replace("Ann Lee", '"Ann Lee"'),
    "joined exports": CLEAN.replace("\n2,", "\n\ufeffid,name,city\n2,"),
    "notes above an empty row": "Report:,Customers,\nExported:,2024-01-01,\n,,\n" + CLEAN.replace("id", "ID"),
    "upper-case id": CLEAN.replace("id", "ID"),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_every_way_of_saving_gives_the_same_records(saved, content):
    records = read_table(saved(content)).records
    assert records.to_dict("index") == EXPECTED
    assert {str(dtype) for dtype in [*records.dtypes, records.index.dtype]} == {"str"}
    assert records.index.name == "id"


def test_the_summary_says_how_the_file_was_read(saved):
    content = "Customers\n\n" + CLEAN.replace(",", ";").replace("id", "ID") + ";;\n\n"
    assert read_table(saved(content.encode("cp1252"))).how_read == (
        "CSV, Windows-1252, semicolons, header on line 3, 2 empty rows skipped, ids from 'ID'"
    )


CELLS = st.text(st.sampled_from('ab1 ,;\t|"\n\ré☃\\'), max_size=6)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6), st.sampled_from(",;\t|"), st.booleans())
def test_reads_whatever_the_standard_library_writes(tmp_path_factory, rows, separator, quote_all):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    writer.writerows([("id", "x", "y"), *((at, *row) for at, row in enumerate(rows))])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    assert list(read_table(path).records.itertuples(index=False, name=None)) == rows


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("name\nAnn\nBob\n", {"name": ["Ann", "Bob"]}),
        ('name\n"Lee, Ann"\n"Ray, Bob"\n', {"name": ["Lee, Ann", "Ray, Bob"]}),
        ("name\nAnn\nRay, Bob\nCy\n", {"name": ["Ann", "Ray, Bob", "Cy"]}),
        ("name;price\nA;1,5\nB;2,5\n", {"name": ["A", "B"], "price": ["1,5", "2,5"]}),
        ("id,a,,a,a_2\n1,w,x,y,z\n", {"a": ["w"], "column_3": ["x"], "a_3": ["y"], "a_2": ["z"]}),
        (
            "name,,\nA,,\nB,x,y\nC,,\nD,,\nE,,\n",
            {"name": [*"ABCDE"], "column_2": ["", "x", "", "", ""], "column_3": ["", "y", "", "", ""]},
        ),
        ("List\nby me\na,b\nx,y\nz,\nv,w\n", {"a": ["x", "z", "v"], "b": ["y", "", "w"]}),
        (",name\n0,Ann\n", {"column_1": ["0"], "name": ["Ann"]}),
        ("id,name\n1,\n2,Bob\n", {"name": ["", "Bob"]}),
        ('id,name\n1,27" screen\n2, Bob \n', {"name": ['27" screen', " Bob "]}),
    ],
)
def test_odd_shapes(saved, content, expected):
    assert read_table(saved(content)).records.to_dict("list") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,name\n", "has no records"),
        ("id\n1\n2\n", "no column to compare"),
        ("id,name\n1,a\n2,b,c\n3,d\n", "line 3: this row has 3 cells"),
        ("id,name\n1,a,b\n2,c,d\n", "line 2: this row has 3 cells"),
        ("id,name,city\n1,a,b\n2,Lee, Ann,\n", "line 3: this row has 4 cells"),
        ('id,name,city\n1,"a\nb",c\n\n2,d\n3,e,f\n', "line 5: this row has 2 cells"),
        ('id,name\n1,"a\n2,b\n3,c\n', "line 2: a quote is opened"),
        ('id,name\n1,"a\n2,b\n3,"c"\n', "line 2: a quote is opened"),
        ('id,name\n1,a\n2,"b', "line 3: a quote is opened"),
        ('id,"name\n1,a\n2,"b"\n3,c\n', "line 1: a quote is opened"),
        ("Title\n\nid,name\n1,a\n\n1,b\n", "lines 4, 6: the id '1'"),
        ("id,name\n1,a\n ,b\n", "line 3: the id in column 'id' is empty"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged"),
        ("id,name\n1,Иван Петров\n2,Анна Смирнова\n".encode("cp1251"), "--encoding"),
        (CLEAN.encode("ascii", "ignore").decode().encode("utf-16-le"), "--encoding"),
    ],
)
def test_faults_name_the_file_and_the_place(saved, content, message):
    with pytest.raises(UserError, match=f"input.csv.*{message}"):
        read_table(saved(content))


def test_a_ragged_row_far_down_is_found(saved):
    rows = "".join(f"{at},name {at}\n" for at in range(5_000))
    with pytest.raises(UserError, match="line 5002"):
        read_table(saved(f"id,name\n{rows}x,y,z\n"))


def test_symbols_do_not_make_utf_8_pass_for_windows_1252(saved):
    assert read_table(saved("id,name\n1,½ ¼ ™ © °±\n")).records["name"].tolist() == ["½ ¼ ™ © °±"]


def test_options_override_what_is_worked_out(saved):
    path = saved("key:name\n1:Иван, сын\n".encode("cp1251"))
    table = read_table(path, ReadOptions(id_column="KEY", encoding="cp1251", separator=":"))
    assert table.records.to_dict("index") == {"1": {"name": "Иван, сын"}}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (ReadOptions(encoding="klingon"), "not a known encoding"),
        (ReadOptions(encoding="ascii"), "Check --encoding"),
        (ReadOptions(separator="::"), "one character"),
        (ReadOptions(id_column="key"), "no column 'key'. Its columns are 'id', 'name', 'city'"),
    ],
)
def test_bad_options(saved, options, message):
    with pytest.raises(UserError, match=message):
        read_table(saved(CLEAN), options)


def test_limits(saved):
    longest = "x" * MAX_CELL_LENGTH
    assert read_table(saved(f"id,text\n1,{longest}\n")).records["text"].iloc[0] == longest
    with pytest.raises(UserError, match=r"line 3: column 'text' .* limit"):
        read_table(saved(f"id,text\n1,a\n2,{longest}x\n"))
    row = ",".join(f"c{at}" for at in range(MAX_COLUMNS + 1))
    with pytest.raises(UserError, match="2,001 columns"):
        read_table(saved(f"{row}\n{row}\n"))


@pytest.mark.parametrize(
    ("name", "encoding", "dialect"),
    [
        ("abt_buy_leipzig/Abt.csv", "cp1252", {}),
        ("abt_buy_leipzig/Buy.csv", "utf-8", {}),
        ("dblp_acm_leipzig/DBLP2.csv", "cp1252", {}),
        ("dblp_acm_leipzig/ACM.csv", "utf-8", {}),
        ("febrl_dataset3.csv", "utf-8", {"skipinitialspace": True}),
        ("wdc_tweakers.csv", "utf-8", {"delimiter": ";"}),
    ],
)
def test_files_as_published(shared, name, encoding, dialect):
    path = shared / "as_published" / name
    with path.open(encoding=encoding, newline="") as file:
        header, *rows = csv.reader(file, **dialect)
    records = read_table(path, ReadOptions(id_column=header[0])).records
    assert list(records.columns) == header[1:]
    assert records.reset_index().to_numpy().tolist() == rows
