"""Pair features in the form that a linear model needs: bounded, on comparable scales, and without NaN."""

import numpy as np

from er_core.compiled import kernel
from er_core.matching.features import FEATURES, F

_SUMS = ("MASS", "ONLY", "WORDS", "NUMBERS", "MEASURES")
_UNBOUNDED = np.array([any(part in feature.name for part in _SUMS) for feature in F])
_CONFLICTS = np.array([F.ONLY_LEFT, F.RAREST_LEFT, F.NUMBERS_LEFT, F.CODES_LEFT])
"""A difference weighs more where both records have one, so each of these also gives its lesser side."""
INPUTS = FEATURES + len(_CONFLICTS) + 3
COSINE = np.s_[-1, -1]
"""Where the whole records' cosine stands."""
COSINE_SCALE, _CELL_COSINE_SCALE = 5.0, 3.0


def linear_inputs(features: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """Shape (pairs, columns + 1, INPUTS)."""
    inputs = _bounded(features, _UNBOUNDED, _CONFLICTS)
    inputs[..., -1] = _CELL_COSINE_SCALE * cosines
    inputs[:, *COSINE] = COSINE_SCALE * cosines[:, -1]
    return inputs


@kernel
def _bounded(features: np.ndarray, unbounded: np.ndarray, conflicts: np.ndarray) -> np.ndarray:
    inputs = np.empty((len(features), features.shape[1], INPUTS), np.float32)
    for pair in range(len(features)):
        for slot in range(features.shape[1]):
            given, out = features[pair, slot], inputs[pair, slot]
            for feature in range(FEATURES):
                value = given[feature] if given[feature] > 0 else np.float32(0)
                out[feature] = (
                    np.float32(3) * value / (np.float32(3) + value) if unbounded[feature] else value
                )
            gap, likeness = given[F.GAP.value], given[F.EDIT_LIKENESS.value]
            out[F.GAP.value] = 0 if np.isnan(gap) else 2 / (1 + 5 * gap) - 1
            for number, left in enumerate(conflicts):
                out[FEATURES + number] = min(out[left], out[left + 1])
            out[-3], out[-2] = 0.5 * np.isnan(likeness), 0.5 * (likeness == 1)
    return inputs
