import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from er_core.data import delimited, tables
from er_core.data.arrow_text import may_start_with, places_in

TEXTS = st.lists(st.text("ab=＝é", max_size=2), max_size=8)


def in_pieces(texts):
    """Sliced and chunked, as Arrow leaves a column."""
    whole = pd.Series(["=", *texts], dtype="str")
    return pd.concat([whole[1:3], whole[3:]])


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(TEXTS, TEXTS)
def test_against_plain_python(first, second):
    distinct = list(dict.fromkeys(first))
    expected = [distinct.index(text) if text in distinct else -1 for text in second]
    assert places_in(in_pieces(distinct), in_pieces(second)).tolist() == expected
    for cells in (in_pieces(first), pd.Series(["a", *first], dtype="str")[1:]):
        assert may_start_with(cells, "=＝") or not any(text.startswith(("=", "＝")) for text in first)


def test_plain_cells_are_ruled_out():
    assert not may_start_with(pd.Series(["=", "a=", "", "b"], dtype="str")[1:], "=")


def test_reading_in_parts_changes_nothing(saved, monkeypatch):
    path = saved('name,note\nAnn,"two\nlines"\nBob,\nCy,x\nBob,\nBob,\n')
    whole = tables.read_table(path).records
    for module in (delimited, tables):
        monkeypatch.setattr(module, "ROWS_AT_ONCE", 2)
    assert tables.read_table(path).records.equals(whole)
    assert [name.partition("-")[2] for name in whole.index] == ["", "", "", "2", "3"]
