"""The pairs of rows that are worth comparing."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from er_core.blocking.cosine_index import CosineIndex, Span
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

    def __getitem__(self, chosen: slice | np.ndarray) -> "Candidates":
        return Candidates(self.left[chosen], self.right[chosen], self.cosine[chosen])

    def sample(self, size: int) -> tuple["Candidates", np.ndarray]:
        """About so many, and how many each stands for. Close pairs are favoured: a few matches may hide."""
        if len(self.left) <= size:
            return self, np.ones(len(self.left))
        chance = np.square(np.square(self.cosine)) + 0.02
        chance *= size / float(chance.sum(dtype=float))
        drawn = np.flatnonzero(np.random.default_rng(0).random(len(chance)) < chance)
        return self[drawn], 1 / chance[drawn].clip(max=1).astype(float)

    def save(self, folder: Path) -> None:
        write_arrays(folder, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**read_arrays(folder))


def retrieve(job: Job) -> Candidates:
    return merged([nearest(job, side) for side in job.records.sides])


def nearest(job: Job, span: Span, index: CosineIndex | None = None) -> Candidates:
    """The nearest rows to some of one table's, not yet distinct or sorted.

    The larger table of a link asks for fewer, as most of it has no partner.
    """
    rows, size = np.arange(*span), job.sizes[span[0] >= job.records.split]
    k = max(_FEWEST_NEIGHBOURS, NEIGHBOURS * min(job.sizes) // size)
    if not job.link:
        k = int(np.clip(_PAIRS_AFFORDED // size, k, 2 * k))
    found, cosine = job.records.neighbours(rows, k, index)
    a, b = np.broadcast_to(rows[:, None], found.shape)[found >= 0], found[found >= 0]
    return Candidates(np.minimum(a, b), np.maximum(a, b), cosine[found >= 0])


def merged(parts: Sequence[Candidates]) -> Candidates:
    keys = np.concatenate([part.left << 32 | part.right for part in parts])
    order = np.argsort(keys)
    keys, cosine = keys[order], np.concatenate([part.cosine for part in parts])[order]
    del order
    first = np.flatnonzero(np.diff(keys, prepend=-1))
    keys = keys[first]
    # A pair that is found from both ends has two cosines, which may differ in their rounding.
    return Candidates(keys >> 32, keys & 0xFFFFFFFF, np.maximum.reduceat(cosine, first))
