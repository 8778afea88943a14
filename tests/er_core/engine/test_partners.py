from itertools import product

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from er_core.engine.partners import PartnerPrior, best_rival
from er_core.engine.regression import fit_coefficients


@pytest.mark.parametrize("seed", range(5))
def test_one_to_one_probabilities_equal_a_sum_over_all_matchings(seed):
    left, right = np.array([0, 0, 1, 1, 2, 2]), np.array([3, 4, 4, 5, 5, 6])  # a tree, where BP is exact
    odds = np.random.default_rng(seed).normal(0, 2, len(left))
    shift = -np.log(1 - 1 / 5) - np.log(1 - 1 / 6)
    chosen = np.array(list(product([False, True], repeat=len(left))))
    is_matching = [len({*left[row], *right[row]}) == 2 * row.sum() for row in chosen]
    weight = np.exp(chosen @ (odds + shift)) * is_matching
    found = PartnerPrior((3, 4), (1, 1), matches=1).probabilities(left, right, odds)
    assert found == pytest.approx(weight @ chosen / weight.sum(), abs=1e-3)


def test_best_rival_equals_a_plain_search():
    generator = np.random.default_rng(0)
    records, scores = generator.integers(0, 40, 100), generator.integers(0, 5, 100).astype(float)
    expected = [
        max((scores[j] for j in range(100) if j != i and records[j] == records[i]), default=-1)
        for i in range(100)
    ]
    assert list(best_rival(records, scores, -1)) == expected


def test_the_regression_equals_scikit_learns():
    generator = np.random.default_rng(0)
    inputs = generator.normal(size=(400, 6)).astype(np.float32)
    labels = (inputs @ np.arange(6) + generator.normal(0, 4, 400) > 0) * 1.0
    expected = LogisticRegression(C=0.5, fit_intercept=False).fit(inputs, labels).coef_[0]
    found = fit_coefficients(inputs, labels, np.ones(400), 2.0, np.zeros(6), np.zeros(6))
    assert found == pytest.approx(expected, abs=0.02)
