"""One spelling for the dates of a column, in however many tables it is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from er_core.text.date_reading import COMPACT, MIDNIGHT, Reading, usual_year
from er_core.text.date_spellings import SPELLED, date_parts
from er_core.text.serial_dates import PLAUSIBLE, SERIAL, serial_days, serial_range

_ANY_DATE = f"{SPELLED}|{COMPACT}"
_POSSIBLE = r"\d{4}-(?:0\d|1[0-2])-(?:[0-2]\d|3[01]).*"
_ALREADY_ISO = r"\d{4}-(?:0\d|1[0-2])-\d\d"
_LEAST_SHARE = 0.25
"""A column holds dates if more than this share of its filled cells are possible dates."""
_LEAST_AMONG_SERIALS = 0.02
_LEAST_COMPACT = 0.8
"""Eight digits are a date only where this share of such cells can be."""
_NEAR_YEARS = 10
_SAMPLE = 2000


class _Cells:
    """One table's part of a column, as distinct values."""

    def __init__(self, values: pd.Series) -> None:
        self.values = values
        self.codes, distinct = values.factorize()
        self.counts, self.texts = np.bincount(self.codes), pd.Series(distinct, dtype="str")
        self.filled = max(self.count(self.texts != ""), 1)
        compact = _matches(self.texts, COMPACT)
        if self.count(compact) > _LEAST_COMPACT * self.count(_matches(self.texts, r"\d{8}")):
            self.texts = self.texts.str.replace(f"^{COMPACT}$", r"\1-\2-\3", regex=True)
        to_read = self.texts[_matches(self.texts, SPELLED) & ~_matches(self.texts, _ALREADY_ISO)]
        found = zip(to_read.index.tolist(), map(date_parts, to_read.tolist()), strict=True)
        self.parts = {at: parts for at, parts in found if parts}
        swappable = [parts for parts in self.parts.values() if parts.swappable]
        self.votes = sum((parts.day > 12) - (parts.month > 12) for parts in swappable)
        self.is_open = not self.votes and any(parts.day != parts.month for parts in swappable)
        """Whether nothing here tells the day from the month."""

    def count(self, chosen: np.ndarray | pd.Series) -> int:
        return int(self.counts[np.asarray(chosen)].sum())

    @cached_property
    def numbers(self) -> pd.Series:
        return self.texts[_matches(self.texts, SERIAL)].str.replace(",", ".").str.strip().astype(float)

    def each_number(self) -> np.ndarray:
        return np.repeat(self.numbers.to_numpy(), self.counts[self.numbers.index])

    def spelled(self, reading: Reading) -> pd.Series:
        """The distinct values with the dates among them respelled, though not yet the serial numbers."""
        return _replaced(self.texts, list(self.parts), list(map(reading.of_parts, self.parts.values())))

    def with_serials(self, spelled: pd.Series, reading: Reading) -> pd.Series:
        serials = self.numbers[reading.are_serials(self.numbers.to_numpy())]
        return _replaced(spelled, serials.index.tolist(), reading.of_serials(serials.to_numpy()))

    def holds_dates(self, spelled: pd.Series) -> bool:
        return self.count(_matches(spelled, _POSSIBLE)) > _LEAST_SHARE * self.filled

    def each_day(self, spelled: pd.Series) -> np.ndarray:
        days = serial_days(spelled)[self.codes]
        return days[~np.isnan(days)]

    def by_row(self, distinct: pd.Series) -> pd.Series:
        return pd.Series(distinct.array.take(self.codes), self.values.index)


class DateColumn:
    """A column's cells in each table, read together: what one table leaves open, another may tell.

    Whether 01/02/2024 starts with the day is read off its own table, or else the others; `day_first` decides
    only where none tells. `expected` says that the column held dates before, as a saved model knows.
    """

    def __init__(self, tables: Sequence[pd.Series], day_first: bool = True, expected: bool = False) -> None:
        self._cells = cells = [_Cells(values) for values in tables]
        self._readings = _readings(cells, day_first)
        spelled = [own.spelled(reading) for own, reading in zip(cells, self._readings, strict=True)]
        lined_up = any(own.holds_dates(texts) for own, texts in zip(cells, spelled, strict=True))
        if any(len(own.numbers) for own in cells):
            days = np.concatenate([own.each_day(texts) for own, texts in zip(cells, spelled, strict=True)])
            for at, own in enumerate(cells):
                trusted = expected and not lined_up and 2 * len(own.each_number()) > own.filled
                span = PLAUSIBLE if trusted else serial_range(own.each_number(), days, lined_up)
                self._readings[at] = replace(self._readings[at], serials=span)
                spelled[at] = own.with_serials(spelled[at], self._readings[at])
        self._spelled = spelled

    @classmethod
    def find(
        cls, tables: Sequence[pd.Series], day_first: bool = True, expected: bool = False
    ) -> "DateColumn | None":
        """None for a column of anything else, which costs next to nothing."""
        if not expected and not any(_exceeds(cells, _ANY_DATE, _LEAST_AMONG_SERIALS) for cells in tables):
            return None
        column = cls(tables, day_first, expected)
        return column if any(map(_Cells.holds_dates, column._cells, column._spelled)) else None

    def iso(self) -> list[pd.Series]:
        return list(map(_Cells.by_row, self._cells, self._spelled))

    def days(self) -> np.ndarray:
        return np.concatenate(list(map(_Cells.each_day, self._cells, self._spelled)))

    def reading_of_new(self, table: int) -> Reading:
        """For a value that is given as a date, so a number is one wherever it can be."""
        return replace(self._readings[table], serials=self._readings[table].serials or PLAUSIBLE)

    def doubtful(self, table: int) -> str | None:
        """A date of which its own table does not tell the day from the month."""
        own = self._cells[table]
        open_ones = (at for at, p in own.parts.items() if p.swappable and p.day != p.month and own.is_open)
        return min((own.texts[at] for at in open_ones), default=None)

    def moments(self) -> list[pd.Series]:
        """To put in order, so times keep their fractions."""
        found = []
        for table, own in enumerate(self._cells):
            exact = replace(self.reading_of_new(table), exact=True)
            spelled = own.with_serials(own.spelled(exact), exact)
            found.append(own.by_row(pd.to_datetime(spelled, format="ISO8601", errors="coerce", utc=True)))
        return found


