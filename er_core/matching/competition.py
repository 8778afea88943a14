"""How a pair stands against the other candidates of its two records. It needs the tables, and no labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from er_core.matching.records import Records

RIVALS = 8
_NO_RIVAL = -12.0

PairScorer = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass
class Rivals:
    """The nearest candidates of some records, with their cosines and first-stage log odds."""

    records: Records
    rows: np.ndarray
    candidates: np.ndarray
    cosines: np.ndarray
    odds: np.ndarray

    @classmethod
    def around(
        cls, records: Records, left: np.ndarray, right: np.ndarray, scorer: PairScorer
    ) -> tuple[Self, np.ndarray]:
        """The rivals of these pairs, and the pairs' own log odds. No pair is scored twice."""
        rows = np.unique(np.concatenate([left, right]))
        candidates, cosines = records.neighbours(rows, RIVALS)
        found = candidates >= 0
        a, b = np.broadcast_to(rows[:, None], found.shape)[found], candidates[found]
        keys = np.concatenate(
            [left * records.rows + right, np.minimum(a, b) * records.rows + np.maximum(a, b)]
        )
        distinct, position = np.unique(keys, return_inverse=True)
        scores = scorer(*np.divmod(distinct, records.rows))[position]
        odds = np.full(found.shape, _NO_RIVAL, np.float32)
        odds[found] = scores[len(left) :]
        return cls(records, rows, candidates, cosines, odds), scores[: len(left)]

    def features(self, left: np.ndarray, right: np.ndarray, odds: np.ndarray) -> np.ndarray:
        cosines = self.records.cosines(left, right)
        a, b = self._standing(left, right, cosines, odds), self._standing(right, left, cosines, odds)
        return np.column_stack([a, b, np.minimum(a[:, :2], b[:, :2]), a[:, :2] + b[:, :2]])

    def _standing(
        self, rows: np.ndarray, partners: np.ndarray, cosines: np.ndarray, odds: np.ndarray
    ) -> np.ndarray:
        at = np.searchsorted(self.rows, rows)
        candidates = self.candidates[at]
        others = candidates != partners[:, None]
        rival_cosines, rival_odds = self.cosines[at] * others, np.where(others, self.odds[at], _NO_RIVAL)
        best_rival = candidates[np.arange(len(rows)), rival_odds.argmax(axis=1)]
        runner_up, best = np.sort(rival_odds, axis=1)[:, -2:].T
        nearest = rival_cosines.max(axis=1)
        # A rival that is nearly a copy of the partner may be one more match, rather than a better one.
        likeness = np.where(best_rival < 0, 0, self.records.cosines(partners, best_rival.clip(0)))
        ahead = (rival_cosines > cosines[:, None]).sum(axis=1), (rival_odds > odds[:, None]).sum(axis=1)
        return np.column_stack(
            [cosines - nearest, odds - best, odds - runner_up, nearest, best, *ahead, likeness]
        )
