"""What a matcher hands to the training loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from er_core.matching.aligned import RecordPairs, chunks


@dataclass(frozen=True)
class Inputs:
    count: int
    take: Callable[[np.ndarray], Sequence[np.ndarray]]
    """The network's arguments for the pairs at some positions."""
    lengths: np.ndarray | None = None
    """Given where a batch is padded to its longest pair, so that like lengths can go together."""

    @classmethod
    def of_rows(cls, array: np.ndarray) -> Self:
        return cls(len(array), lambda rows: [array[rows]])

    @classmethod
    def of_sums(
        cls, pairs: RecordPairs, summed: Callable[[pd.DataFrame, pd.DataFrame], np.ndarray], dimension: int
    ) -> Self:
        """Two vectors for each pair and column, worked out a chunk at a time."""
        sums = np.empty((len(pairs), 2 * pairs.left.shape[1], dimension), np.float32)
        for rows in chunks(*pairs.left.shape):
            sums[rows] = summed(pairs.left.iloc[rows], pairs.right.iloc[rows])
        return cls.of_rows(sums)


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    labels: np.ndarray
    """0 or 1 for each pair."""


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    batch_size: int
    epochs: int
    patience: int
    average_weights: bool
    max_steps: int = 0
    """Training ends with the epoch that reaches this many steps. 0 sets no limit."""
    decay: float = 1.0
    """What the learning rate is multiplied by after each epoch."""
    balance_labels: bool = False
    """Whether the matches together weigh as much in the loss as the non-matches."""
    label_smoothing: float = 0.0
    """The probability that a target gives to the other label."""
    max_gradient_norm: float = 0.0
    """0 leaves gradients unclipped."""
    average_every: int = 8
    """Steps between two updates of the moving average."""
