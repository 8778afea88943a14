"""Two records side by side: their differing words, and what each column says for or against a match."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import er_core.engine as engine
from er_core.errors import UserError
from er_core.resolve import steps
from er_core.resolve.columns import spelled_out
from er_core.resolve.folder import MODEL, stored_folder
from er_core.resolve.outcome import Outcome
from er_core.resolve.problem import Problem
from er_core.resolve.records import AMBIGUOUS, UNKNOWN

if TYPE_CHECKING:
    from er_core.engine import Job, Model

MOST_CHARACTERS = 600

Marked = list[tuple[str, str]]
"""A cell's text in pieces, each marked "shared", "near", "differs" or ""."""


@dataclass(frozen=True)
class Line:
    name: str
    left: Marked
    right: Marked
    log_odds: float


@dataclass(frozen=True)
class Comparison:
    left: str
    right: str
    score: float | None
    """None for a pair that was never a candidate, or too unlikely to keep."""
    together: bool
    columns: list[Line]
    """Those that either record fills."""
    rest: dict[str, float]
    """The log odds that belong to no one column."""

    @property
    def log_odds(self) -> float:
        return sum(line.log_odds for line in self.columns) + sum(self.rest.values())


def evidence(problem: Problem, job: "Job", model: "Model", pairs: pd.DataFrame) -> pd.DataFrame:
    """Log odds by pair: the problem's columns under all their names, then the engine's further terms."""
    odds = engine.explain(job, model, pairs["left"].to_numpy("int64"), pairs["right"].to_numpy("int64"))
    names = [spelled_out(column) for column in problem.columns]
    return odds.set_axis([*names, *odds.columns[len(names) :]], axis=1)


def compare(
    problem: Problem, job: "Job", model: "Model", entity: np.ndarray, pairs: pd.DataFrame
) -> list[Comparison]:
    if pairs.empty:
        return []
    odds, width, comparisons = evidence(problem, job, model, pairs), len(problem.columns), []
    rows = zip(*(pairs[name].tolist() for name in ("left", "right", "score")), odds.to_numpy(), strict=True)
    for left, right, score, terms in rows:
        cells = zip(odds.columns[:width], *engine.word_marks(job, left, right), terms[:width], strict=True)
        comparisons.append(
            Comparison(
                problem.records.describe(left),
                problem.records.describe(right),
                None if np.isnan(score) else score,
                bool(entity[left] == entity[right]),
                [Line(name, _clipped(a), _clipped(b), float(x)) for name, a, b, x in cells if a or b or x],
                dict(zip(odds.columns[width:], terms[width:].tolist(), strict=True)),
            )
        )
    return comparisons


def explain_pair(out: Path, first: str, second: str) -> Comparison:
    """Compare any two records of a saved result, each given as ID or as SOURCE:ID."""
    stored = stored_folder(out)
    model = engine.Model.load(out / MODEL)
    problem, outcome = Problem.load(stored, model), Outcome.load(stored)
    left, right = (_position(problem, out, text, side) for side, text in enumerate((first, second)))
    if left == right:
        raise UserError(f"Both ids name the record {problem.records.describe(left)}.")
    scored = outcome.pairs[outcome.pairs[["left", "right"]].isin([left, right]).all(axis=1)]
    if problem.link:
        left, right = sorted((left, right))
    pair = pd.DataFrame({"left": [left], "right": [right], "score": [scored["score"].max()]})
    return compare(problem, steps.prepare(problem), model, outcome.entity, pair)[0]


def _position(problem: Problem, out: Path, text: str, side: int) -> int:
    records, source = problem.records, ""
    found = records.find(pd.Series([text]))[0]
    named = next((name for name in records.source_names if text.startswith(f"{name}:")), None)
    if found == UNKNOWN and named:
        source, text = named, text.removeprefix(f"{named}:")
    elif found == AMBIGUOUS and problem.link:
        source = records.source_names[side]
    remedy = f"Write it as SOURCE:ID, such as {records.source_names[0]}:{text}."
    return int(records.locate(pd.Series([text]), source, lambda _: str(out), remedy)[0])


def _clipped(pieces: Marked) -> Marked:
    kept, room = [], MOST_CHARACTERS
    for text, mark in pieces:
        kept.append((text[:room], mark))
        if len(text) > room:
            return [*kept, (" …", "")]
        room -= len(text)
    return kept
