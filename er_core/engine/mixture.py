"""Is a pair one entity, two relatives or two strangers? Learned from the tables by expectation-maximisation.

Against strangers this is Fellegi and Sunter's model: each column's level weighs the log of how often it
occurs in matches over how often it occurs in random pairs, and a shared value weighs more the rarer it is.
"""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from er_core.compiled import kernel, lean_kernel
from er_core.engine.column_roles import ColumnRoles
from er_core.engine.comparison import DIFFERENT, EQUAL, MISSING, Comparison, compare
from er_core.engine.job import Job
from er_core.engine.relatives import (
    EVEN_MIX,
    coincidence_share,
    conflict_likelihoods,
    duplicate_odds,
    duplicate_share,
    fit_mix,
    with_coincidence,
)
from er_core.engine.second_opinion import SecondOpinion, Verdict
from er_core.storage import read_arrays, write_arrays

_USUAL_LEVELS = np.array([6, 2, 2, 2, 2, 2, 7, 65, 2, 1, 1, 2, 3, 2, 1]) / 100
"""How matches are taken to agree before the table has been seen, and the pull towards that, in pairs."""
_PULL = 10
_UNSEEN_RANDOM_PAIRS = 0.3
_RANDOM_PAIRS = 40_000
_FEWEST_RANDOM_PAIRS = 400
"""In a tiny table, many random pairs are matches. Imagined strangers make up this number."""
_FIRST_MATCHES_PER_RECORD = 0.1
_ROUNDS = 12
_KIN_WEIGHT = 0.5


