"""One spelling for the dates of a column."""

import re
from collections.abc import Iterable

import pandas as pd

_MONTHS = "january february march april may june july august september october november december".split()
_MONTH_NUMBER = {
    name[:length]: str(number) for number, name in enumerate(_MONTHS, 1) for length in (3, 4, len(name))
}
_TIME = r"(?:[t ,]+(\d{1,2}):(\d\d)(?::(\d\d)(?:\.0+)?)? ?([ap]m)?(?:z|\+00:?00)?)?"
_DATE = re.compile(rf"(\d{{1,4}}|[a-z]{{3,9}})(?:st|nd|rd|th)?[-/., ]+(\d{{1,2}}|[a-z]{{3,9}})"
                   rf"(?:st|nd|rd|th)?[-/., ]+(\d{{4}}|\d{{1,2}}){_TIME}")  # fmt: skip
_SAMPLE = 200
_CENTURY_PIVOT = 40
"""A two-digit year below this is read as 20xx."""


def with_iso_dates(table: pd.DataFrame, day_first: bool = True) -> pd.DataFrame:
    """The table with its columns of dates spelled year-month-day.

    Whether 01/02/2024 starts with the day is read off the column's other values; `day_first` decides only
    where none of them tells. Impossible dates keep their digits, since a typo is still evidence.
    """
    changed = {}
    for name, values in table.items():
        sample = values[values != ""].iloc[:_SAMPLE].tolist()
        if 4 * sum(_parts(value) is not None for value in sample) <= len(sample):
            continue
        codes, distinct = values.factorize()
        texts = distinct.tolist()
        parts = [_parts(value) for value in texts]
        order = _starts_with_day((part for part in parts if part), day_first)
        spelled = [_iso(part, order) if part else text for part, text in zip(parts, texts, strict=True)]
        changed[str(name)] = pd.array(spelled, dtype="str").take(codes)
    return table.assign(**changed) if changed else table


def _parts(value: str) -> tuple[str, ...] | None:
    found = _DATE.fullmatch(value.strip().lower())
    if not found:
        return None
    first, second, third = found.group(1, 2, 3)
    names = [part for part in (first, second) if not part.isdigit()]
    if len(names) > 1 or (names and names[0] not in _MONTH_NUMBER):
        return None
    has_year = (len(first) == 4 and first.isdigit() and len(third) <= 2) or (
        len(third) >= 2 and (len(first) <= 2 or not first.isdigit())
    )
    return found.groups("") if has_year else None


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
    if len(year) == 2:
        year = ("20" if int(year) < _CENTURY_PIVOT else "19") + year
    hours = int(hour or 0) % 12 + 12 * (half == "pm") if half else int(hour or 0)
    time = f" {hours:02}-{minute or '00'}-{seconds or '00'}"
    return f"{year}-{_MONTH_NUMBER.get(month, month):0>2}-{day:0>2}{time.removesuffix(' 00-00-00')}"
