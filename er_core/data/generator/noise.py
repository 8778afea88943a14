"""The mistakes that people make when they type a record."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.random import Generator

from er_core.data.generator.sampling import chance

_KEYBOARD_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm", "1234567890")
_NEIGHBOURS = {
    key: row[max(at - 1, 0) : at] + row[at + 1 : at + 2]
    for row in _KEYBOARD_ROWS
    for at, key in enumerate(row)
}
_NEIGHBOURS |= {key.upper(): neighbours.upper() for key, neighbours in _NEIGHBOURS.items()}
_SOUNDS_LIKE = {"c": "k", "k": "c", "s": "z", "z": "s", "i": "y", "y": "i", "f": "ph", "e": "a", "a": "e"}


def mistype(rng: Generator, cells: pd.Series, probability: float) -> pd.Series:
    """One slip in some of the cells: a neighbouring key, a swap, a lost or doubled letter, a sound-alike."""
    rows = np.flatnonzero(chance(rng, len(cells), probability))
    places, slips = rng.random(len(rows)).tolist(), rng.integers(6, size=len(rows)).tolist()
    changed = cells.copy()
    changed.iloc[rows] = list(map(_slip, cells.iloc[rows].tolist(), places, slips))
    return changed


def _slip(value: str, place: float, slip: int) -> str:
    if len(value) < 3:
        return value
    at = 1 + int(place * (len(value) - 1))  # the first letter is rarely wrong
    before, key, after = value[:at], value[at], value[at + 1 :]
    if slip == 0:
        return before + after
    if slip == 1:
        return before + after[:1] + key + after[1:]
    if slip == 2 and key.isalpha():
        return before + key + key + after
    if slip == 3 and key in _SOUNDS_LIKE:
        return before + _SOUNDS_LIKE[key] + after
    neighbours = _NEIGHBOURS.get(key, key)
    return before + neighbours[slip % len(neighbours)] + after


def omit(rng: Generator, cells: pd.Series, probability: float | np.ndarray) -> pd.Series:
    return cells.mask(chance(rng, len(cells), probability), "")


def respell(
    rng: Generator, cells: pd.Series, spellings: Mapping[str, str], probability: float | np.ndarray
) -> pd.Series:
    """Use the other spelling, such as a nickname or an abbreviation, for some of the cells that have one."""
    others = cells.map(spellings).astype("str")
    return cells.mask(chance(rng, len(cells), probability) & others.notna().to_numpy(), others)


def swap(
    rng: Generator, first: pd.Series, second: pd.Series, probability: float
) -> tuple[pd.Series, pd.Series]:
    rows = chance(rng, len(first), probability)
    return first.mask(rows, second), second.mask(rows, first)


def move(
    rng: Generator, source: pd.Series, target: pd.Series, probability: float
) -> tuple[pd.Series, pd.Series]:
    """Type some of the source's values at the end of the target instead."""
    rows = chance(rng, len(source), probability)
    return source.mask(rows, ""), target.mask(rows, join_words(target, source))


def join_words(*parts: pd.Series) -> pd.Series:
    """Join with spaces, passing over the empty parts."""
    joined = parts[0]
    for part in parts[1:]:
        joined = (joined + " " + part).str.strip()
    return joined
