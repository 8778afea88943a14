import csv

import pandas as pd
import pyarrow.csv
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from er_core.data.tables import read_table
from er_core.data.writing import write_csv
from er_core.errors import UserError


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def runs_as_formula(cell):
    try:
        float(cell)
    except ValueError:
        return cell.lstrip().startswith(tuple("=+-@＝")) or cell.startswith(("\t", "\r"))
    return False


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(st.sampled_from("''=+-@＝\t\r\n \",;5.eé"), max_size=5), min_size=1, max_size=8))
@example(["=1+1", "'=1+1", "''=1", "'-5", "-5", "-5\n", "'plain", " =1", "-2+3"])
def test_no_cell_is_a_formula_and_the_reader_undoes_that(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "escaped.csv"
    write_csv(pd.DataFrame({"id": range(len(cells)), "=name": cells}), path)
    assert not any(runs_as_formula(cell) for row in rows_of(path) for cell in row)
    assert read_table(path).records["=name"].tolist() == cells


def test_plain_values_are_written_plainly(tmp_path):
    frame = pd.DataFrame({"id": ["007", "-5"], "n": [-5, 2], "x": [-0.25, None], "text": [None, "Zoë"]})
    write_csv(frame.set_axis([9, 4]), path := tmp_path / "new" / "out.csv")
    assert path.read_bytes() == "id,n,x,text\n007,-5,-0.25,\n-5,2,,Zoë\n".encode()


def test_text_of_any_type_is_escaped(tmp_path):
    write_csv(pd.DataFrame({"a": pd.Categorical(["=1", "x"]), "b": [3, "@y"]}), tmp_path / "out.csv")
    assert rows_of(tmp_path / "out.csv") == [["a", "b"], ["'=1", "3"], ["x", "'@y"]]


def test_a_late_cell_that_needs_quotes(tmp_path):
    cells = ["plain"] * 5_000 + ['a,"b"']
    write_csv(pd.DataFrame({"text": cells}), tmp_path / "out.csv")
    assert rows_of(tmp_path / "out.csv") == [["text"], *([cell] for cell in cells)]


def test_no_rows_still_gives_a_header(tmp_path):
    write_csv(pd.DataFrame(columns=["a", "b"]), tmp_path / "out.csv")
    assert rows_of(tmp_path / "out.csv") == [["a", "b"]]


def test_a_failed_write_leaves_the_old_file(saved, monkeypatch):
    def fail(*arguments):
        raise OSError("disk full")

    path = saved("old")
    monkeypatch.setattr(pyarrow.csv, "write_csv", fail)
    with pytest.raises(OSError, match="disk full"):
        write_csv(pd.DataFrame({"a": [1]}), path)
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


def test_a_link_is_written_through(saved):
    target = saved("old")
    (link := target.with_name("link.csv")).symlink_to(target)
    write_csv(pd.DataFrame({"a": [1]}), link)
    assert (link.is_symlink(), target.read_text()) == (True, "a\n1\n")


def test_a_folder_in_the_way(tmp_path):
    with pytest.raises(UserError, match="Cannot write"):
        write_csv(pd.DataFrame({"a": [1]}), tmp_path)


@pytest.mark.parametrize("lengths", [(0,), (0, 0), (0, 2), (0, 1, 0, 0, 1, 0)])
def test_a_frame_joined_from_empty_parts_is_written_exactly(tmp_path, lengths):
    parts = [pd.DataFrame({"name": pd.Series(["a"] * n, dtype="str"), "count": [7] * n}) for n in lengths]
    write_csv(pd.concat(parts), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == b"name,count\n" + b"a,7\n" * sum(lengths)
