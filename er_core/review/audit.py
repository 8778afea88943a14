"""Estimating pairwise precision from a simple random sample of the pairs that share an entity."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from er_core.review.grouping import Grouping
from er_core.review.ledger import Pair

_TAIL = 0.025


@dataclass(frozen=True)
class Sample:
    pairs: list[Pair]
    population: int


@dataclass(frozen=True)
class Estimate:
    precision: float | None
    low: float
    high: float
    right: int
    wrong: int
    unknown: int


def draw(grouping: Grouping, size: int, first_right: int | None = None) -> Sample:
    """Without replacement. Given where a link's right table starts, only pairs across the tables.

    The grouping is the seed: every tab and process gets the same sample, and a bad one cannot be redrawn.
    """
    members = grouping.by_entity
    entity = grouping.entity[members]
    end = grouping.starts[entity + 1]
    # Each member's partners are one run of the members after it, so pairs are numbered but never listed.
    if first_right is None:
        first = np.arange(len(members)) + 1
    else:
        on_left = members < first_right
        lefts = np.bincount(entity[on_left], minlength=len(grouping.sizes))
        first = np.where(on_left, grouping.starts[entity] + lefts[entity], end)
    before = np.append(0, np.cumsum(end - first))
    population = int(before[-1])
    seed = int.from_bytes(hashlib.sha256(grouping.entity.astype("<i8").tobytes()).digest())
    drawn = np.random.default_rng(seed).choice(population, min(size, population), replace=False)
    at = np.searchsorted(before, drawn, side="right") - 1
    partners = members[first[at] + drawn - before[at]]
    return Sample(list(zip(members[at].tolist(), partners.tolist(), strict=True)), population)


def estimate(verdicts: Sequence[int | None], population: int) -> Estimate:
    """With a 95% Clopper-Pearson interval. A pair without a verdict counts against each end."""
    size, right, wrong = len(verdicts), verdicts.count(1), verdicts.count(0)

    def at_least(count: int) -> float:
        if size == population or not count:
            return count / size
        return float(betaincinv(count, size - count + 1, _TAIL))

    precision = right / (right + wrong) if right + wrong else None
    return Estimate(precision, at_least(right), 1 - at_least(wrong), right, wrong, size - right - wrong)
