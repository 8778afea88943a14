"""A saved result as a `Result` again, to learn further from and to save back."""

from dataclasses import replace
from pathlib import Path

import er_core.engine as engine
from er_core.errors import UserError
from er_core.resolve import folder, steps
from er_core.resolve.answer_log import AnswerLog
from er_core.resolve.outcome import Outcome
from er_core.resolve.problem import Problem
from er_core.resolve.result import Result


class Replaced(UserError):  # noqa: N818
    """Another run has written the folder since it was opened."""


def reopen(out: Path) -> Result:
    """The stored result. `problem.answers` are all of the folder's, even those newer than its outcome.

    `problem.model` is None unless the result came from `--model`, so `steps.learn` does the right thing.
    """
    stored, version = folder.stored_folder(out), folder.version(out)
    problem = Problem.load(stored)
    problem = replace(problem, answers=AnswerLog(out).answers(problem.records))
    model = engine.Model.load(out / folder.MODEL)
    return Result(problem, steps.prepare(problem), model, Outcome.load(stored), version=version)


def save_back(result: Result, out: Path) -> Result:
    """Rewrite the folder from `dataclasses.replace(reopen(out), problem=..., model=..., outcome=...)`.

    Entity ids carry over, and records are merged by the same rules. Gives the result to go on from, whose
    `entity_ids` are those written. Raises `Replaced`, and writes nothing, if the folder has changed since.
    """
    if folder.version(out) != result.version:
        raise Replaced(
            f"Another run has replaced the result in {out}. Your answers are saved; open it again."
        )
    result.save(out)
    return replace(result, version=folder.version(out))
