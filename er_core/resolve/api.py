"""`er_core.link` and `er_core.dedupe`."""

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, Unpack

import er_core.engine as engine
from er_core.data.tables import ReadOptions, Source
from er_core.engine.relation import Relation
from er_core.resolve import steps
from er_core.resolve.problem import read_problem
from er_core.resolve.request import Request
from er_core.resolve.result import Result

STEPS = 6
"""How many times `resolve` reports progress."""

progress = logging.getLogger("erflow.progress")


class Settings(TypedDict, total=False):
    """Where a list is expected, one value will do."""

    options: ReadOptions | Sequence[ReadOptions]
    """How to read the inputs: one for all, or one for each."""
    sources: Sequence[str]
    """A name for each input, in place of 1, 2 and so on."""
    labels: "Source | Sequence[Source] | None"
    """Pairs known to match or not: `left_id, right_id, label`."""
    model: str | os.PathLike[str] | None
    """The folder of a saved model, to apply with no learning."""
    threshold: float
    must_agree: Sequence[str]
    """Records with different values in one of these columns never share an entity."""
    columns: Sequence[str]
    ignore: Sequence[str]
    align: Mapping[str, str]
    """A column of the first table, and the column of the others that holds the same thing."""
    merge: Mapping[str, str]
    """A column or "*", and its rule in the merged records: common, longest, newest:COLUMN or source:NAME."""
    previous: str | os.PathLike[str] | None
    """The folder of an earlier result, whose entity ids and answers carry over."""


def link(left: Source, right: Source, *, relation: Relation = "auto", **settings: Unpack[Settings]) -> Result:
    """Find the records of two tables that describe the same thing. See `Settings` for the keywords."""
    return resolve(Request([left, right], link=True, relation=relation, **_as_lists(settings)))


def dedupe(*tables: Source, **settings: Unpack[Settings]) -> Result:
    """Group the records of one or more tables into entities. See `Settings` for the keywords."""
    return resolve(Request(tables, link=False, **_as_lists(settings)))


def resolve(request: Request) -> Result:
    progress.debug("Reading")
    problem = read_problem(request)
    progress.debug("Preparing the records")
    job = steps.prepare(problem)
    progress.debug("Finding candidates")
    candidates = engine.retrieve(job)
    progress.debug("Learning")
    model = steps.learn(problem, job, candidates)
    progress.debug("Scoring")
    scores = engine.score(job, candidates, model)
    progress.debug("Clustering")
    outcome = steps.decide(problem, job, model, scores)
    return Result.of(request, problem, job, model, outcome)


def _as_lists(settings: Settings) -> dict[str, Any]:
    given: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
    for name in given.keys() & {"options", "sources", "labels", "must_agree", "columns", "ignore"}:
        value = given[name]
        single = isinstance(value, str | os.PathLike | ReadOptions) or getattr(value, "ndim", 1) == 2
        given[name] = [value] if single else list(value)
    return given
