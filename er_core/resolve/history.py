"""The answers that count in a run: the labels given to it, on top of those that result folders hold."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from er_core.data.grid import counted, listed
from er_core.resolve.answer_rows import NAMING, WITHDRAWN, latest, located, no_rows
from er_core.resolve.answers import ANSWER_TYPES, SIDES, check_chains, refusal
from er_core.resolve.records import Records
from er_core.resolve.sheets import folder_rows

_PAIR = list(SIDES)
_MOST_NAMED = 3


class Gathered(NamedTuple):
    answers: pd.DataFrame
    given: pd.DataFrame
    """The labels that say something new."""
    notes: list[str]


def gather(labels: pd.DataFrame, folders: Sequence[Path], records: Records) -> Gathered:
    """The latest answer about a pair counts, and `labels` are the latest of all. Writes nothing."""
    answers, given, notes = labels, labels, []
    rows = pd.concat([no_rows().assign(pending=False), *map(folder_rows, folders)], ignore_index=True)
    if len(rows):
        placed = located(rows, records)
        present = placed[placed["left"] >= 0]
        given = _news(labels, present, records)
        every = pd.concat([present, given.assign(pending=True)], ignore_index=True)
        answers, notes = latest(every), [*_changes(every, records), *_absent(placed)]
    answers = answers[list(ANSWER_TYPES)].sort_values(_PAIR, ignore_index=True)
    check_chains(answers, records)
    return Gathered(answers, given, notes)


def _news(labels: pd.DataFrame, present: pd.DataFrame, records: Records) -> pd.DataFrame:
    standing = present.drop_duplicates(_PAIR, keep="last")[[*_PAIR, "label", "origin", "place", "pending"]]
    both = labels.merge(standing, how="left", on=_PAIR, suffixes=("", "_now"))
    both = both[both["label"] != both["label_now"]]
    said = [*_PAIR, "label", "origin"]
    # A file that is passed in every run must not undo a correction made elsewhere since.
    stale = pd.MultiIndex.from_frame(both[said]).isin(pd.MultiIndex.from_frame(present[said]))
    stale &= ((both["origin"] != both["origin_now"]) & (both["label_now"] != WITHDRAWN)).to_numpy()
    if len(torn := both[stale | both["pending"].eq(True)]):
        row = torn.iloc[0]
        fault = f"are labelled {row['label']}, but {_answer(row, '_now')}. Keep one answer"
        raise refusal(labels, records, row["left"], row["right"], fault)
    return both[labels.columns].reset_index(drop=True)


def _changes(every: pd.DataFrame, records: Records) -> list[str]:
    """Names the pairs whose answer this run is the first to see overruled."""
    is_last = ~every.duplicated(_PAIR, keep="last")
    before = every[~is_last].drop_duplicates(_PAIR, keep="last")
    both = every[is_last].merge(before, on=_PAIR, suffixes=("", "_before"))
    both = both[(both["label"] != both["label_before"]) & (both["pending"] | both["pending_before"])]
    both = both[both["label_before"] != WITHDRAWN]
    named = [
        f"{records.describe(row['left'])} and {records.describe(row['right'])} are "
        f"{_answer(row)}, no longer {_answer(row, '_before')}"
        for _, row in both.head(_MOST_NAMED).iterrows()
    ]
    return named + [f"{len(both) - len(named):,} more changed"] * (len(both) > len(named))


def _absent(placed: pd.DataFrame) -> list[str]:
    last = placed[placed["left"] < 0].drop_duplicates(NAMING, keep="last")
    if not len(last := last[last["label"] != WITHDRAWN]):
        return []
    pairs = [f"{a!r} and {b!r}" for a, b in zip(last["left_id"], last["right_id"], strict=True)]
    return [
        f"{counted(len(last), 'earlier answer')} kept but not used, since a record is gone or its id now "
        f"names another: {listed(pairs, _MOST_NAMED)}"
    ]


def _answer(row: pd.Series, when: str = "") -> str:
    label = int(row[f"label{when}"])
    return f"{'unanswered' if label == WITHDRAWN else label} ({row[f'place{when}']})"
