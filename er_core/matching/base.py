"""The interface of a matcher. Tables and pairs are as in `er_core.blocking.base`."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from er_core.method import Method


@dataclass
class Matcher(Method):
    @abstractmethod
    def fit(
        self, left: pd.DataFrame, right: pd.DataFrame, train: pd.DataFrame, valid: pd.DataFrame, seed: int = 0
    ) -> Self:
        """Learn the model and its threshold from labelled pairs."""

    @abstractmethod
    def score(self, left: pd.DataFrame, right: pd.DataFrame, pairs: pd.DataFrame) -> np.ndarray:
        """Each pair's probability of being a match, whichever other pairs are asked about with it."""

    def extra_scores(
        self, left: pd.DataFrame, right: pd.DataFrame, pairs: pd.DataFrame
    ) -> dict[str, tuple[np.ndarray, float]]:
        """Scores and threshold of each reduced form of the model that is worth reporting beside it."""
        return {}

    @property
    @abstractmethod
    def threshold(self) -> float:
        """A pair that scores this or more is a match."""

    @property
    @abstractmethod
    def parameter_count(self) -> int:
        """How many numbers `fit` learned."""
