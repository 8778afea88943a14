"""The user's labels as pairs of rows."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from er_core.engine.job import Job

_INDEPENDENT_LABELS = 2


class Labels(NamedTuple):
    left: np.ndarray
    right: np.ndarray
    label: np.ndarray

    @property
    def weight(self) -> np.ndarray:
        """Many labels of one kind on one record, as from splitting it off, are hardly more than one."""
        ends = np.stack([self.left, self.right]) * 2 + self.label.astype(np.int64)
        _, same, counts = np.unique(ends, return_inverse=True, return_counts=True)
        return np.minimum(1, _INDEPENDENT_LABELS / counts[same].max(axis=0))

    @classmethod
    def of(cls, job: Job, labels: pd.DataFrame | None) -> Self:
        """From pairs of positions, in an order that does not depend on the one given."""
        if labels is None:
            return cls(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
        left, right = job.rows_of(labels["left"].to_numpy(), labels["right"].to_numpy())
        label = labels["label"].to_numpy(float)
        order = np.lexsort((label, right, left))
        if job.link:
            order = order[(left[order] < job.records.split) & (right[order] >= job.records.split)]
        return cls(left[order], right[order], label[order])
