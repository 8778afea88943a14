"""One spelling for the dates of a column."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_MONTH_NUMBER = {
    name[:length]: str(number) for number, name in enumerate(_MONTHS, 1) for length in (3, 4, len(name))
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
_GAP = r"(?:st|nd|rd|th)?(?: of |[-/., 年月년월]+)"
_TIME = r"(?:[t ,]+(\d{1,2}):(\d\d)(?::(\d\d)(?:\.0+)?)? ?([ap]m)?(?:z|utc|gmt|\+00:?00)?)?"
_SEPARATED = rf"(\d{{1,4}}|[a-z]{{3,9}}){_GAP}(\d{{1,2}}|[a-z]{{3,9}}){_GAP}(\d{{4}}|\d{{1,2}})[日일.]?"
_RUN_TOGETHER = r"(\d{1,2})([a-z]{3})(\d{4}|\d\d)"
_DATE = re.compile(rf"\s*{_WEEKDAY}(?:{_SEPARATED}|{_RUN_TOGETHER}){_TIME}\s*", re.ASCII)
_POSSIBLE = r"\d{4}-(?:0\d|1[0-2])-(?:[0-2]\d|3[01])"
_ALREADY_ISO = r"[0-9]{4}-(?:0[0-9]|1[0-2])-[0-9]{2}"
_LEAST_SHARE = 0.25
"""A column holds dates if more than this share of its filled cells are possible dates."""
_CENTURY_PIVOT = 40
"""A two-digit year below this is read as 20xx."""


def with_iso_dates(table: pd.DataFrame, day_first: bool = True) -> pd.DataFrame:
    """The table with its columns of dates spelled year-month-day.

    Whether 01/02/2024 starts with the day is read off the column's other values; `day_first` decides only
    where none of them tells. Impossible dates keep their digits, since a typo is still evidence.
    """
    changed = {}
    for name, values in table.items():
        needed = _LEAST_SHARE * np.count_nonzero(values != "")
        if not needed or _count_dates(values) <= needed:
            continue
        codes, distinct = values.factorize()
        dates = pd.Series(distinct, dtype="str")
        to_read = ~dates.str.fullmatch(_ALREADY_ISO)
        texts = dates[to_read].tolist()
        parts = [_parts(value) for value in texts]
        order = _starts_with_day((part for part in parts if part), day_first)
        dates[to_read] = [
            _iso(part, order) if part else text for part, text in zip(parts, texts, strict=True)
        ]
        if dates.str.match(_POSSIBLE).to_numpy()[codes].sum() > needed:
            changed[str(name)] = dates.array.take(codes)
    return table.assign(**changed) if changed else table


def _count_dates(values: pd.Series) -> int:
    """pandas would run this pattern in Python, a cell at a time."""
    import pyarrow as pa
    import pyarrow.compute as pc

    cells = pa.array(values, pa.large_string())
    return pc.sum(pc.match_substring_regex(cells, f"^{_DATE.pattern}$", ignore_case=True)).as_py()


def is_day_first(values: pd.Series) -> bool:
    """The order in which `with_iso_dates` reads this column."""
    return _starts_with_day(filter(None, map(_parts, values.unique())), True)


def iso_date(value: str, day_first: bool) -> str:
    return _iso(parts, day_first) if (parts := _parts(value)) else value


def _parts(value: str) -> tuple[str, ...] | None:
    found = _DATE.fullmatch(value.lower())
    if not found:
        return None
    groups = found.groups("")
    first, second, third = groups[:3] if groups[0] else groups[3:6]
    names = [part for part in (first, second) if not part.isdigit()]
    if len(names) > 1 or (names and names[0] not in _MONTH_NUMBER):
        return None
    has_year = (len(first) == 4 and first.isdigit() and len(third) <= 2) or (
        len(third) >= 2 and (len(first) <= 2 or not first.isdigit())
    )
    return (first, second, third, *groups[6:]) if has_year else None


def _starts_with_day(dates: Iterable[tuple[str, ...]], default: bool) -> bool:
    votes = sum(
        (int(first) > 12) - (int(second) > 12)
        for first, second, *_ in dates
        if len(first) <= 2 and first.isdigit() and second.isdigit()
    )
    return votes > 0 if votes else default


def _iso(parts: tuple[str, ...], day_first: bool) -> str:
    first, second, third, hour, minute, seconds, half = parts
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, third
    elif first.isdigit() and (day_first or not second.isdigit()):
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    if month.isdigit() and int(month) > 12 >= int(day):  # only the other order is possible
        day, month = month, day
    if len(year) == 2:
        year = ("20" if int(year) < _CENTURY_PIVOT else "19") + year
    hours = int(hour or 0) % 12 + 12 * (half == "pm") if half else int(hour or 0)
    time = f" {hours:02}-{minute or '00'}-{seconds or '00'}"
    return f"{year}-{_MONTH_NUMBER.get(month, month):0>2}-{day:0>2}{time.removesuffix(' 00-00-00')}"
