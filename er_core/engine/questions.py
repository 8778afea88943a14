"""Which pairs' labels would teach the model most."""

import numpy as np

from er_core.engine.job import Job
from er_core.engine.regression import inputs_from
from er_core.matching.features import pair_features

_MOST_LABELS = 400
_EXPECTED_DOUBT = 0.2
_INPUTS_IN_MEMORY = 2_000_000
_FEWEST_PAIRS = 500


def pairs_weighed(job: Job) -> int:
    """How many pairs `most_instructive` should be given."""
    return max(_INPUTS_IN_MEMORY // (40 * (len(job.columns) + 1)), _FEWEST_PAIRS)


def most_instructive(
    job: Job, pairs: np.ndarray, doubt: np.ndarray, answered: np.ndarray, most: int
) -> np.ndarray:
    """Places in `pairs`, best first. Both arrays of pairs hold positions, with shape (pairs, 2).

    A pair is worth its doubt, p(1 - p), times the variance that the regression's weights leave in its log
    odds. Each label, given or about to be, shrinks the variance of the pairs like it, so questions vary.
    This is a pivoted Cholesky factorisation of the pairs' kernel.
    """
    answered = answered[:: len(answered) // _MOST_LABELS + 1]
    rows = job.rows_of(*np.concatenate([answered, pairs]).T)
    features = pair_features(job.records.profile, *rows)
    # Cosines would add little, and need a pass over the whole table.
    inputs = inputs_from(job, features, np.zeros(features.shape[:2], np.float32)).reshape(len(features), -1)
    inputs -= inputs.mean(axis=0)
    doubt = np.append(np.full(len(answered), _EXPECTED_DOUBT), doubt.clip(1e-9))
    variance = np.einsum("ij,ij->i", inputs, inputs, dtype=np.float64) + 1
    factors = np.empty((len(answered) + min(most, len(pairs)), len(inputs)), np.float32)
    is_open, chosen = np.ones(len(inputs), bool), []
    for step in range(len(factors)):
        pick = step if step < len(answered) else int(np.where(is_open, doubt * variance, -1).argmax())
        covariance = inputs @ inputs[pick] + 1 - factors[:step, pick] @ factors[:step]
        factors[step] = covariance / np.sqrt(variance[pick] + 1 / doubt[pick])
        variance = np.maximum(variance - factors[step] ** 2, 0)
        is_open[pick] = False
        chosen.append(pick)
    return np.array(chosen[len(answered) :], np.int64) - len(answered)
