"""A logistic regression on top of the mixture, fitted to targets that are probabilities."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from er_core.engine.job import Job
from er_core.engine.mixture import Mixture, sigmoid
from er_core.matching.features import LEFT_SIDE, RIGHT_SIDE, empty_features
from er_core.matching.linear import INPUTS, linear_inputs

_STEPS = 40


@dataclass
class Regression:
    """Log odds are `mixture_weight` times the mixture's, plus a linear function of the pair's features."""

    coefficients: np.ndarray
    centre: np.ndarray
    intercept: np.ndarray
    mixture_weight: np.ndarray

    def yielding(self, share: float) -> "Regression":
        """With this share of its log odds left to the mixture."""
        kept = 1 - share
        weight = kept * self.mixture_weight + share
        return Regression(kept * self.coefficients, self.centre, kept * self.intercept, weight)


def tempered(odds: np.ndarray) -> np.ndarray:
    """Columns are not truly independent, so the mixture's extreme odds overstate."""
    return np.clip(odds, -15, 10)


def pair_inputs(job: Job, left: np.ndarray, right: np.ndarray, features: np.ndarray) -> np.ndarray:
    return inputs_from(job, features, job.records.slot_cosines(left, right))


def inputs_from(job: Job, features: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    inputs = linear_inputs(features, cosines)
    if not job.link:  # within one table, which record is on the left means nothing
        a, b = inputs[..., LEFT_SIDE], inputs[..., RIGHT_SIDE]
        a[:], b[:] = np.minimum(a, b), np.maximum(a, b)
    return inputs


class Design:
    """Some pairs' inputs: their centred features, the mixture's log odds, and a constant.

    The last two are multiplied by `scales`; a larger scale leaves its coefficient freer to move.
    """

    def __init__(
        self, job: Job, left: np.ndarray, right: np.ndarray, mixture: Mixture, scales: tuple[float, float]
    ) -> None:
        records = job.records

        def inputs_of(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            features = empty_features(records.profile, len(a))
            odds = tempered(mixture.odds(job, mixture.compare(job, a, b, features)))
            flat = pair_inputs(job, a, b, features).reshape(len(a), -1)
            return np.column_stack([flat, odds.astype(np.float32), np.ones(len(a), np.float32)])

        self.scales = np.array(scales)
        self.inputs = np.concatenate(job.map_pairs(left, right, inputs_of))
        self.mixture_odds = self.inputs[:, -2].copy()
        self.centre = self.inputs[:, :-2].mean(axis=0)
        self.inputs[:, :-2] -= self.centre
        self.inputs[:, -2:] *= self.scales

    def regression(self, coefficients: np.ndarray) -> Regression:
        mixture_weight, intercept = coefficients[-2:] * self.scales
        features, centre = coefficients[:-2].reshape(-1, INPUTS), self.centre.reshape(-1, INPUTS)
        return Regression(features, centre, np.array(intercept), np.array(mixture_weight))


def fit_coefficients(
    inputs: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    penalty: float,
    anchor: np.ndarray,
    start: np.ndarray,
) -> np.ndarray:
    """The coefficients that best give the targets, while `penalty` holds them near `anchor`."""
    from scipy.optimize import minimize  # slow to import, and many runs fit no regression

    # Each input is scaled by its curvature, which saves most of the steps.
    odds = inputs @ start.astype(np.float32)
    curvature = (weights * (0.02 + sigmoid(odds) * sigmoid(-odds))).astype(np.float32)
    scale = 1 / np.sqrt(np.einsum("ij,ij,i->j", inputs, inputs, curvature) + penalty)

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        change = scaled * scale
        odds = (inputs @ (anchor + change).astype(np.float32)).astype(np.float64)
        value = weights @ (np.logaddexp(0, odds) - targets * odds) + penalty * change @ change / 2
        errors = (weights * (sigmoid(odds) - targets)).astype(np.float32)
        return value, (errors @ inputs + penalty * change) * scale

    with threadpool_limits(1):  # the products are small, and their rounding must not depend on the cores
        best = minimize(
            loss,
            (start - anchor) / scale,
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": _STEPS, "ftol": 1e-5},
        )
    return anchor + best.x * scale
