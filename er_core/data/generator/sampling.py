"""Drawing whole columns of text at once. Arrow and NumPy do the work, so a million rows take seconds."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.random import Generator

from er_core.data.generator.words import NAME_ENDS, NAME_MIDDLES, NAME_STARTS


class Kind(Protocol):
    """A module that can invent one kind of record."""

    def entities(self, rng: Generator, count: int) -> pd.DataFrame:
        """The true facts. Entities that share a value of `family` are easily mistaken for each other."""

    def records(self, rng: Generator, facts: pd.DataFrame, second_source: np.ndarray) -> pd.DataFrame:
        """One imperfect record for each row of facts; a second source has other habits of spelling."""


def text(values: Sequence[str] | np.ndarray) -> pd.Series:
    return pd.Series(values).astype("str")


def take(values: Sequence[str] | pd.Series, positions: np.ndarray) -> pd.Series:
    return pd.Series(values, dtype="str").take(positions).reset_index(drop=True)


def chance(rng: Generator, count: int, probability: float | np.ndarray) -> np.ndarray:
    return rng.random(count) < probability


def skewed_positions(rng: Generator, choices: int, count: int, head: float = 5) -> np.ndarray:
    """Zipf-Mandelbrot: choice r is drawn in proportion to 1 / (r + head)."""
    weights = 1 / (np.arange(choices) + head)
    return rng.choice(choices, size=count, p=weights / weights.sum())


def skewed(rng: Generator, values: Sequence[str] | pd.Series, count: int, head: float = 5) -> pd.Series:
    return take(values, skewed_positions(rng, len(values), count, head))


def uniform(rng: Generator, values: Sequence[str], count: int) -> pd.Series:
    return take(values, rng.integers(len(values), size=count))


def digits(rng: Generator, width: int, count: int) -> pd.Series:
    return padded(rng.integers(10**width, size=count), width)


def padded(numbers: np.ndarray, width: int) -> pd.Series:
    return text(numbers + 10**width).str.slice(1)


def with_long_tail(
    rng: Generator, common: Sequence[str], size: int, ends: Sequence[str] = NAME_ENDS
) -> pd.Series:
    """The common words, then about `size` invented ones: a larger population has more rare names."""
    middles = [uniform(rng, NAME_MIDDLES, size).where(chance(rng, size, share), "") for share in (0.55, 0.05)]
    invented = uniform(rng, NAME_STARTS, size) + middles[0] + middles[1] + uniform(rng, ends, size)
    return pd.concat([text(common), invented]).drop_duplicates(ignore_index=True)


def families(rng: Generator, count: int, size_shares: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """Each of `count` members' group, and its position there; groups of 1, 2, ... in the given shares."""
    sizes = rng.choice(len(size_shares), size=count, p=size_shares) + 1
    group = np.repeat(np.arange(count), sizes)[:count]
    return group, np.arange(count) - np.searchsorted(group, group)


def one_of(rng: Generator, spellings: Sequence[pd.Series], shares: Sequence[float]) -> pd.Series:
    """For each row, one of several spellings of the same value."""
    choice = rng.choice(len(spellings), size=len(spellings[0]), p=shares)
    result = spellings[0]
    for at, spelling in enumerate(spellings[1:], 1):
        result = result.mask(choice == at, spelling)
    return result
