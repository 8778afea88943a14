"""The pairs worth asking about, and the sheet that asks."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import er_core.engine as engine
from er_core.data.grid import unique_names
from er_core.resolve.answers import PAIR_KEY, SIDES, pair_keys
from er_core.resolve.columns import headings
from er_core.resolve.outcome import Outcome
from er_core.resolve.problem import Problem

if TYPE_CHECKING:
    from er_core.engine import Job

MOST_QUESTIONS = 300
MOST_REPEATS = 2
MOST_CONSIDERED = 20_000


def questions(problem: Problem, job: "Job", outcome: Outcome) -> pd.DataFrame:
    """Unanswered pairs, the most instructive first."""
    pairs, count = outcome.pairs, len(problem.records)
    margin = np.abs(_log_odds(pairs["score"].to_numpy("float64")) - _log_odds(np.array(problem.threshold)))
    most = MOST_CONSIDERED if problem.link else engine.pairs_weighed(job)
    order = _smallest(margin, most + len(problem.answers))
    asked = np.isin(_codes(pairs.take(order), count), _codes(problem.answers, count), kind="sort")
    order = order[~asked][:most]
    # In a link, an answer also settles its records' other candidates, so the most doubtful pair is best.
    if len(order) and not problem.link:
        doubt = 0.5 / (1 + np.cosh(margin[order].clip(max=30)))
        weighed, answered = (frame[list(SIDES)].to_numpy() for frame in (pairs.take(order), problem.answers))
        with threadpool_limits(1, "blas"):  # its threads would spin while ours write the tables
            order = order[engine.most_instructive(job, weighed, doubt, answered, MOST_QUESTIONS)]
    return varied(pairs.take(order), outcome.entity, MOST_QUESTIONS, MOST_REPEATS)


def varied(pairs: pd.DataFrame, entity: np.ndarray, most: int, repeats: int) -> pd.DataFrame:
    """The first pairs, passing over those with a record, or a pair of entities, already seen too often."""
    seen: Counter[object] = Counter()
    kept: list[int] = []
    considered = pairs.head(MOST_CONSIDERED)
    for row, (left, right) in enumerate(zip(*(considered[side].tolist() for side in SIDES), strict=True)):
        subjects = left, right, frozenset((entity[left], entity[right]))
        if all(seen[subject] < repeats for subject in subjects):
            seen.update(subjects)
            kept.append(row)
            if len(kept) == most:
                break
    return pairs.take(kept)


def review_sheet(problem: Problem, pairs: pd.DataFrame) -> pd.DataFrame:
    records, positions = problem.records, {side: pairs[side].to_numpy() for side in SIDES}
    first = {f"{side}_id": records.ids_at(positions[side]) for side in SIDES}
    first["label"] = pd.Series([""] * len(pairs), dtype="str")
    last = {"score": shown_scores(pairs)} | {f"{s}_source": records.sources_at(positions[s]) for s in SIDES}
    last[PAIR_KEY] = pair_keys(records, positions["left"], positions["right"])
    # A user's column named "source" must not take the place of ours.
    names = unique_names(["id", "source", *headings(problem.columns)])[2:]
    cells = {
        f"{side}_{name}": records.cells_at(column, positions[side])
        for name, column in zip(names, problem.columns, strict=True)
        for side in SIDES
    }
    return pd.DataFrame(first | cells | last)


def shown_scores(pairs: pd.DataFrame) -> pd.Series:
    return pd.Series(pairs["score"].to_numpy("float64").round(6))


def _smallest(values: np.ndarray, count: int) -> np.ndarray:
    """The start of a stable argsort, without sorting the rest."""
    limit = np.partition(values, count)[count] if count < len(values) else np.inf
    places = np.flatnonzero(values <= limit)
    return places[np.argsort(values[places], kind="stable")][:count]


def _codes(pairs: pd.DataFrame, count: int) -> np.ndarray:
    left, right = (pairs[side].to_numpy("int64") for side in SIDES)
    return np.minimum(left, right) * count + np.maximum(left, right)


def _log_odds(scores: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(scores) - np.log1p(-scores)
