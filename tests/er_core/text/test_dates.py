import numpy as np
import pandas as pd
import pytest

from er_core.text.dates import with_iso_dates, with_like_dates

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
        *("%Y%m%d", "%Y-%m-%dT00:00:00+01:00", "%Y-%m-%d 00:00:00.000000-05", "%Y-%m-%d 00:00:00 +0530"),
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


def together(*tables, expected=False):
    frames = [pd.DataFrame({"when": cells}, dtype="str") for cells in tables]
    return [table["when"].tolist() for table in with_like_dates(frames, [expected])]


def iso(days):
    return list(days.strftime("%Y-%m-%d"))


def serials(days):
    return [str(day.toordinal() - 693_594) for day in days]


def random_days(seed, count, first="1940", years=65):
    offsets = np.random.default_rng(seed).integers(365 * years, size=count)
    return pd.Timestamp(first) + pd.to_timedelta(offsets, "D")


@pytest.mark.parametrize(
    "cell",
    [
        *("1. März 2020", "Sonntag, 1. März 2020", "1-Mrz-20", "1er mars 2020", "dimanche 1 MARS 2020"),
        *("1 de marzo de 2020", "1 de março de 2020", "1 maart 2020", "1 marca 2020", "1 марта 2020 г."),
        *("1. března 2020", "2020. március 1.", "1 Μαρτίου 2020", "1 Mart 2020", "1. maaliskuuta 2020"),
    ],
)
def test_months_in_other_languages(cell):
    assert respelled([cell]) == ["2020-03-01"]


def test_times_are_compared_as_instants_unless_some_have_no_zone():
    local = ["2024-02-01T00:30:07.250+01:00"]
    assert together(local, ["2024-01-31 23:30:07Z"]) == [["2024-01-31 23-30-07"]] * 2
    assert together(local, ["1 Feb 2024 00:30:07"]) == [["2024-02-01 00-30-07"]] * 2


def test_another_table_tells_whether_the_day_comes_first():
    assert together(["01/02/2024"], ["02/25/2024"])[0] == ["2024-01-02"]
    assert together(["01/02/2024"], ["2024-01-02"])[0] == ["2024-01-02"]
    assert together(["01/02/2024"], ["02/01/2024", "25/02/2024"])[0] == ["2024-01-02"]
    assert together(["01/02/2024"], ["01/02/2024", "25/02/2024"])[0] == ["2024-02-01"]
    assert len({*map(tuple, together(["01/02/2024", "01/03/2024"], ["02/01/2024", "03/01/2024"]))}) == 1


def test_another_table_tells_the_century():
    assert together(["25/02/35", "25/02/04"], ["1935-02-25", "2001-01-01"])[0] == ["1935-02-25", "2004-02-25"]


@pytest.mark.parametrize("count", [1, 3, 30, 3000])
@pytest.mark.parametrize("first", ["1900-03-01", "1940"])
def test_serial_numbers_beside_dates_are_dates(count, first):
    days = random_days(count, 2 * count, first)
    dates, numbers = days[:count], days[count // 2 :]
    assert together(iso(dates), serials(numbers)) == [iso(dates), iso(numbers)]
    assert together(list(dates.strftime("%Y%m%d")), serials(numbers))[1] == iso(numbers)
    assert respelled(iso(dates) + serials(numbers)) == iso(dates) + iso(numbers)


def test_serial_numbers_keep_their_time_and_years_stay_years():
    cells = ["45322", "45322.5", "45322,336805556", "1987", "0", "n/a"]
    expected = ["2024-01-31", "2024-01-31 12-00-00", "2024-01-31 08-05-00", "1987", "0", "n/a"]
    assert together(["2024-01-31"], cells)[1] == expected


def test_a_few_dates_among_serial_numbers_must_recur_among_them():
    days = random_days(0, 400)
    assert respelled(iso(days[:20]) + serials(days))[20:] == iso(days)
    assert respelled(iso(random_days(1, 20)) + serials(days))[20:] == serials(days)


def test_serial_numbers_alone_are_dates_only_where_dates_are_expected():
    assert together(["35760"], ["35761"]) == [["35760"], ["35761"]]
    assert together(["35760"], ["35761"], expected=True) == [["1997-11-26"], ["1997-11-27"]]


@pytest.mark.parametrize("span", [(1067, 99_999), (10_001, 11_700), (20_001, 24_700), (27_006, 28_910)])
def test_postcodes_are_no_dates_even_when_lined_up_with_some(span):
    postcodes = [f"{code:05}" for code in np.random.default_rng(0).integers(*span, size=200)]
    assert together(iso(random_days(1, 200)), postcodes)[1] == postcodes
    assert respelled([*postcodes, "1975-01-01"])[:-1] == postcodes
