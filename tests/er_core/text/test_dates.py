import pandas as pd
import pytest

from er_core.text.dates import with_iso_dates

DAYS = pd.to_datetime(["2024-02-01", "1999-12-31", "1975-09-05", "2003-05-22"])


def respelled(cells, **options):
    return with_iso_dates(pd.DataFrame({"when": cells}, dtype="str"), **options)["when"].tolist()


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d. %m. %Y", "%m/%d/%y"),
        *("%d-%b-%y", "%d %B %Y", "%B %d, %Y", "%b. %d , %Y", "%Y-%b-%d", " %d %b %Y ", "%d%b%Y"),
        *("%A, %B %d, %Y", "%a %d %b %Y", "%Y年%m月%d日", "%Y-%m-%d 00:00:00", "%Y-%m-%dT00:00:00.000Z"),
        *("%m/%d/%Y 12:00:00 AM", "%d/%m/%Y 0:00", "%Y-%m-%d 00:00:00+00:00", "%Y-%m-%d 00:00:00 UTC"),
    ],
)
def test_spellings_as_users_save_them(spelling):
    assert respelled([day.strftime(spelling) for day in DAYS]) == list(DAYS.strftime("%Y-%m-%d"))


def test_spellings_may_be_mixed_with_each_other_and_with_text():
    cells = ["1st Sept 2020", "MAY 3RD, 2021", "2020-9-1", "unknown", "", "4th of July 1976"]
    assert respelled(cells) == ["2020-09-01", "2021-05-03", "2020-09-01", "unknown", "", "1976-07-04"]


@pytest.mark.parametrize("day_first", [True, False])
def test_the_column_tells_whether_the_day_comes_first(day_first):
    assert respelled(["01/02/2024", "25/02/2024"], day_first=day_first)[0] == "2024-02-01"
    assert respelled(["01/02/2024", "02/25/2024"], day_first=day_first)[0] == "2024-01-02"
    assert respelled(["01/02/2024"], day_first=day_first) == ["2024-02-01" if day_first else "2024-01-02"]


def test_a_typo_neither_turns_the_column_round_nor_loses_its_digits():
    assert respelled(["02/25/2024", "03/26/2024", "41/22/2024"]) == ["2024-02-25", "2024-03-26", "2024-41-22"]


def test_a_time_of_day_is_kept():
    assert respelled(["2024-02-01 13:05", "1 Feb 2024 1:05:00 pm"]) == ["2024-02-01 13-05-00"] * 2


@pytest.mark.parametrize(
    "cells",
    [
        ["1.2.3", "10.4.1"],
        ["555-12-3456", "310-246-1501"],
        ["12 main 45", "may june 2020"],
        ["20-45-77", "40-47-84", "60-16-13"],
        ["19700522", "12345678"],
        ["", ""],
        [],
    ],
)
def test_other_columns_are_left_alone(cells):
    assert respelled(cells) == cells


def test_row_order_does_not_decide_whether_a_column_holds_dates():
    dates = list(pd.date_range("2001-01-01", periods=700).strftime("%d/%m/%Y"))
    cells = [f"note {number}" for number in range(300)] + dates
    assert respelled(cells) == respelled(cells[::-1])[::-1] != cells
