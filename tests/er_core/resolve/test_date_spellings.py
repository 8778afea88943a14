"""However a table spells its dates, the result is that of year-month-day."""

import numpy as np
import pandas as pd
import pytest

from er_core import Lookup, UserError, dedupe, link
from er_core.data.align import align_columns
from er_core.text.dates import with_iso_dates

BORN = "date_of_birth"


def as_serials(cells):
    days = pd.to_datetime(cells, format="%Y-%m-%d", errors="coerce") - pd.Timestamp("1899-12-30")
    return days.dt.days.astype("Int64").astype("str").fillna(cells)


@pytest.fixture
def clean(two_tables):
    left, right = (table.assign(**with_iso_dates(table[[BORN]])) for table in two_tables)
    return left, right.rename(columns={BORN: "x", "postcode": "y"})


@pytest.mark.parametrize("resolve", [link, dedupe])
def test_serial_numbers_in_one_table(clean, resolve):
    left, right = clean
    exported = right.assign(x=as_serials(right["x"]))
    expected, result = resolve(left, right), resolve(left, exported)
    assert f"{BORN} = x (date)" in result.summary.columns == expected.summary.columns
    pd.testing.assert_frame_equal(result.matches, expected.matches)
    pd.testing.assert_frame_equal(result.tables[1].drop(columns="entity_id"), exported)
    assert set(result.merged[BORN]) <= {*left[BORN], *exported["x"]}


def test_a_saved_model_and_a_lookup_know_which_column_holds_dates(clean, tmp_path):
    table = clean[0]
    exported = table.assign(**{BORN: as_serials(table[BORN])})
    dedupe(pd.concat([table, table.assign(id=table["id"] + 1000, city="")]), must_agree=BORN).save(tmp_path)
    pd.testing.assert_frame_equal(
        *(dedupe(pd.concat([t, t.assign(id=t["id"] + 1000, phone="")]), model=tmp_path).matches
          for t in (table, exported))
    )  # fmt: skip
    lookup, row = Lookup(tmp_path), int((table[BORN] != "").argmax())
    found = lookup.match(exported.iloc[row])
    assert len(found)
    pd.testing.assert_frame_equal(found, lookup.match(table.iloc[row]))


@pytest.mark.parametrize(("rows", "days"), [(8, 24_000), (300, 24_000), (20_000, 24_000), (1000, 365)])
def test_postcodes_with_the_very_range_of_the_dates_are_not_lined_up_with_them(rows, days):
    numbers = 14_000 + np.random.default_rng(rows).integers(days, size=(3, rows))
    dates = pd.DataFrame({"a": (np.datetime64("1899-12-30") + numbers[0]).astype(str)}, dtype="str")
    shared = np.where(np.arange(rows) % 2, numbers[0], numbers[2])
    others = pd.DataFrame({"b": numbers[1], "c": shared}).astype("str")
    assert align_columns(dates, others[["b"]]) == []
    assert align_columns(dates, others) == [("a", "c")]


def newest(*seen):
    tables = [
        pd.DataFrame({"name": ["Ann Lee"], "from": [at], "seen": [when]}) for at, when in enumerate(seen)
    ]
    return dedupe(*tables, columns="name", merge={"*": "newest:seen"}).merged["seen"].item()


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("45322", "2024-02-01"),
        ("2019-06-30", "45322"),
        ("45322", "20240201"),
        ("20240131", "1. Februar 2024"),
        ("2024-01-31T09:00:00+02:00", "2024-01-31T08:00:00Z"),
        ("2024-01-31 08:00:00.125", "2024-01-31 08:00:00.5"),
        ("9", "10"),
    ],
)
def test_newest_across_spellings(older, newer):
    assert newest(older, newer) == newest(newer, older) == newer


def test_newest_does_not_take_a_table_that_it_cannot_read_for_the_oldest():
    with pytest.raises(UserError, match="cannot be read as dates, such as '1706688000'"):
        newest("2019-06-30", "1706688000")
