"""The engine's steps on a problem. The commands run them in memory, and the flows over the stage store."""

from typing import TYPE_CHECKING

import pandas as pd

import er_core.engine as engine
from er_core.resolve.answers import refusal
from er_core.resolve.outcome import Outcome
from er_core.resolve.problem import Problem

if TYPE_CHECKING:
    from er_core.engine import Candidates, Job, Model, Scores


def compared_tables(problem: Problem) -> list[pd.DataFrame]:
    """The engine never sees an ignored column, so that it cannot so much as break a tie."""
    return [
        table.records[list(dict.fromkeys(filter(None, names)))]
        for table, names in zip(problem.records.tables, zip(*problem.columns, strict=True), strict=True)
    ]


def prepare(problem: Problem) -> "Job":
    inferred = (problem.model.kinds, problem.model.search_weights) if problem.model else (None, None)
    return engine.Job.prepare(compared_tables(problem), problem.columns, problem.link, *inferred)


def learn(problem: Problem, job: "Job", candidates: "Candidates") -> "Model":
    if problem.model is not None:
        return problem.model
    return engine.learn(job, candidates, _labels(problem), problem.relation)


def decide(problem: Problem, job: "Job", model: "Model", scores: "Scores") -> Outcome:
    try:
        decision = engine.decide(job, model, scores, _labels(problem), problem.threshold, problem.must_agree)
    except engine.Contradiction as error:
        rules = "the other labels" + (" and --must-agree" if problem.must_agree else "")
        left, right = error.positions
        fault = f"have a label that contradicts {rules}. Change or remove one"
        raise refusal(problem.answers, problem.records, left, right, fault) from error
    return Outcome(decision.entity, decision.pairs, decision.unlisted)


def _labels(problem: Problem) -> pd.DataFrame | None:
    return problem.answers[["left", "right", "label"]] if len(problem.answers) else None
