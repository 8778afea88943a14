"""The pairs of rows that are worth comparing."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from er_core.engine.job import Job
from er_core.storage import read_arrays, write_arrays

NEIGHBOURS = 10
_FEWEST_NEIGHBOURS = 2
_PAIRS_AFFORDED = 250_000
"""A small table takes up to twice the neighbours, which helps where look-alikes crowd out duplicates."""


@dataclass
class Candidates:
    """Distinct pairs, sorted, with the lower row on the left."""

    left: np.ndarray
    right: np.ndarray
    cosine: np.ndarray

    def save(self, folder: Path) -> None:
        write_arrays(folder, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**read_arrays(folder))


def retrieve(job: Job) -> Candidates:
    """Each row's nearest rows. The larger table of a link asks for fewer, as most of it has no partner."""
    records = job.records
    sides = np.split(np.arange(records.rows), [records.split])[: 1 + job.link]
    keys, cosines = [], []
    for rows in sides:
        k = max(_FEWEST_NEIGHBOURS, NEIGHBOURS * min(job.sizes) // len(rows))
        if not job.link:
            k = int(np.clip(_PAIRS_AFFORDED // len(rows), k, 2 * k))
        found, cosine = records.neighbours(rows, k)
        a, b = np.broadcast_to(rows[:, None], found.shape)[found >= 0], found[found >= 0]
        keys.append(np.minimum(a, b) * records.rows + np.maximum(a, b))
        cosines.append(cosine[found >= 0])
    distinct, first = np.unique(np.concatenate(keys), return_index=True)
    left, right = np.divmod(distinct, records.rows)
    return Candidates(left, right, np.concatenate(cosines)[first])
