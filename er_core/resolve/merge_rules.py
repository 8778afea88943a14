"""The rules of `--merge`, each as a preference among the records."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from er_core.data.grid import listed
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
    from er_core.text.dates import DateColumn

    whole = records.cells(column)
    tables = [whole.iloc[start:stop] for start, stop in pairwise(records.starts)]
    dates = DateColumn.find(tables)
    when = dates.moments() if dates else [pd.to_numeric(cells, errors="coerce") for cells in tables]
    for at, (table, cells) in enumerate(zip(records.tables, tables, strict=True)):
        if dates and (doubtful := dates.doubtful(at)):
            raise UserError(
                f"--merge: nothing in column {name!r} of {table.label} tells the day from the month in "
                f"{doubtful!r}. Write the dates as year-month-day."
            )
        # Each table on its own, or one whose dates cannot be read would silently count as the oldest.
        unread = cells[when[at].isna() & cells.str.contains("[0-9]")]
        if len(unread) > when[at].count():
            raise UserError(
                f"--merge: most of column {name!r} of {table.label} cannot be read as "
                f"{'dates' if dates else 'dates or numbers'}, such as {unread.iloc[0]!r}. "
                "Write dates as year-month-day."
            )
    if not any(part.count() for part in when):
        raise UserError(f"--merge: newest needs dates or numbers, and column {name!r} is neither.")
    return pd.concat(when).rank(method="dense").fillna(0).to_numpy("int64")
