"""What the engine decided, as plain arrays that load without it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from er_core.storage import read_arrays, write_arrays

PAIR_COLUMNS = ("left", "right", "score", "matched")


@dataclass(frozen=True, eq=False)
class Outcome:
    entity: np.ndarray
    """By position."""
    pairs: pd.DataFrame
    """Scored pairs of positions: `left, right, score, matched`."""
    unlisted: int = 0
    """How many more were scored, and are too unlikely to keep."""

    @property
    def scored(self) -> int:
        return len(self.pairs) + self.unlisted

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.unique(self.entity, return_counts=True)[1]

    @cached_property
    def together(self) -> np.ndarray:
        """Whether the records of each pair share an entity."""
        return self.entity[self.pairs["left"]] == self.entity[self.pairs["right"]]

    def save(self, folder: Path) -> None:
        columns = {name: self.pairs[name].to_numpy() for name in PAIR_COLUMNS}
        write_arrays(folder, {"entity": self.entity, "unlisted": np.array([self.unlisted]), **columns})

    @classmethod
    def load(cls, folder: Path) -> "Outcome":
        arrays = read_arrays(folder)
        pairs = pd.DataFrame({name: arrays[name] for name in PAIR_COLUMNS}, copy=False)
        return cls(arrays["entity"], pairs, int(arrays["unlisted"][0]))
