"""A review of one result folder, shared by every tab.

An answer goes to disk, and the next question comes from the latest lesson, so neither waits for learning.
`catch_up` does all that is slow. Nothing that must last is kept here: it is all in the folder.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from er_core.errors import UserError
from er_core.resolve import folder
from er_core.review import audit, browsing
from er_core.review.display import Display, Key, Shown
from er_core.review.grouping import Order
from er_core.review.ledger import Conflict, Ledger, Pair, ordered
from er_core.review.worker import Worker, WorkerLost

if TYPE_CHECKING:
    from er_core.review.learner import Learner

PAGE, AUDIT, SPLIT = "the review page", "the review page's audit", "a split on the review page"

_POLL_SECONDS = 0.25
_RETRY_SECONDS = 3

KeyPair = tuple[Key, Key]


class Session:
    def __init__(self, out: Path, learner: "Learner | Worker") -> None:
        self._out, self._learner = out, learner
        self._lock, self._wake = threading.RLock(), threading.Event()
        self._trouble = self._finish_failure = ""
        self._is_opening = self._lost_worker = False
        self._attempt: dict[Pair, int] | None = None
        self._finishes_wanted, self._lessons = 0, 0
        self._written: list[tuple[str, str]] | None = None
        self._open()

    def question(self, skipped: Sequence[KeyPair] = ()) -> Shown:
        """The first that is neither skipped, nor answered, nor settled by other answers."""
        with self._current():
            return {"pair": self._first_open(self._lesson.questions, skipped)}

    def audit(self, skipped: Sequence[KeyPair] = ()) -> Shown:
        """The audit of the result as written. There is no estimate until the whole sample has been seen."""
        with self._current():
            sample, pair = self._opened.sample, self._first_open(self._opened.sample.pairs, skipped)
            verdicts = [self._ledger.verdict(drawn) for drawn in sample.pairs]
            done = sample.pairs and pair is None
            return {
                "pair": pair,
                "size": len(verdicts),
                "done": len(verdicts) - verdicts.count(None),
                "population": sample.population,
                "behind": self._is_behind(),
                "estimate": asdict(audit.estimate(verdicts, sample.population)) if done else None,
            }

    def pair(self, pair: KeyPair) -> Shown:
        with self._current():
            return self._display.pair(self._display.pairs([pair])[0])

    def answer(self, pair: KeyPair, label: int, origin: str = PAGE) -> Shown:
        """Gives the `saved` answers, for `withdraw`, once they are on disk; or else the `conflict`."""
        with self._current():
            return self._add(self._display.pairs([pair]), label, origin)

    def split(self, record: Key, others: Sequence[Key]) -> Shown:
        """Reject a record's pairs with the others shown, and with the rest of those that hold it there."""
        with self._current():
            position, *shown = self._display.positions([record, *others])
            pairs, grouping = [ordered(position, other) for other in shown], self._lesson.grouping
            if grouping.sizes[grouping.entity[position]] > browsing.MOST_MEMBERS:
                ends = grouping.links(grouping.entity[position])[["left", "right"]].to_numpy()
                pairs += [ordered(*pair) for pair in ends[(ends == position).any(axis=1)].tolist()]
            return self._add(pairs, 0, SPLIT)

    def withdraw(self, pairs: Sequence[KeyPair], label: int) -> None:
        with self._current():
            self._ledger.withdraw(self._display.pairs(pairs), label, PAGE)
        self._wake.set()

    def answers(self, offset: int = 0) -> Shown:
        with self._current():
            return browsing.answer_page(self._display, self._ledger, offset)

    def entities(self, query: str = "", order: Order = "weakest", offset: int = 0) -> Shown:
        with self._current():
            display, grouping = self._display, self._lesson.grouping
        return browsing.entity_page(display, grouping, query, order, offset)  # a search holds no answer up

    def entity(self, record: Key) -> Shown:
        with self._current():
            [position] = self._display.positions([record])
            return browsing.entity_of(self._display, self._lesson.grouping, self._ledger.labels, position)

    def finish(self) -> None:
        """Have the result rewritten. `status` tells when it has been."""
        with self._lock:
            self._finishes_wanted += 1
            self._written, self._finish_failure = None, ""
        self._wake.set()

    def status(self) -> Shown:
        with self._current():
            is_learning = not self._trouble and self._ledger.labels != self._lesson.labels
            activity = "opening" if self._is_opening else "learning" if is_learning else ""
            return {
                "folder": self._out.absolute().name,
                "answers": len(self._ledger.labels),
                "behind": self._is_behind(),
                "activity": "writing" if self._finishes_wanted else activity,
                "trouble": self._finish_failure or self._trouble,
                "finishing": self._finishes_wanted > 0,
                "written": self._written,
                "version": f"{self._lessons}.{self._ledger.revision}",
            }

    def catch_up(self) -> None:
        """One round of the slow work: open a result that a rerun wrote, then write or learn if need be."""
        finishes, trouble, written = self._finishes_wanted, "", None
        try:
            self._follow_folder()
            if finishes:
                written = self._learner.finish()
                self._follow_folder()
            else:
                self._learn()
        except (UserError, OSError) as error:
            trouble = str(error)
            self._lost_worker |= isinstance(error, WorkerLost)
        with self._lock:
            self._is_opening, self._trouble = False, trouble
            if finishes:
                self._finishes_wanted -= finishes
                self._written = written
                self._finish_failure = "" if written else f"The result was not rewritten. {trouble}"

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Keep catching up on a thread. Leaving drops any learning under way, but waits for a Finish."""
        stopping = threading.Event()

        def work() -> None:
            while not stopping.is_set():
                self._wake.clear()
                self.catch_up()
                self._wake.wait(_RETRY_SECONDS if self._trouble else _POLL_SECONDS)

        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        try:
            yield
        finally:
            while self._finishes_wanted and thread.is_alive():
                thread.join(_POLL_SECONDS)
            stopping.set()
            self._wake.set()
            self._learner.close()
            thread.join()

    @contextmanager
    def _current(self) -> Iterator[None]:
        with self._lock:
            self._ledger.refresh()
            yield

    def _open(self) -> None:
        opened = self._learner.open()
        display = Display(opened.problem, opened.job)
        ledger = Ledger(self._out, opened.problem.records, opened.rules)
        with self._lock:
            self._opened, self._display, self._ledger, self._lesson = opened, display, ledger, opened.lesson
            self._lost_worker = False
            self._lessons += 1

    def _follow_folder(self) -> None:
        if is_new := folder.version(self._out) != self._opened.version:
            self._attempt = None
        if is_new or self._lost_worker:
            self._is_opening = True
            self._open()

    def _learn(self) -> None:
        with self._current():
            self._is_opening = False
            if self._ledger.labels == self._lesson.labels:
                return
            if self._ledger.labels == self._attempt and self._trouble:
                raise UserError(self._trouble)  # the same answers would fail in the same way
            self._attempt, answers = dict(self._ledger.labels), self._ledger.frame()
        lesson = self._learner.learn(answers)
        with self._lock:
            self._lesson, self._attempt = lesson, None
            self._lessons += 1

    def _is_behind(self) -> bool:
        return self._ledger.labels != self._opened.lesson.labels

    def _first_open(self, pairs: Sequence[Pair], skipped: Sequence[KeyPair]) -> Shown | None:
        passed = set(self._display.pairs(skipped, missing_ok=True))
        waiting = (pair for pair in pairs if pair not in passed and self._ledger.verdict(pair) is None)
        return next(map(self._display.pair, waiting), None)

    def _add(self, pairs: Sequence[Pair], label: int, origin: str) -> Shown:
        if any(left == right for left, right in pairs):
            raise UserError("A record cannot be paired with itself.")
        added = self._ledger.add(pairs, label, origin)
        if isinstance(added, Conflict):
            answers = browsing.answer_rows(self._display, self._ledger, added.pairs)
            return {"conflict": {"reason": added.reason, "answers": answers}}
        self._wake.set()
        keys = self._display.keys([position for pair in added for position in pair])
        return {"saved": {"pairs": list(zip(keys[::2], keys[1::2], strict=True)), "label": label}}
