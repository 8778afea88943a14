"""One date as year-month-day, once its column has settled what its spelling leaves open."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np

from er_core.text.date_spellings import Parts, date_parts
from er_core.text.serial_dates import EPOCH, SERIAL

COMPACT = r"(1[6-9]\d\d|20\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
MIDNIGHT = (0, 0, 0)
_COMPACT, _SERIAL = re.compile(COMPACT, re.ASCII), re.compile(SERIAL, re.ASCII)
_CENTURY_PIVOT = 40
"""A two-digit year below this is read as 20xx, unless other dates tell."""


def usual_year(short: str) -> int:
    return int(short) + (2000 if int(short) < _CENTURY_PIVOT else 1900)


@dataclass(frozen=True)
class Reading:
    day_first: bool = True
    years: Mapping[str, int] = field(default_factory=dict)
    """Two-digit years that are not in their usual century."""
    serials: tuple[int, int] | None = None
    """The span of numbers that are a spreadsheet's dates."""
    in_utc: bool = False
    """Whether times are moved to UTC. Midnight never is, as it stands for the day."""
    exact: bool = False
    """Spell a time as ISO 8601 does, in full, and not as the one word that is compared."""

    def iso(self, value: str) -> str:
        """What is no date stays as it is."""
        if _COMPACT.fullmatch(value):
            return f"{value[:4]}-{value[4:6]}-{value[6:]}"
        if _SERIAL.fullmatch(value):
            number = np.array([float(value.replace(",", "."))])
            return self.of_serials(number)[0] if self.are_serials(number)[0] else value
        return self.of_parts(parts) if (parts := date_parts(value)) else value

    def are_serials(self, numbers: np.ndarray) -> np.ndarray:
        low, high = self.serials or (0, 0)
        return (low <= numbers) & (numbers < high)

    def of_serials(self, numbers: np.ndarray) -> list[str]:
        moments = np.datetime_as_string(EPOCH + np.round(numbers * 86_400).astype("timedelta64[s]")).tolist()
        if self.exact:
            return moments
        return [moment.removesuffix("T00:00:00").replace("T", " ").replace(":", "-") for moment in moments]

    def of_parts(self, parts: Parts) -> str:
        """An impossible date keeps its digits, since a typo is still evidence."""
        year, month, day, swappable, time, fraction, offset = parts
        if swappable and not self.day_first:
            day, month = month, day
        if month > 12 >= day:  # only the other order is possible
            day, month = month, day
        if len(year) == 2:
            year = str(self.years.get(year) or usual_year(year))
        if offset and (self.exact or (self.in_utc and time != MIDNIGHT)):
            with suppress(ValueError, OverflowError):
                moved = datetime(int(year), month, day, *time) - timedelta(minutes=offset)
                year, month, day = f"{moved.year:04}", moved.month, moved.day
                time = moved.hour, moved.minute, moved.second
        date = f"{year}-{month:02}-{day:02}"
        if self.exact:
            return f"{date}T{time[0]:02}:{time[1]:02}:{time[2]:02}.{fraction[:6]:0<6}"
        return date if time == MIDNIGHT else f"{date} {time[0]:02}-{time[1]:02}-{time[2]:02}"
