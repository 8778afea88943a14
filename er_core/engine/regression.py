"""Logistic regression on labels that are probabilities."""

import numpy as np

from er_core.engine.mixture import sigmoid

_STEPS = 40


def fit_regression(
    inputs: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    offset: np.ndarray | float,
    penalty: float,
    start: np.ndarray,
) -> np.ndarray:
    """The coefficients that, added to `offset`, best give the targets. `penalty` holds them near zero."""
    from scipy.optimize import minimize  # slow to import, and many runs fit no regression

    # Each input is scaled by its curvature, which saves most of the steps.
    odds = inputs @ start.astype(np.float32) + offset
    curvature = (weights * (0.02 + sigmoid(odds) * sigmoid(-odds))).astype(np.float32)
    scale = 1 / np.sqrt(np.einsum("ij,ij,i->j", inputs, inputs, curvature) + penalty)

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = scaled * scale
        odds = (inputs @ coefficients.astype(np.float32)).astype(np.float64) + offset
        value = weights @ (np.logaddexp(0, odds) - targets * odds) + penalty * coefficients @ coefficients / 2
        errors = (weights * (sigmoid(odds) - targets)).astype(np.float32)
        return value, (errors @ inputs + penalty * coefficients) * scale

    return (
        scale
        * minimize(
            loss, start / scale, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS, "ftol": 1e-5}
        ).x
    )
