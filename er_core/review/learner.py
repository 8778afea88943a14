"""All the work of a review that grows with the tables: opening a result, learning again, and saving."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import er_core.engine as engine
from er_core.engine.decision import entity_tags
from er_core.resolve import folder, steps
from er_core.resolve.answer_log import AnswerLog
from er_core.resolve.columns import spelled_out
from er_core.resolve.problem import Problem
from er_core.resolve.reopen import reopen, save_back
from er_core.resolve.result import Result
from er_core.resolve.review import questions
from er_core.resolve.sheets import log_answers
from er_core.review import audit
from er_core.review.grouping import Grouping
from er_core.review.ledger import Pair, Rule, labels_of, ordered

if TYPE_CHECKING:
    from er_core.engine import Candidates, Job


@dataclass(frozen=True, eq=False)
class Lesson:
    """What the model makes of the records, given some answers."""

    labels: dict[Pair, int]
    grouping: Grouping
    questions: list[Pair]


@dataclass(frozen=True, eq=False)
class Opened:
    """The result as it is in the folder."""

    version: str | None
    problem: Problem
    job: "Job"
    rules: list[Rule]
    lesson: Lesson
    sample: audit.Sample


class Learner:
    def __init__(self, out: Path, audit_size: int) -> None:
        self._out, self._audit_size = out, audit_size

    def open(self) -> Opened:
        with folder.locked(self._out):
            result, self._version = reopen(self._out), folder.version(self._out)
            written = pd.read_parquet(self._out / folder.STORED / "answers.parquet")
        self._result, self._learned = result, labels_of(written)
        self._candidates: Candidates | None = None
        problem, lesson = result.problem, self._lesson()
        # Built here, these reach the page's process in one chunk, where taking a row does not copy the rest.
        problem.records.remember(np.array([0]))
        first_right = int(problem.records.starts[1]) if problem.link else None
        sample = audit.draw(lesson.grouping, self._audit_size, first_right)
        return Opened(self._version, problem, result.job, _rules(result), lesson, sample)

    def learn(self, answers: pd.DataFrame) -> Lesson:
        self._learn(answers)
        return self._lesson()

    def finish(self) -> list[tuple[str, str]]:
        """Rewrite the folder with all of its answers, and give the summary's lines."""
        with folder.locked(self._out):
            if folder.version(self._out) != self._version:
                self.open()
            log_answers(self._out)  # those of a sheet that was filled in meanwhile
            self._learn(AnswerLog(self._out).answers(self._result.problem.records))
            before = set(self._out.iterdir())
            save_back(self._result, self._out)
            kept = sorted(path.name for path in set(self._out.iterdir()) - before if "-kept-" in path.name)
        return [*self._result.summary.lines(), *(("Kept", f"your changed file as {name}") for name in kept)]

    def close(self) -> None:
        """Nothing runs between calls."""

    def _learn(self, answers: pd.DataFrame) -> None:
        result, labels = self._result, labels_of(answers)
        problem, job = replace(result.problem, answers=answers), result.job
        model, outcome = result.model, result.outcome
        if labels != self._learned:
            if self._candidates is None:
                self._candidates = engine.retrieve(job)
            model = steps.learn(problem, job, self._candidates)
            outcome = steps.decide(problem, job, model, engine.score(job, self._candidates, model))
        self._result, self._learned = replace(result, problem=problem, model=model, outcome=outcome), labels

    def _lesson(self) -> Lesson:
        result = self._result
        asked = questions(result.problem, result.job, result.outcome)[["left", "right"]].to_numpy().tolist()
        grouping = Grouping(result.outcome, result.entity_ids)
        return Lesson(self._learned, grouping, [ordered(*pair) for pair in asked])


def _rules(result: Result) -> list[Rule]:
    problem = result.problem
    names = (spelled_out(problem.columns[at]) for at in problem.must_agree)
    faults = [f"they differ in {name}, which must agree" for name in names]
    faults += [f"the relation is {result.model.relation}"] * 2
    tags = entity_tags(result.job, result.model, problem.must_agree)
    return [Rule(column, fault) for column, fault in zip(tags.T, faults, strict=False)]
