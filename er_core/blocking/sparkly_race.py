"""Sparkly Auto's judgement of configurations, without labels: by how steeply a query's scores fall."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from scipy.stats import wilcoxon

FIRST_ROUND = 250
SIGNIFICANCE = 0.01

T = TypeVar("T")


def score_areas(scores: np.ndarray) -> np.ndarray:
    """The area under each row of falling scores, over the top score and the number of hits; lower is better.

    A hit has a score above 0. Fewer than two hits count as 1.
    """
    hits = (scores > 0).sum(axis=1)
    areas = np.ones(len(scores))
    if len(judged := np.flatnonzero(hits >= 2)):
        curves, hits = scores[judged].clip(0).astype(np.float64), hits[judged]
        top, last = curves[:, 0], curves[np.arange(len(judged)), hits - 1]
        areas[judged] = (curves.sum(axis=1) - (top + last) / 2) / (top * hits)
    return areas


def race(
    entrants: Sequence[T], areas_of: Callable[[T, slice], np.ndarray], queries: int, winners: int
) -> list[T]:
    """The entrants with the lowest mean area, best first; of equals, the earlier.

    Each round doubles the queries seen, then drops those who are significantly behind every leader.
    """
    areas = {place: np.zeros(0) for place in range(len(entrants))}
    running, seen = list(areas), 0
    while len(running) > winners and seen < queries:
        more = slice(seen, min(max(2 * seen, FIRST_ROUND), queries))
        for place in running:
            areas[place] = np.append(areas[place], areas_of(entrants[place], more))
        running.sort(key=lambda place: (areas[place].mean(), place))
        leaders, seen = running[:winners], more.stop
        running[winners:] = [
            place
            for place in running[winners:]
            if not all(_differ(areas[place], areas[leader]) for leader in leaders)
        ]
    return [entrants[place] for place in running[:winners]]


def _differ(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(
        (first != second).any() and wilcoxon(first, second, method="asymptotic").pvalue < SIGNIFICANCE
    )
