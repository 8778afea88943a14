"""Answers in the form that outlasts a run: about records as they were then, not about positions."""

import numpy as np
import pandas as pd

from er_core.resolve.answers import ANSWER_TYPES, SIDES
from er_core.resolve.identity import recognise
from er_core.resolve.records import Records

WITHDRAWN = -1
"""The label that takes back the earlier answers about a pair."""

_FIELDS = ("source", "id", "text")
COLUMNS = {
    **{f"{side}_{field}": "str" for side in SIDES for field in _FIELDS},
    "label": "int64",
    "origin": "str",
    "place": "str",
    "made": "int64",
}
"""`place` is the origin with a line, if it has one. `made` is in nanoseconds since 1970."""
NAMING = [f"{side}_{field}" for side in SIDES for field in _FIELDS]
_NO_ROWS = pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in COLUMNS.items()})


def typed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[list(COLUMNS)].astype(COLUMNS)


def no_rows() -> pd.DataFrame:
    return _NO_ROWS.copy(deep=False)


def rows_of(answers: pd.DataFrame, records: Records, made: int) -> pd.DataFrame:
    """From `left, right, label, origin, place`."""
    if answers.empty:
        return no_rows()
    sides = [records.remember(answers[side].to_numpy()).add_prefix(f"{side}_") for side in SIDES]
    return typed(pd.concat([*sides, answers.reset_index(drop=True)], axis=1).assign(made=made))


def unseen(rows: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    repeated = pd.concat([known, rows]).duplicated([*NAMING, "label", "made"]).to_numpy()
    return rows[~repeated[len(known) :]]


def located(rows: pd.DataFrame, records: Records) -> pd.DataFrame:
    """The rows from the oldest on, with positions `left < right`; `left` is -1 unless both are present."""
    rows = rows.sort_values("made", kind="stable", ignore_index=True)
    sides = [rows[[f"{side}_{field}" for field in _FIELDS]].set_axis(_FIELDS, axis=1) for side in SIDES]
    left, right = np.sort(recognise(pd.concat(sides, ignore_index=True), records).reshape(2, -1), axis=0)
    return rows.assign(left=np.where(left == right, -1, left), right=right)


def latest(placed: pd.DataFrame) -> pd.DataFrame:
    """Of located rows, the last about each pair that is present, unless it withdraws the answer."""
    last = placed[placed["left"] >= 0].drop_duplicates(list(SIDES), keep="last")
    return last[last["label"] != WITHDRAWN].reset_index(drop=True)


def in_force(rows: pd.DataFrame, records: Records) -> pd.DataFrame:
    return latest(located(rows, records))[list(ANSWER_TYPES)]
