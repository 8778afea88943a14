"""The first layers of the second opinion's network, which run while a pair's features are in the cache."""

from typing import NamedTuple, Self

import numpy as np

from er_core.compiled import inline, lean_kernel
from er_core.instructions import LANES, add_product
from er_core.matching.features import F

_HALF_WAY = np.float32(2)


class ColumnLayers(NamedTuple):
    """Every column passes through the same layer, so the network takes tables of any shape."""

    cell: np.ndarray
    cell_bias: np.ndarray
    """By column and level. It tells the layer what kind of column it is reading."""
    attention: np.ndarray
    """Each column's weight in the mean."""
    pooled: np.ndarray
    """Three matrices: for the columns' mean, for their maximum, and for the whole records' features."""

    @classmethod
    def none(cls) -> Self:
        return cls(*(np.zeros((0,) * axes, np.float32) for axes in (2, 3, 1, 3)))


def impression_scratch() -> np.ndarray:
    return np.empty((4, LANES), np.float32)


@lean_kernel
def form_impression(
    layers: ColumnLayers, features: np.ndarray, levels: np.ndarray, room: np.ndarray, impression: np.ndarray
) -> None:
    inputs, hidden, mean, highest = room[0], room[1], room[2], room[3]
    for lane in range(LANES):
        mean[lane] = highest[lane] = impression[lane] = 0
    total = np.float32(1e-6)
    for column in range(len(levels)):
        if np.isnan(features[column, F.EDIT_LIKENESS.value]):
            continue
        _soften(features[column], inputs)
        weight, bias = layers.attention[column], layers.cell_bias[column, levels[column]]
        for lane in range(LANES):
            hidden[lane] = bias[lane]
        add_product(hidden, inputs, layers.cell)
        for lane in range(LANES):
            active = hidden[lane] if hidden[lane] > 0 else np.float32(0)
            mean[lane] += weight * active
            highest[lane] = active if active > highest[lane] else highest[lane]
        total += weight
    for lane in range(LANES):
        mean[lane] /= total
    _soften(features[len(levels)], inputs)
    add_product(impression, mean, layers.pooled[0])
    add_product(impression, highest, layers.pooled[1])
    add_product(impression, inputs, layers.pooled[2])


@lean_kernel
def soften(features: np.ndarray) -> None:
    """Turn rows of features into the network's inputs, as training needs them."""
    for row in range(len(features)):
        _soften(features[row], features[row])


@inline
def _soften(features: np.ndarray, inputs: np.ndarray) -> None:
    """Bounded, without NaN, and the same whichever record is on the left."""
    for lane in range(LANES):
        value = features[lane] if features[lane] > 0 else np.float32(0)
        inputs[lane] = _HALF_WAY * (_HALF_WAY - _HALF_WAY * _HALF_WAY / (_HALF_WAY + value))
    for left in range(0, F.SHARED_MASS.value, 2):
        a, b = inputs[left], inputs[left + 1]
        inputs[left], inputs[left + 1] = a if a < b else b, b if a < b else a
