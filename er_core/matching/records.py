"""One or two tables as a single list of records, tokenised once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from er_core.blocking.column_weights import learn_column_weights
from er_core.blocking.cosine_index import CosineIndex, Span
from er_core.blocking.tfidf import Corpus
from er_core.compiled import map_columns
from er_core.data.align import align_columns
from er_core.data.order import in_content_order
from er_core.errors import UserError
from er_core.matching.profile import Profile, build_profile
from er_core.text.dates import with_iso_dates
from er_core.text.terms import Terms, trigram_terms
from er_core.text.words import split_words

ColumnPair = tuple[str | None, str | None]
"""A column's name in the left and the right table; None where that table has no such column."""

_LONG_CELL_WORDS = 12
"""A longer cell counts as this many words, so that a shared description does not drown the titles."""
_QUERIES_IN_MEMORY = 100_000
_UNSEEN_VALUES = 100
"""A tiny table makes every value look common. A column of mostly unique values stands for this many more."""


def paired_columns(
    left: pd.DataFrame, right: pd.DataFrame, aligned: list[tuple[str, str]] | None = None
) -> list[ColumnPair]:
    """Every column of both tables. One without a partner still counts in the record as a whole."""
    aligned = align_columns(left, right) if aligned is None else aligned
    taken_left, taken_right = {a for a, _ in aligned}, {b for _, b in aligned}
    return [
        *aligned,
        *((name, None) for name in left.columns if name not in taken_left),
        *((None, name) for name in right.columns if name not in taken_right),
    ]


def column_label(names: tuple[str | None, ...]) -> str:
    return " = ".join(dict.fromkeys(name for name in names if name is not None))


def select_columns(table: pd.DataFrame, names: list[str | None]) -> pd.DataFrame:
    """The named columns under their positions, with dates in one spelling, in content order."""
    return in_content_order(with_iso_dates(numbered_columns(table, names)))


def numbered_columns(table: pd.DataFrame, names: list[str | None]) -> pd.DataFrame:
    if missing := [name for name in names if name is not None and name not in table.columns]:
        raise UserError(f"The model needs the column {missing[0]!r}, which the table lacks.")
    chosen = {str(place): "" if name is None else table[name] for place, name in enumerate(names)}
    return pd.DataFrame(chosen, index=table.index, dtype="str")


@dataclass
class Records:
    """Rows below `split` are the left table's, the rest the right table's. With one table, all are left."""

    profile: Profile
    kinds: list[str]
    split: int
    search_weights: np.ndarray

    @classmethod
    def of(
        cls,
        left: pd.DataFrame,
        right: pd.DataFrame | None,
        kinds: list[str] | None = None,
        search_weights: np.ndarray | None = None,
    ) -> Self:
        """From tables that `select_columns` made. A saved model passes what it inferred before."""
        words = split_words(left if right is None else pd.concat([left, right]))
        if search_weights is None and right is None:
            search_weights = learn_column_weights(words, words)[0]
        elif search_weights is None:
            sides = words.take(np.arange(len(left))), words.take(np.arange(len(left), words.rows))
            filled = [
                np.diff(side.cell_start).reshape(-1, words.columns).sum(axis=0) + 1e-9 for side in sides
            ]
            search_weights = np.average(learn_column_weights(*sides), axis=0, weights=filled)
        return cls(*build_profile(words, len(left), kinds), len(left), search_weights)

    @property
    def rows(self) -> int:
        return self.profile.words.rows

    @property
    def whole(self) -> "Records":
        """The records whose statistics these are judged by."""
        return self

    @cached_property
    def content_hash(self) -> np.ndarray:
        """Equal for records with the same words in the same columns."""
        hashes = np.zeros(self.rows, np.uint64)
        for cells in self.profile.cell_hash.reshape(self.rows, -1).T:
            hashes = pd.util.hash_array(hashes ^ cells)
        return hashes

    @cached_property
    def value_surprise(self) -> np.ndarray:
        """For each cell, minus the log of its value's share of its column."""

        def surprise(values: np.ndarray) -> np.ndarray:
            codes = pd.factorize(values)[0]
            counts, filled = np.bincount(codes), max(int(np.count_nonzero(values)), 1)
            unseen = _UNSEEN_VALUES * np.mean(counts == 1) ** 2
            return np.log((filled + unseen) / counts).astype(np.float32)[codes]

        return np.column_stack(map_columns(surprise, self.profile.cell_hash.reshape(self.rows, -1)))

    @cached_property
    def is_empty(self) -> np.ndarray:
        return self.profile.cell_hash.reshape(self.rows, -1).max(axis=1) == 0

    @cached_property
    def term_weights(self) -> np.ndarray:
        """What a term of each column weighs in a record's vector."""
        sizes = np.diff(self.profile.words.cell_start).reshape(self.rows, -1)
        brevity = (np.minimum(sizes, _LONG_CELL_WORDS).sum(axis=0) + 1) / (sizes.sum(axis=0) + 1)
        return self.search_weights * np.sqrt(brevity)

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus(self.profile.words, self.terms, self.term_weights)

    @cached_property
    def cell_corpus(self) -> Corpus:
        return Corpus(self.profile.words._replace(columns=1), self.terms, np.ones(1))

    @cached_property
    def terms(self) -> Terms:
        return trigram_terms(self.profile.words)

    @property
    def sides(self) -> list[Span]:
        """The rows of each table."""
        return [(0, self.rows)] if self.split == self.rows else [(0, self.split), (self.split, self.rows)]

    def searched_by(self, row: int) -> Span:
        """The rows of the other table, or of the same if there is one."""
        return self.sides[-1] if row < self.split else self.sides[0]

    def slot_cosines(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Shape (pairs, columns + 1): the cosine of each column's two cells, then of the records."""
        columns = self.profile.words.columns
        a, b = ((rows * columns + np.arange(columns)[:, None]).ravel() for rows in (left, right))
        return np.column_stack(
            [*self.cell_corpus.cosines(a, b).reshape(columns, -1), self.cosines(left, right)]
        )

    def cosines(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.corpus.cosines(left, right)

    def neighbours(
        self, rows: np.ndarray, k: int, index: CosineIndex | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The k nearest records that each row searches, and their cosines.

        Row -1 with cosine 0 fills the list of a record that shares anything with fewer than k.
        """
        found, cosines = np.empty((len(rows), k), np.int64), np.empty((len(rows), k), np.float32)
        for first, stop in self.sides:
            if not len(asking := np.flatnonzero((first <= rows) & (rows < stop))):
                continue
            searched = index or CosineIndex.of(self.corpus, *self.searched_by(first))
            step = len(asking) if index else _QUERIES_IN_MEMORY  # a given index may be read from afar
            for some in np.split(asking, range(step, len(asking), step)):
                hits, scores = searched.search(searched.vectors(rows[some]), k, rows[some])
                found[some], cosines[some] = np.where(scores > 0, hits, -1), np.maximum(scores, 0)
        return found, cosines