def with_iso_dates(table: pd.DataFrame, day_first: bool = True) -> pd.DataFrame:
    """The table with its columns of dates spelled year-month-day."""
    return with_like_dates([table], day_first=day_first)[0]


def with_like_dates(
    tables: Sequence[pd.DataFrame], expected: Sequence[bool] = (), day_first: bool = True
) -> list[pd.DataFrame]:
    """The same for tables whose columns are lined up. See `DateColumn`."""
    changed = {}
    for name, known in zip(tables[0], expected or [False] * tables[0].shape[1], strict=True):
        if column := DateColumn.find([table[name] for table in tables], day_first, known):
            changed[str(name)] = column.iso()
    return [
        table.assign(**{name: parts[at].array for name, parts in changed.items()}) if changed else table
        for at, table in enumerate(tables)
    ]


def with_serials_as_dates(table: pd.DataFrame, others: Sequence[pd.Series]) -> pd.DataFrame:
    """The table with those of its columns respelled that are serial numbers of dates in some other column."""
    numeric = [name for name, values in table.items() if _exceeds(values, SERIAL, 1 - _LEAST_SHARE)]
    days = [column.days() for values in others if numeric and (column := DateColumn.find([values]))]
    for name in numeric if days else ():
        own = _Cells(table[name])
        if span := next(filter(None, (serial_range(own.each_number(), some, False) for some in days)), None):
            spelled = own.with_serials(own.texts, Reading(serials=span))
            table = table.assign(**{str(name): own.by_row(spelled).array})
    return table


def _readings(cells: Sequence[_Cells], day_first: bool) -> list[Reading]:
    timed = [parts.offset for own in cells for parts in own.parts.values() if parts.time != MIDNIGHT]
    votes = sum(own.votes for own in cells)
    shared = Reading(votes > 0 if votes else day_first, _unusual_years(cells), in_utc=None not in timed)
    readings = [replace(shared, day_first=own.votes > 0) if own.votes else shared for own in cells]
    if len(cells) == 1 or not any(own.is_open for own in cells):
        return readings

    def days(at: int, reading: Reading) -> np.ndarray:
        return np.unique(cells[at].each_day(cells[at].spelled(reading)))

    told = np.concatenate([[], *(days(at, readings[at]) for at, own in enumerate(cells) if not own.is_open)])
    lead = 1 if len(told) else 2  # between two guesses, one date the other way round may be a slip
    for at in (at for at, own in enumerate(cells) if own.is_open):
        other = replace(shared, day_first=not shared.day_first)
        if np.isin(days(at, other), told).sum() >= np.isin(days(at, shared), told).sum() + lead:
            readings[at] = other
        told = np.append(told, days(at, readings[at]))
    return readings


def _unusual_years(cells: Sequence[_Cells]) -> dict[str, int]:
    """A two-digit year changes century if that brings it closer, and close, to a year written in full."""
    written = {parts.year for own in cells for parts in own.parts.values()}
    if not (short := {year for year in written if len(year) == 2}):
        return {}
    for own in cells:
        written.update(own.texts[_matches(own.texts, _ALREADY_ISO)].str.slice(0, 4).unique())
    full, years = np.array([int(year) for year in written - short] or [0]), {}
    for year in short:
        usual = usual_year(year)
        other = usual - 100 if usual >= 2000 else usual + 100
        if np.abs(full - other).min() < min(np.abs(full - usual).min(), _NEAR_YEARS):
            years[year] = other
    return years


def _matches(values: pd.Series | pa.Array, pattern: str) -> np.ndarray:
    """pandas would run some of these patterns in Python, a cell at a time."""
    cells = pa.array(values, pa.large_string()) if isinstance(values, pd.Series) else values
    found = pc.match_substring_regex(cells, f"^(?:{pattern})$", ignore_case=True)
    return found.to_numpy(zero_copy_only=False)


def _exceeds(values: pd.Series, pattern: str, share: float) -> bool:
    """Whether more than this share of the filled cells match. A sample settles only what is beyond doubt."""
    cells = pa.array(values, pa.large_string())
    filled = np.flatnonzero(pc.binary_length(cells).to_numpy())
    if len(filled) > _SAMPLE:
        sample = cells.take(filled[np.random.default_rng(0).integers(len(filled), size=_SAMPLE)])
        if _matches(sample, pattern).mean() < share / 10:
            return False
    return bool(np.count_nonzero(_matches(cells, pattern)) > share * len(filled))


def _replaced(texts: pd.Series, places: list[int], new: list[str]) -> pd.Series:
    if not places:
        return texts
    texts = texts.copy()
    texts.iloc[places] = new
    return texts
