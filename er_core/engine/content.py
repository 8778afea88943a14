"""What a record says, as numbers that letter case, punctuation and the order of columns do not change."""

import numpy as np
import pandas as pd

from er_core.compiled import map_columns
from er_core.text.words import Words

_PLACEHOLDER_RECORDS, _PLACEHOLDER_LEAD = 50, 20
"""A placeholder is in this many distinct records, and this many times more than any real value is."""
_MOST_PLACEHOLDERS = 5
_FEWEST_REAL_VALUES = 50


def cell_keys(words: Words) -> np.ndarray:
    """Shape (records, columns); 0 for a cell without words."""
    cells = words.token_cells()
    place = (np.arange(len(cells)) - words.cell_start[cells]).astype(np.uint64)
    running = np.cumsum(pd.util.hash_array(words.word_hash[words.word] + place))
    return np.diff(np.append(np.uint64(0), running)[words.cell_start]).reshape(-1, words.columns)


def record_keys(cells: np.ndarray) -> np.ndarray:
    # A column is told from the others by all that it holds, not by its place.
    return (cells * (pd.util.hash_array(cells.sum(axis=0)) | np.uint64(1))).sum(axis=1)


def find_placeholders(cells: np.ndarray) -> list[np.ndarray]:
    """Each column's values that stand for "unknown", such as 000-000-0000 among real phone numbers."""
    distinct = cells[~pd.Index(record_keys(cells)).duplicated()]
    return map_columns(lambda column: _placeholders_among(column[column != 0]), distinct)


def holds_placeholder(cells: np.ndarray, placeholders: list[np.ndarray]) -> np.ndarray:
    return np.column_stack([np.isin(*pair) for pair in zip(cells.T, placeholders, strict=True)])


def _placeholders_among(keys: np.ndarray) -> np.ndarray:
    codes, values = pd.factorize(keys)
    if len(values) < _FEWEST_REAL_VALUES:
        return values[:0]
    counts = np.bincount(codes)
    top = np.argsort(-counts)[: _MOST_PLACEHOLDERS + 1]
    stands_out = counts[top[:-1]] >= np.maximum(_PLACEHOLDER_RECORDS, _PLACEHOLDER_LEAD * counts[top[1:]])
    return values[top[: np.flatnonzero(stands_out).max(initial=-1) + 1]]
