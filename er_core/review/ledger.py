"""A folder's answers in memory: what they imply, and which of them a new answer would contradict."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from filelock import FileLock

from er_core.resolve.answer_log import AnswerLog
from er_core.resolve.answer_rows import WITHDRAWN
from er_core.resolve.answers import ANSWER_TYPES
from er_core.resolve.records import Records

LOCK = ".erflow-review.lock"

Pair = tuple[int, int]
"""Two positions, the lower first."""
Trail = dict[int, int]
"""The records that confirmed pairs tie to one record, each with the next on the way back to it."""


def ordered(a: int, b: int) -> Pair:
    return min(a, b), max(a, b)


class Rule(NamedTuple):
    tags: np.ndarray
    """By position. Records with different tags, neither of them 0, never share an entity."""
    fault: str


@dataclass(frozen=True)
class Conflict:
    reason: str
    pairs: list[Pair]
    """The earlier answers that it rests on."""


class Ledger:
    """Follows the answer log, and reads it again only once someone else has written to it."""

    def __init__(self, folder: Path, records: Records, rules: Sequence[Rule] = ()) -> None:
        self._log, self._records, self._rules = AnswerLog(folder), records, rules
        self._turn = FileLock(folder / LOCK, poll_interval=0.005)
        self.revision = 0
        self._read()

    def refresh(self) -> None:
        if self._stamp() != self._known:
            self._read()

    def add(self, pairs: Iterable[Pair], label: int, origin: str) -> list[Pair] | Conflict:
        """Put answers on disk, all or none, and give those that were new."""
        with self._turn:  # no other review may answer between the check and the write
            self.refresh()
            new = [pair for pair in dict.fromkeys(pairs) if self.labels.get(pair) != label]
            check = self._against_match if label else self._against_no_match
            if conflict := next(filter(None, map(check, new)), None):
                return conflict
            self._write(new, label, origin)
        return new

    def withdraw(self, pairs: Iterable[Pair], label: int, origin: str) -> None:
        """Take answers back, except those that have since been changed, as in another tab."""
        with self._turn:
            self.refresh()
            self._write([pair for pair in pairs if self.labels.get(pair) == label], WITHDRAWN, origin)

    def verdict(self, pair: Pair) -> int | None:
        """The label that a pair has, or that the other answers and the rules leave it."""
        if pair in self.labels:
            return self.labels[pair]
        if pair[1] in self._trail(pair[0]):
            return 1
        return 0 if self._against_match(pair) else None

    def frame(self) -> pd.DataFrame:
        rows = [(*pair, label, self.places[pair]) for pair, label in self.labels.items()]
        return pd.DataFrame(rows, columns=list(ANSWER_TYPES)).astype(ANSWER_TYPES)

    def _against_no_match(self, pair: Pair) -> Conflict | None:
        if self.labels.get(pair) == 1:
            return Conflict("This pair is already answered as a match.", [pair])
        if pair[1] in (trail := self._trail(pair[0])):
            return Conflict("These matches make the two records one thing.", _way_back(trail, pair[1]))
        return None

    def _against_match(self, pair: Pair) -> Conflict | None:
        if self.labels.get(pair) == 0:
            return Conflict("This pair is already answered as no match.", [pair])
        one, other = map(self._trail, pair)

        def joining(a: int, b: int, fault: str, *more: Pair) -> Conflict:
            names = f"{self._records.describe(a)} and {self._records.describe(b)}"
            pairs = [*more, *_way_back(one, a), *_way_back(other, b)]
            return Conflict(f"It would put {names} in one entity, but {fault}.", pairs)

        for a in one:
            for b in self._partners[0].get(a, set()) & other.keys():
                return joining(a, b, "they are answered as no match", ordered(a, b))
        for tags, fault in self._rules:
            tagged = [record for trail in (one, other) for record in [r for r in trail if tags[r]][:1]]
            if len(tagged) == 2 and tags[tagged[0]] != tags[tagged[1]]:
                return joining(tagged[0], tagged[1], fault)
        return None

    def _trail(self, start: int) -> Trail:
        trail, reached = {start: start}, [start]
        for record in reached:
            for partner in self._partners[1].get(record, set()) - trail.keys():
                trail[partner] = record
                reached.append(partner)
        return trail

    def _stamp(self) -> tuple[int, int] | None:
        path = self._log.path
        return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None

    def _read(self) -> None:
        stamp, answers = self._stamp(), self._log.answers(self._records)
        self.labels: dict[Pair, int] = {}
        """From the oldest to the newest."""
        self.places: dict[Pair, str] = {}
        self._partners: list[dict[int, set[int]]] = [defaultdict(set), defaultdict(set)]  # by label
        for left, right, label, place in zip(*(answers[name].tolist() for name in ANSWER_TYPES), strict=True):
            self._note((left, right), label, place)
        self._known = stamp
        self.revision += 1

    def _write(self, pairs: list[Pair], label: int, origin: str) -> None:
        if pairs:
            self._log.record(self._records, pairs, label, origin)
            self._known = self._stamp()
            self.revision += 1
        for pair in pairs:
            self._note(pair, label, origin)

    def _note(self, pair: Pair, label: int, place: str) -> None:
        if (earlier := self.labels.pop(pair, None)) is not None:
            for a, b in (pair, pair[::-1]):
                self._partners[earlier][a].remove(b)
        if label != WITHDRAWN:
            self.labels[pair], self.places[pair] = label, place
            for a, b in (pair, pair[::-1]):
                self._partners[label][a].add(b)


def labels_of(answers: pd.DataFrame) -> dict[Pair, int]:
    rows = answers[["left", "right", "label"]].to_numpy().tolist()
    return {(left, right): label for left, right, label in rows}


def _way_back(trail: Trail, record: int) -> list[Pair]:
    pairs = []
    while trail[record] != record:
        pairs.append(ordered(record, trail[record]))
        record = trail[record]
    return pairs
