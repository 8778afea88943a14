"""A saved result as a `Result` again, to learn further from and to save back."""

from dataclasses import replace
from pathlib import Path

import er_core.engine as engine
from er_core.errors import UserError
from er_core.resolve import folder, steps
from er_core.resolve.answer_log import AnswerLog
from er_core.resolve.earlier import Earlier
from er_core.resolve.outcome import Outcome
from er_core.resolve.problem import Problem, applied_a_model
from er_core.resolve.result import Result
from er_core.resolve.sheets import log_answers


class Replaced(UserError):  # noqa: N818
    """Another run has written the folder since it was opened."""


def reopen(out: Path) -> Result:
    """The stored result. `problem.answers` are all of the folder's, even those newer than its outcome.

    The answers of a filled-in sheet go into the log. `problem.model` is None unless the result came from
    `--model`, so `steps.learn` does the right thing.
    """
    with folder.locked(out):
        stored = folder.stored_folder(out)
        log_answers(out)
        model, outcome, earlier = (
            engine.Model.load(out / folder.MODEL),
            Outcome.load(stored),
            Earlier.load(out),
        )
        problem = Problem.load(stored, model if applied_a_model(stored) else None)
    problem = replace(
        problem, answers=AnswerLog(out).answers(problem.records), given=problem.given[:0], notes=[]
    )
    return Result(problem, steps.prepare(problem), model, outcome, previous=out, earlier=earlier)


def save_back(result: Result, out: Path) -> Result:
    """Rewrite the folder from `dataclasses.replace(reopen(out), problem=..., model=..., outcome=...)`.

    Entity ids carry over, and records are merged by the same rules. Gives the result to go on from, whose
    `entity_ids` are those written. Raises `Replaced`, and writes nothing, if the folder has changed since.
    """
    with folder.locked(out):
        if result.earlier is None or folder.version(out) != result.earlier.version:
            raise Replaced(
                f"Another run has replaced the result in {out}. Your answers are saved; open it again."
            )
        result.publish(out)
        return replace(result, earlier=Earlier.load(out))
