"""Telling duplicates from relatives: two tracks of an album, two sizes of a product, two sites of an agency.

Relatives agree far beyond chance, as duplicates do. But they nearly always contradict each other somewhere,
whereas a good share of duplicates differ only by typos and gaps. So the pairs that beat chance are taken as
a mixture of a few fixed profiles of conflict, and the table decides how much of each it holds.
"""

import numpy as np

from er_core.engine.comparison import OTHER_DATE, OTHER_NAME, Comparison

_CONFLICT = np.array([0, 0.03, 0.075, 0.15, 0.25, 0.375, 0.55])
_PROFILES = np.array(
    [  # the share of pairs near each of those conflicts, then the share with rival codes
        [0.33, 0.33, 0.18, 0.11, 0.035, 0.012, 0.003, 0.04],  # duplicates of long records
        [0.47, 0.04, 0.05, 0.15, 0.14, 0.10, 0.05, 0.04],  # duplicates of short ones, where a value is much
        [0.015, 0.02, 0.04, 0.13, 0.22, 0.30, 0.275, 0.2],  # distant relatives
        [0.02, 0.06, 0.15, 0.35, 0.27, 0.12, 0.03, 0.2],  # close relatives
        [0.15, 0.20, 0.20, 0.20, 0.13, 0.08, 0.04, 0.95],  # variants that only their codes tell apart
    ]
)
_DUPLICATES = 2
RARE_CODE = 0.5
_KEY_CODE, _RELATIVES_SHARE_KEY = 0.75, 0.1
"""Relatives seldom share a code that is this rare, unless another code tells them apart."""
_LEAST_COINCIDENCE = 0.2
_LEAST_DUPLICATE_SHARE = 0.04
"""Keeps a pair with no conflict at all a match, however many relatives surround it."""
_ROUNDS = 15

EVEN_MIX = np.array([0.25, 0.25, 0.2, 0.2, 0.1])
_UNSEEN = np.array([1.5, 1.5, 0.7, 0.7, 0.7])


def coincidence_share(comparison: Comparison, beats_chance: np.ndarray) -> float:
    """Of the pairs with both another name and another date, the share that two separate errors explain.

    The rest are two people, such as a parent and a child. It is squared, since the name or the date alone
    also differs in some of those.
    """
    neither, name, date, both = np.bincount(comparison.outright, beats_chance, 4)
    return float(np.clip(name * date / (neither + 1) / (both + 3), _LEAST_COINCIDENCE, 1) ** 2)


def conflict_likelihoods(comparison: Comparison) -> np.ndarray:
    """Shape (pairs, profiles)."""
    by_conflict = [np.interp(comparison.conflict, _CONFLICT, np.log(shares)) for shares in _PROFILES[:, :-1]]
    has_codes = comparison.rival_codes[:, None] > RARE_CODE
    likelihoods = np.exp(np.column_stack(by_conflict))
    likelihoods *= np.where(has_codes, _PROFILES[:, -1], 1 - _PROFILES[:, -1])
    likelihoods[(comparison.shared_code > _KEY_CODE) & ~has_codes[:, 0], _DUPLICATES:] *= _RELATIVES_SHARE_KEY
    return likelihoods


def with_coincidence(likelihoods: np.ndarray, comparison: Comparison, coincidence: float) -> np.ndarray:
    likelihoods = likelihoods.copy()
    likelihoods[comparison.outright == OTHER_NAME + OTHER_DATE, :_DUPLICATES] *= coincidence
    return likelihoods


def fit_mix(likelihoods: np.ndarray, beats_chance: np.ndarray, mix: np.ndarray) -> np.ndarray:
    counted = beats_chance > 0.01
    likelihoods, weights = likelihoods[counted], beats_chance[counted]
    for _ in range(_ROUNDS):
        counts = mix * ((weights / (likelihoods @ mix)) @ likelihoods) + _UNSEEN
        most_relatives = counts[:_DUPLICATES].sum() / _LEAST_DUPLICATE_SHARE
        counts[_DUPLICATES:] *= min(1, most_relatives / counts[_DUPLICATES:].sum())
        mix = counts / counts.sum()
    return mix


def duplicate_odds(likelihoods: np.ndarray, mix: np.ndarray) -> np.ndarray:
    """Log odds of a duplicate against a relative."""
    duplicates, relatives = (
        np.einsum("pk,k->p", likelihoods[:, kind], mix[kind]) for kind in np.s_[:_DUPLICATES, _DUPLICATES:]
    )
    return np.log(duplicates / relatives)


def duplicate_share(mix: np.ndarray) -> float:
    return float(mix[:_DUPLICATES].sum())