def sigmoid(odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(odds / 2)


@dataclass
class Mixture:
    level_weights: np.ndarray
    """Shape (columns, levels). A missing value weighs nothing."""
    column_roles: np.ndarray
    matches_per_record: np.ndarray
    """One number; as a rate, it carries over to tables of another size."""
    mix: np.ndarray
    kin_weights: np.ndarray
    """Like `level_weights`, but against relatives: a household shares its address, not its names."""
    kin_shift: np.ndarray = field(default_factory=lambda: np.array(0.0))
    coincidence: np.ndarray = field(default_factory=lambda: np.array(1.0))
    second_opinion: SecondOpinion | None = None

    @classmethod
    def fit(
        cls, job: Job, left: np.ndarray, right: np.ndarray, stands_for: np.ndarray, labels: np.ndarray
    ) -> Self:
        """From pairs that each stand for some candidates, with NaN for no label."""
        records, roles = job.records, ColumnRoles.of(job.records)
        pairs = _compared(job, roles, left, right)
        by_chance = _chance_of_levels(_compared(job, roles, *_random_pairs(job)), pairs)
        blank = np.zeros((len(job.columns), MISSING + 1))
        model = cls(blank, np.array(roles), np.array(_FIRST_MATCHES_PER_RECORD), EVEN_MIX, blank.copy())
        in_matches = np.tile(_USUAL_LEVELS, (len(job.columns), 1))
        by_conflict = conflict_likelihoods(pairs)
        for round_number in range(_ROUNDS):
            model.level_weights[:, :MISSING] = np.log(in_matches / by_chance)
            beats_chance = sigmoid(model._against_strangers(job, pairs))
            model.coincidence = np.array(coincidence_share(pairs, beats_chance * stands_for))
            likelihoods = with_coincidence(by_conflict, pairs, float(model.coincidence))
            model.mix = fit_mix(likelihoods, beats_chance * stands_for, model.mix)
            by_profile, by_levels = duplicate_odds(likelihoods, model.mix), model._kin_odds(pairs)
            model.kin_shift = _same_total(by_profile, by_profile + by_levels, beats_chance * stands_for)
            matched = beats_chance * sigmoid(by_profile + by_levels + model.kin_shift)
            related = np.where(labels == 1, 0, beats_chance - np.where(labels == 0, 0, matched)) * stands_for
            matched = np.where(np.isnan(labels), matched, labels) * stands_for
            in_matches = _level_shares(pairs, matched, _USUAL_LEVELS)
            if round_number < _ROUNDS - 1:
                in_relatives = _level_shares(pairs, related, in_matches)
                model.kin_weights[:, :MISSING] = (
                    _KIN_WEIGHT * duplicate_share(model.mix) * np.log(in_matches / in_relatives)
                )
            model.matches_per_record = np.array((matched.sum() + 1) / records.rows)
        return model

    @property
    def roles(self) -> ColumnRoles:
        return ColumnRoles(*self.column_roles)

    def prior(self, job: Job) -> float:
        matches = float(self.matches_per_record) * job.records.whole.rows
        return float(np.log(matches / max(job.possible_pairs - matches, job.possible_pairs / 2)))

    def column_odds(self, pairs: Comparison) -> np.ndarray:
        weights = self.level_weights[np.arange(len(self.roles.share)), pairs.level]
        return (weights + pairs.surprise) * self.roles.share

    def compare(
        self, job: Job, left: np.ndarray, right: np.ndarray, features: np.ndarray | None = None
    ) -> Comparison:
        layers = self.second_opinion.layers if self.second_opinion else None
        return compare(job.records, self.roles, left, right, features, layers)

    def odds(self, job: Job, pairs: Comparison) -> np.ndarray:
        """Log odds of being one entity."""
        verdict = self.verdict(job, pairs)
        return (
            self.second_opinion.heard_with(pairs, verdict, self.mix) if self.second_opinion else verdict.odds
        )

    def verdict(self, job: Job, pairs: Comparison) -> Verdict:
        """A duplicate is neither a stranger nor a relative."""
        against_strangers = self._against_strangers(job, pairs)
        likelihoods = with_coincidence(conflict_likelihoods(pairs), pairs, float(self.coincidence))
        by_profile = duplicate_odds(likelihoods, self.mix)
        relatives = -by_profile - self._kin_odds(pairs) - self.kin_shift
        odds = -np.logaddexp(np.logaddexp(0, relatives) - against_strangers, relatives)
        return Verdict(odds, against_strangers, by_profile)

    def _against_strangers(self, job: Job, pairs: Comparison) -> np.ndarray:
        share = self.roles.share
        by_levels = _sum_by_level(pairs.level, self.level_weights * share[:, None])
        return by_levels + np.einsum("pc,c->p", pairs.surprise, share.astype(np.float32)) + self.prior(job)

    def _kin_odds(self, pairs: Comparison) -> np.ndarray:
        return _sum_by_level(pairs.level, self.kin_weights * self.roles.share[:, None])

    def pair_odds(self, job: Job, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.concatenate(
            job.map_pairs(left, right, lambda a, b: self.odds(job, self.compare(job, a, b)))
        )

    def save(self, folder: Path) -> None:
        write_arrays(folder, {name: array for name, array in vars(self).items() if name != "second_opinion"})
        if self.second_opinion:
            self.second_opinion.save(folder / "second_opinion")

    @classmethod
    def load(cls, folder: Path) -> Self:
        opinion = folder / "second_opinion"
        return cls(
            **read_arrays(folder), second_opinion=SecondOpinion.load(opinion) if opinion.is_dir() else None
        )


def _compared(job: Job, roles: ColumnRoles, left: np.ndarray, right: np.ndarray) -> Comparison:
    return Comparison.joined(job.map_pairs(left, right, partial(compare, job.records, roles)))


def _random_pairs(job: Job) -> tuple[np.ndarray, np.ndarray]:
    """Rows are in content order, so a fixed seed draws the same pairs from the same records."""
    rows, split = job.records.rows, job.records.split
    count, generator = int(min(_RANDOM_PAIRS, 4 * job.possible_pairs)), np.random.default_rng(0)
    left, right = (
        generator.integers(0, split, count),
        generator.integers(split if job.link else 0, rows, count),
    )
    return left[left != right], right[left != right]


def _same_total(before: np.ndarray, after: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The shift at which `after` gives as many duplicates as `before`.

    Levels may say which pairs are relatives, but not how many: they would split the true matches in two.
    """
    counted = weights > 0.01
    weights, after = weights[counted], after[counted]
    wanted, shift = weights @ sigmoid(before[counted]), 0.0
    for _ in range(10):
        share = sigmoid(after + shift)
        shift += np.clip((wanted - weights @ share) / (weights @ (share * (1 - share)) + 1e-3), -1, 1)
    return np.array(shift)


def _level_shares(pairs: Comparison, weights: np.ndarray, usual: np.ndarray) -> np.ndarray:
    counts = _count_levels(pairs.level, weights[:, None])
    return (counts + _PULL * usual) / (counts.sum(axis=1, keepdims=True) + _PULL)


def _count_levels(levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    counts = np.zeros((levels.shape[1], MISSING + 1))
    _add_by_level(levels, np.broadcast_to(weights.astype(np.float64), levels.shape), counts)
    return counts[:, :MISSING]


@lean_kernel
def _add_by_level(levels: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> None:
    for pair in range(len(levels)):
        for column in range(levels.shape[1]):
            counts[column, levels[pair, column]] += weights[pair, column]


@kernel
def _sum_by_level(levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(levels))
    for pair in range(len(levels)):
        for column in range(levels.shape[1]):
            totals[pair] += weights[column, levels[pair, column]]
    return totals


def _chance_of_levels(random: Comparison, candidates: Comparison) -> np.ndarray:
    """How often each level occurs by chance, weighted so that adding a pair's surprise favours no level."""
    once = np.ones((1, 1))
    typical = (_count_levels(candidates.level, once) + 1) / (
        _count_levels(candidates.level, np.exp(-candidates.surprise)) + 1
    )
    weighted = _count_levels(random.level, np.exp(random.surprise)) + _UNSEEN_RANDOM_PAIRS * typical
    drawn = _count_levels(random.level, once).sum(axis=1, keepdims=True)
    imagined = np.maximum(_FEWEST_RANDOM_PAIRS - drawn, 1)
    weighted[:, [DIFFERENT]] += imagined
    chance = weighted / (drawn + imagined)
    chance[:, EQUAL] = 1  # there, the surprise is all of it
    return chance
