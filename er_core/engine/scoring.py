"""The candidates' probabilities."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from er_core.compiled import map_ranges
from er_core.engine.candidates import Candidates
from er_core.engine.job import Job
from er_core.engine.mixture import sigmoid
from er_core.engine.model import HOPELESS_ODDS, Model
from er_core.engine.sieve import FEWEST_PAIRS, MOST_COLUMNS, SAMPLE_PAIRS, Sieve
from er_core.matching.features import pairs_at_once
from er_core.storage import read_arrays, write_arrays

_PREVALENCE_ROUNDS = 6
_CHUNKS_SIFTED_AT_ONCE = 3


@dataclass
class Scores:
    """Pairs of rows and their probabilities."""

    left: np.ndarray
    right: np.ndarray
    probability: np.ndarray

    def save(self, folder: Path) -> None:
        write_arrays(folder, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**read_arrays(folder))


def score(job: Job, candidates: Candidates, model: Model) -> Scores:
    return with_competition(job, candidates, model, candidate_odds(job, candidates, model))


def candidate_odds(
    job: Job, candidates: Candidates, model: Model, part: int = 1, parts: int = 1
) -> np.ndarray:
    """The log odds of one of several equal runs of the candidates, counting from 1."""
    # A run is whole steps, so that not even the rounding depends on the number of runs.
    step = _CHUNKS_SIFTED_AT_ONCE * pairs_at_once(job.records.profile)
    size = -(-len(candidates.left) // (parts * step)) * step
    own, sieve = candidates[(part - 1) * size : part * size], _sieve_for(job, candidates, model)
    if sieve is None:
        return model.odds(job, own.left, own.right)
    odds = np.full(len(own.left), HOPELESS_ODDS)

    def fill(first: int, stop: int) -> None:
        kept = first + np.flatnonzero(sieve.passes(job.records, own[first:stop]))
        odds[kept] = model.chunk_odds(job, own.left[kept], own.right[kept])

    map_ranges(fill, len(odds), step)
    return odds


def _sieve_for(job: Job, candidates: Candidates, model: Model) -> Sieve | None:
    if len(candidates.left) < FEWEST_PAIRS or len(job.columns) > MOST_COLUMNS:
        return None
    sample, stands_for = candidates.sample(SAMPLE_PAIRS)
    odds, prior = model.odds(job, sample.left, sample.right), model.partner_prior(job)
    return Sieve.fit(job.records, sample, stands_for, odds + (prior.shift if prior else 0))


def with_competition(job: Job, candidates: Candidates, model: Model, odds: np.ndarray) -> Scores:
    """Probabilities from the log odds that each pair has on its own."""
    left, right = candidates.left, candidates.right
    if (prior := model.partner_prior(job)) is None:
        return Scores(left, right, sigmoid(odds))
    compared, probability = np.flatnonzero(odds > HOPELESS_ODDS), np.zeros(len(odds))
    rivals = left[compared], right[compared], odds[compared]
    for _ in range(_PREVALENCE_ROUNDS):
        probability[compared] = prior.probabilities(*rivals)
        prior.matches = probability.sum()
    return Scores(left, right, probability)
