"""The ways in which one date is written."""

import importlib
import re
from functools import cache
from typing import NamedTuple

_MONTHS = [
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
]
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_WEEKDAY = 0
_ENGLISH = {
    name[:length]: number
    for number, name in [*enumerate(_MONTHS, 1), *((_WEEKDAY, name) for name in _WEEKDAYS)]
    for length in (3, 4, 5, len(name))
}
_LANGUAGES = (
    *("de", "fr", "es", "it", "pt", "nl", "da", "nb", "sv"),
    *("fi", "pl", "cs", "hu", "ro", "el", "tr", "ru", "uk"),
)

# Python's engine and Arrow's both run these, and have no class of letters in common.
_LETTER = "a-zà-öø-țά-ώа-ї"
_NAME = f"[{_LETTER}]{{3,12}}"
_GAP = r"(?:st|nd|rd|th|er|º)?(?:\.? (?:of|de|del) |[-/., 年月년월]+)"
_ZONE = r"z|utc|gmt|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?"
_TIME = rf"(?:[t ,]+(\d{{1,2}}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([ap]m)? ?({_ZONE})?)?"
_START = rf"(?:(\d{{1,4}}){_GAP}(\d{{1,2}}|{_NAME})|({_NAME}){_GAP}(\d{{1,2}}))"
_SEPARATED = rf"{_START}{_GAP}(\d{{4}}|\d{{1,2}})(?:[日일.]| ?[гр]\.)?"
_RUN_TOGETHER = r"(\d{1,2})([a-z]{3})(\d{4}|\d\d)"
SPELLED = rf"\s*(?:([{_LETTER}-]{{2,13}})[., ]+)?(?:{_SEPARATED}|{_RUN_TOGETHER}){_TIME}\s*"
"""In any letter case. `date_parts` has the last word, since it knows the names."""
_SPELLED = re.compile(SPELLED, re.ASCII)


class Parts(NamedTuple):
    year: str
    month: int
    day: int
    swappable: bool
    """Whether the spelling leaves open which of the two is the day. If so, `day` stood first."""
    time: tuple[int, int, int]
    fraction: str
    offset: int | None
    """Minutes ahead of UTC."""


def date_parts(value: str) -> Parts | None:
    if not (found := _SPELLED.fullmatch(value.lower())):
        return None
    weekday, *date, hour, minute, second, fraction, half, zone = found.groups("")
    first, middle, last = filter(None, date)
    if len(first) == 4 and first.isdigit() and len(last) <= 2:
        year, month, day = first, middle, last
    elif len(last) < 2 or (len(first) > 2 and first.isdigit()):
        return None
    else:
        year, month, day = (last, middle, first) if first.isdigit() else (last, first, middle)
    if weekday and not _is_weekday(weekday):
        return None
    number = int(month) if month.isdigit() else _ENGLISH.get(month) or _foreign_names(False).get(month)
    if number is None:
        return None
    hours = int(hour or 0) % 12 + 12 * (half == "pm") if half else int(hour or 0)
    time = hours, int(minute or 0), int(second or 0)
    return Parts(year, number, int(day), len(first) <= 2 and month.isdigit(), time, fraction, _offset(zone))


def _is_weekday(name: str) -> bool:
    return _ENGLISH.get(name) == _WEEKDAY or name in _foreign_names(True)


def _offset(zone: str) -> int | None:
    if not zone or zone.isalpha():
        return 0 if zone else None
    signed = zone.lstrip("utcgm").replace(":", "")
    return (60 * int(signed[1:3]) + int(signed[3:] or 0)) * (-1 if signed[0] == "-" else 1)


@cache
def _foreign_names(of_weekdays: bool) -> dict[str, int]:
    """Each name's number from 1. A name that two languages use differently is left out."""
    meanings: dict[str, set[int]] = {}
    for language in _LANGUAGES:
        names = importlib.import_module(f"dateparser.data.date_translation_data.{language}").info
        for number, english in enumerate(_WEEKDAYS if of_weekdays else _MONTHS, 1):
            for name in names[english]:
                meanings.setdefault(name.lower(), set()).add(1 if of_weekdays else number)
    return {name: numbers.pop() for name, numbers in meanings.items() if len(numbers) == 1}
