"""Passing over hopeless candidates, which are most of a large job's, without comparing their words.

A linear function of the cosine and of the cells' hashes is fitted to the model's own log odds on a sample.
Pairs that it puts below nearly all the sample's promising ones are not compared.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from er_core.compiled import lean_kernel
from er_core.engine.candidates import Candidates
from er_core.instructions import popcount, prefetch
from er_core.matching.records import Records

SAMPLE_PAIRS = 30_000
FEWEST_PAIRS = 500_000
"""With fewer candidates, scoring the sample takes much of what is saved."""
MOST_COLUMNS = 100
_PROMISING, _LOST_SHARE = -1.0, 0.002
_FEWEST_PROMISING = 2000
"""Fewer in the sample would not show how low a match can fall."""
_ODDS_RANGE = -7, 3
_ROUNDS = 3
_SIGNS = 4


@dataclass
class Sieve:
    weights: np.ndarray
    bar: float

    @classmethod
    def fit(
        cls, records: Records, sample: Candidates, stands_for: np.ndarray, odds: np.ndarray
    ) -> Self | None:
        promising = odds > _PROMISING
        if promising.sum() < _FEWEST_PROMISING:
            return None
        signs, wanted = _signs(records, sample).astype(np.float64), odds.clip(*_ODDS_RANGE)
        with threadpool_limits(1):  # the rounding must not depend on the cores
            inverse = np.linalg.inv(signs.T @ signs + np.eye(signs.shape[1]))
            weights = inverse @ (wanted @ signs)
            for _ in range(_ROUNDS):  # to overshoot a clipped value is no error
                guess = signs @ weights
                weights = inverse @ (np.where(guess.clip(*_ODDS_RANGE) == wanted, guess, wanted) @ signs)
            guess = (signs @ weights)[promising]
        bar = np.quantile(guess, _LOST_SHARE, weights=stands_for[promising], method="inverted_cdf")
        return cls(weights.astype(np.float32), float(bar))

    def passes(self, records: Records, pairs: Candidates) -> np.ndarray:
        return np.einsum("ps,s->p", _signs(records, pairs), self.weights) >= self.bar


def _signs(records: Records, pairs: Candidates) -> np.ndarray:
    profile, surprise = records.profile, records.value_surprise
    signs = np.empty((len(pairs.left), _SIGNS * surprise.shape[1] + 2), np.float32)
    signs[:, -2], signs[:, -1] = pairs.cosine, 1
    _compare_hashes(profile.cell_hash, profile.cell_trigrams, surprise, pairs.left, pairs.right, signs)
    return signs


@lean_kernel
def _compare_hashes(
    hashes: np.ndarray,
    trigrams: np.ndarray,
    surprise: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    signs: np.ndarray,
) -> None:
    columns = surprise.shape[1]
    for pair in range(len(left)):
        coming = right[min(pair + 8, len(left) - 1)] * columns
        for cell in (coming, coming + columns - 1):
            prefetch(hashes, cell)
            prefetch(trigrams, cell)
        for column in range(columns):
            a, b = np.uint64(left[pair] * columns + column), np.uint64(right[pair] * columns + column)
            is_filled = (hashes[a] != 0) & (hashes[b] != 0)
            equal, differ = is_filled & (hashes[a] == hashes[b]), is_filled & (hashes[a] != hashes[b])
            alike = np.float32(popcount(trigrams[a] & trigrams[b])) / np.float32(
                popcount(trigrams[a] | trigrams[b]) + 1
            )
            own = signs[pair, _SIGNS * column :]
            own[0], own[1], own[2], own[3] = (
                equal,
                differ,
                equal * surprise[left[pair], column],
                differ * alike,
            )
