from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from er_core.evaluation.entities import pairwise
from er_core.resolve.outcome import Outcome
from er_core.review.audit import draw, estimate
from er_core.review.grouping import Grouping


def grouping(entity):
    pairs = pd.DataFrame({"left": [0], "right": [1], "score": [0.9], "matched": [True]})
    return Grouping(Outcome(np.asarray(entity), pairs), np.asarray(entity))


@pytest.mark.parametrize("first_right", [None, 25])
def test_the_population_is_the_pairs_that_evaluate_counts(first_right):
    rng = np.random.default_rng(0)
    entity, truth = rng.integers(20, size=60), rng.integers(2, size=60)
    sample = draw(grouping(entity), 10_000, first_right)
    within = [(a, b) for a, b in combinations(range(60), 2) if entity[a] == entity[b]]
    assert sorted(sample.pairs) == [(a, b) for a, b in within if not first_right or a < first_right <= b]
    census = estimate([int(truth[a] == truth[b]) for a, b in sample.pairs], sample.population)
    expected = pairwise(entity, truth, first_right and np.arange(60) < first_right)["precision"]
    assert [census.low, census.precision, census.high] == pytest.approx([expected] * 3)


def test_every_pair_is_as_likely_whatever_its_entitys_size():
    entity = [0, 0, 0, 0, 0, 1, 1, 2, 2, 2]
    drawn = Counter()
    for singles in range(150):  # each is another grouping of the same pairs
        drawn.update(draw(grouping([*entity, *range(3, 3 + singles)]), 4).pairs)
    assert len(drawn) == 14
    assert stats.chisquare(list(drawn.values())).pvalue > 0.01


def test_the_sample_depends_on_the_grouping_and_not_on_its_numbers():
    entity = np.arange(200) % 20
    first = draw(grouping(entity), 10).pairs
    assert draw(grouping(99 - entity), 10).pairs == first
    assert draw(grouping([*entity[:-1], 20]), 10).pairs != first


@pytest.mark.parametrize("population", [51, 80, 100_000])
def test_the_interval_covers_every_true_precision_95_times_in_100(population):
    estimates = [estimate([1] * right + [0] * (50 - right), population) for right in range(51)]
    low, high = np.array([(each.low, each.high) for each in estimates]).T
    for true in np.linspace(0, population, 52).astype(int):
        chances = stats.hypergeom.pmf(np.arange(51), population, true, 50)
        assert chances[(low <= true / population) & (true / population <= high)].sum() >= 0.95


def test_a_skipped_pair_counts_against_both_ends():
    found = estimate([1] * 45 + [0] * 2 + [None] * 3, 1000)
    worst, best = (stats.binomtest(right, 50).proportion_ci() for right in (45, 48))
    assert (found.precision, found.low, found.high) == pytest.approx((45 / 47, worst.low, best.high))
    assert estimate([None], 9).precision is None
