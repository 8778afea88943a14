"""How much each column's agreement, and its disagreement, should count."""

from typing import NamedTuple, Self

import numpy as np

from er_core.matching.profile import REPEATED_IN_CELL, TEXT, WORD
from er_core.matching.records import Records

_SAMPLE_ROWS = 5000
_NAME_WORDS, _NAME_LETTERS, _NAME_RARITY, _NAME_FILLED = 3, 0.9, 0.5, 0.5
"""A column of names: few words a cell, nearly all of letters, fairly rare, and mostly filled in."""
_QUOTED_ELSEWHERE = 0.1
_FIXED_DATE, _STEADY_NAME = 0.5, 0.8


class ColumnRoles(NamedTuple):
    share: np.ndarray
    """How much of the column is its own. A word that also stands in a full name is counted once."""
    word_conflict: np.ndarray
    """How much it says against a pair that their words differ here."""
    code_conflict: np.ndarray
    is_label: np.ndarray
    """A few words of letters a cell: a name, a place or a category."""
    is_fixed_date: np.ndarray
    """A date that close pairs tend to share, as they do a birthday and not a time of entry."""

    @classmethod
    def of(cls, records: Records) -> Self:
        profile, rows = records.profile, min(records.rows, _SAMPLE_ROWS)
        words = profile.words.take(np.arange(rows))
        counted = profile.repeated[: len(words.word)] != REPEATED_IN_CELL
        word, (row, column) = words.word[counted], np.divmod(words.token_cells()[counted], words.columns)

        def per_column(weights: np.ndarray | None) -> np.ndarray:
            return np.bincount(column, weights, words.columns) + 1e-9

        _, same, holders = np.unique(
            row * len(words.word_hash) + word, return_inverse=True, return_counts=True
        )
        mass = profile.rarity[word]
        share = per_column(mass / holders[same]) / per_column(mass)
        tokens, filled = per_column(None), (np.diff(words.cell_start).reshape(rows, -1) > 0).sum(axis=0)
        letters = per_column(profile.kind[word] == WORD)
        is_label = (tokens <= _NAME_WORDS * filled) & (letters >= _NAME_LETTERS * tokens)
        is_name = is_label & (per_column(mass) >= _NAME_RARITY * tokens) & (filled >= _NAME_FILLED * rows)
        # A column that differs even in the closest pairs is mostly noise, such as a price or a row number.
        # But if a name does, those pairs are relatives, and the columns that differ tell them apart.
        recurrence = (records.search_weights / max(records.search_weights.max(), 1e-9)) ** 2
        word_conflict = 1 - (1 - recurrence) * (recurrence[is_name] / _STEADY_NAME).min(initial=1)
        # A code that other columns quote, as a title does a model, is no row number either.
        is_text = np.array([kind == TEXT for kind in records.kinds])
        code_conflict = np.where(1 - share > _QUOTED_ELSEWHERE, 1, np.sqrt(word_conflict)) * is_text
        is_fixed_date = profile.is_date & (word_conflict > _FIXED_DATE)
        return cls(share, word_conflict, code_conflict, is_label * 1.0, is_fixed_date * 1.0)
