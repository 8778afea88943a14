"""Which columns are compared: lined up, picked, ignored, or as a saved model names them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from er_core.data.arrow_text import row_texts
from er_core.data.counters import is_counter
from er_core.data.grid import listed, unique_names
from er_core.data.tables import Table
from er_core.errors import UserError
from er_core.resolve.request import Request

Column = tuple[str | None, ...]
"""A lined-up column: its name in each table, or None where a table lacks it."""
_UNNAMED = re.compile(r"column_1|Unnamed: 0")
"""The index that pandas or R writes, as we and pandas name it."""


def chosen_columns(tables: Sequence[Table], request: Request) -> list[Column]:
    from er_core.data.align import line_up

    # Checked first, since lining up is already work.
    everything = [(name,) for table in tables for name in table.records.columns]
    # Ids are never compared, so to ignore them is no fault.
    ids = {table.id_column.casefold() for table in tables if table.id_column}
    ids -= {name.casefold() for (name,) in everything}
    ignore = [name for name in request.ignore if name.casefold() not in ids]
    for option, names in (("--columns", request.columns), ("--ignore", ignore)):
        columns_named(option, names, everything)
    columns = line_up([table.records for table in tables], request.align or None)
    picked = columns_named("--columns", request.columns, columns) or range(len(columns))
    ignored = columns_named("--ignore", ignore, columns)
    if not (kept := [columns[at] for at in picked if at not in ignored]):
        raise UserError("--ignore leaves no column to compare.")
    named = {name.casefold() for name in (*request.columns, *request.must_agree, *request.align)}
    unasked = [column for column in kept if named.isdisjoint(map(str.casefold, _names(column)))]
    counters = [column for column in unasked if _numbers_rows(tables, column)]
    rest = [column for column in kept if column not in counters]
    # Where little else tells the rows apart, as with the flats of one house, the numbers count.
    return rest if counters and _tell_rows_apart(tables, rest) else kept


def _numbers_rows(tables: Sequence[Table], column: Column) -> bool:
    """Whether it is an id by another name, so no evidence. A named one in two tables may be a shared key."""
    held = [(table, name) for table, name in zip(tables, column, strict=True) if name is not None]
    if len(held) > 1 and not all(_UNNAMED.fullmatch(name) for _, name in held):
        return False
    return all(is_counter(table.records[name]) for table, name in held)


def _tell_rows_apart(tables: Sequence[Table], columns: Sequence[Column]) -> bool:
    for at, table in enumerate(tables):
        names = [name for column in columns if (name := column[at]) is not None]
        if not names or 2 * row_texts(table.records[names]).nunique() < len(table.records):
            return False
    return True


def model_columns(tables: Sequence[Table], learned: Sequence[Column]) -> list[Column]:
    """The model's columns in these tables, each under any name that the model knows it by."""
    by_table, faults = [], []
    for at, table in enumerate(tables):
        present = {name.casefold(): name for name in table.records.columns}
        found: list[str | None] = []
        missing = []
        for column in learned:
            own = column[at : at + 1] if len(column) == len(tables) else column
            if own == (None,):
                found.append(None)
                continue
            known = [name for name in (*own, *column) if name is not None]
            spellings = (name if name in table.records else present.get(name.casefold()) for name in known)
            found.append(next(filter(None, spellings), None))
            if found[-1] is None and None not in own:
                missing.append(repr(known[0]))
        by_table.append(found)
        if missing:
            faults.append(f"{table.label} lacks {listed(missing, 30)}")
    columns = list(zip(*by_table, strict=True))
    # Some of the model's own tables lacked these too, but one must have them.
    absent = [repr(spelled_out(old)) for old, new in zip(learned, columns, strict=True) if not _names(new)]
    if absent and not faults:
        faults.append(f"no input has {listed(absent, 30)}")
    if faults:
        raise UserError(f"The model needs columns that are missing: {'; '.join(faults)}.")
    return columns


def all_columns(tables: Sequence[Table], compared: Sequence[Column]) -> list[Column]:
    """The compared columns and the rest, which go together by name, in the order of the tables."""
    found: dict[Column | tuple[str, int], list[str | None]] = {}
    for at, table in enumerate(tables):
        lined_up, seen = {column[at]: column for column in compared}, Counter[str]()
        for name in table.records.columns:
            seen[name.casefold()] += 1
            key = lined_up.get(name, (name.casefold(), seen[name.casefold()]))
            found.setdefault(key, [None] * len(tables))[at] = name
    return [tuple(names) for names in found.values()]


def columns_named(option: str, names: Iterable[str], columns: Sequence[Column]) -> list[int]:
    """The places of the columns that have one of these names in any table. An exact spelling wins."""
    places: set[int] = set()
    for name in names:
        exact = [at for at, column in enumerate(columns) if name in column]
        folded = [
            at for at, column in enumerate(columns) if name.casefold() in map(str.casefold, _names(column))
        ]
        if not folded:
            known = dict.fromkeys(repr(name) for column in columns for name in _names(column))
            raise UserError(f"{option}: there is no column {name!r} among {listed(list(known), 30)}.")
        places.update(exact or folded)
    return sorted(places)


def headings(columns: Sequence[Column]) -> list[str]:
    """A name of its own for each column."""
    return unique_names([_names(column)[0] for column in columns])


def spelled_out(column: Column) -> str:
    """Every name of a column, as in "title = name"."""
    return " = ".join(dict.fromkeys(_names(column)))


def _names(column: Column) -> list[str]:
    return [name for name in column if name is not None]
