"""The rules of `--merge`, each as a preference among the records."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from er_core.data.grid import is_blank, listed
from er_core.errors import UserError
from er_core.resolve.columns import Column, columns_named
from er_core.resolve.records import Records

EVERY_COLUMN = "*"
RULES = "common, longest, newest:COLUMN or source:NAME"


def preferences(
    records: Records, columns: Sequence[Column], rules: Mapping[str, str]
) -> list[np.ndarray | None]:
    """For each column, a number by position that is higher for a cell to prefer, or None for `common`."""
    by_column = [rules.get(EVERY_COLUMN, "common")] * len(columns)
    for name, rule in rules.items():
        for at in columns_named("--merge", [name], columns) if name != EVERY_COLUMN else ():
            by_column[at] = rule
    shared = {rule: _by_record(records, columns, rule) for rule in rules.values()}
    return [
        records.cells(column).str.len().to_numpy() if rule == "longest" else shared.get(rule)
        for column, rule in zip(columns, by_column, strict=True)
    ]


def _by_record(records: Records, columns: Sequence[Column], rule: str) -> np.ndarray | None:
    kind, _, argument = rule.partition(":")
    if rule in ("common", "longest"):
        return None
    if kind == "newest" and argument:
        return _recency(records, columns[columns_named("--merge", [argument], columns)[0]], argument)
    if kind == "source" and argument:
        return _source_order(records, argument)
    raise UserError(f"--merge: there is no rule {rule!r}. Choose from: {RULES}.")


def _source_order(records: Records, argument: str) -> np.ndarray:
    known = records.source_names
    wanted = [argument] if argument in known else [name.strip() for name in argument.split(",")]
    for name in wanted:
        if name not in known:
            raise UserError(f"--merge: there is no source {name!r}. The sources are {listed(known, 10)}.")
    places = [wanted.index(name) if name in wanted else len(wanted) for name in known]
    return -np.repeat(places, np.diff(records.starts))


def _recency(records: Records, column: Column, name: str) -> np.ndarray:
    """Ranks of a column of dates, or of numbers such as years. A record with neither is the oldest."""
    cells = records.cells(column)
    needed = max((~is_blank(cells)).sum() / 2, 1)
    when = pd.to_numeric(cells, errors="coerce")
    if when.count() < needed:
        when = pd.concat(
            _dates(cells.iloc[start : start + len(table.records)], f"{name!r} of {table.label}")
            for start, table in zip(records.starts, records.tables, strict=False)
        )
    if when.count() < needed:
        raise UserError(f"--merge: newest needs dates or numbers, and most of column {name!r} is neither.")
    return when.rank(method="dense").fillna(0).to_numpy("int64")


def _dates(cells: pd.Series, name: str) -> pd.Series:
    from er_core.text.dates import with_iso_dates

    spelled, otherwise = (with_iso_dates(cells.to_frame("date"), first)["date"] for first in (True, False))
    if len(doubtful := cells[spelled != otherwise]):
        raise UserError(
            f"--merge: nothing in column {name} tells the day from the month in {doubtful.iloc[0]!r}. "
            "Write the dates as year-month-day."
        )
    spelled = spelled.str.replace(r" (\d\d)-(\d\d)-(\d\d)$", r" \1:\2:\3", regex=True)
    return pd.to_datetime(spelled, format="ISO8601", errors="coerce", utc=True)
