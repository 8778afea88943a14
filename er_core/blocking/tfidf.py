"""Records as unit-length, binary TF-IDF vectors whose terms are weighted by their columns."""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from er_core.blocking.shard import product
from er_core.compiled import lean_kernel, map_ranges
from er_core.text.terms import Sparse, Terms, record_terms, rows_at_once
from er_core.text.words import Words

_ROWS_AT_ONCE = 16_384
_WORDS_KEPT = 2_000_000
"""The vectors of a table of more words are made when they are needed, a part at a time."""
_WORD_HEAD_START = 4
"""A word is walked as if it were this much rarer: its 3-grams mostly lead to the same records again."""


class TermStatistics(NamedTuple):
    term_hash: np.ndarray
    idf: np.ndarray
    """One longer than `term_hash`: the last entry is for any term that the corpus lacks."""
    priority: np.ndarray


@dataclass
class Corpus:
    """A table's vectors, by its own statistics."""

    words: Words
    terms: Terms
    column_weights: np.ndarray
    word_weight: float = 1.0
    """What a whole word weighs beside a 3-gram that is as rare."""

    @cached_property
    def statistics(self) -> TermStatistics:
        frequency = np.zeros(len(self.terms.term_hash) + 1, np.int32)
        if self._is_small:
            _count(self._unscaled.index, frequency)
        else:
            counting = threading.Lock()

            def count(first: int, stop: int) -> None:
                held = self._terms_of(self.words.between(first, stop)).index
                with counting:
                    _count(held, frequency)

            map_ranges(count, self.words.rows, rows_at_once(self.terms))
        idf = np.log((self.words.rows + 1) / (frequency + 0.5)).astype(np.float32)
        priority = frequency * _WORD_HEAD_START
        whole_words = self.terms.term[self.terms.start[:-1]]
        priority[whole_words] = frequency[whole_words]
        idf[whole_words] *= self.word_weight
        return TermStatistics(self.terms.term_hash, idf, priority)

    def weighing(self, words: Words, terms: Terms) -> "Corpus":
        """A few other records, by these statistics."""
        others = Corpus(words, terms, self.column_weights)
        # Kept whole however long they are: vectors made later would number the terms as `terms` does.
        others.statistics, others._is_small = self.statistics, True
        others._whole = query_vectors(words, terms, self.column_weights, self.statistics)
        return others

    def between(self, first: int, stop: int) -> Sparse:
        return (
            self._whole.between(first, stop)
            if self._is_small
            else self._vectors(self.words.between(first, stop))
        )

    def take(self, rows: np.ndarray) -> Sparse:
        return self._whole.take(rows) if self._is_small else self._vectors(self.words.take(rows))

    def cosines(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        if self._is_small:
            vectors = self._whole
        else:
            rows, places = np.unique([left, right], return_inverse=True)
            vectors, (left, right) = self.take(rows), places.reshape(2, -1)
        return pair_cosines(vectors, vectors, left, right, len(self.statistics.idf))

    @cached_property
    def _is_small(self) -> bool:
        return len(self.words.word) <= _WORDS_KEPT

    @cached_property
    def _unscaled(self) -> Sparse:
        return self._terms_of(self.words)

    @cached_property
    def _whole(self) -> Sparse:
        return _normalised(self._unscaled, self.statistics.idf, np.empty_like(self._unscaled.value))

    def _terms_of(self, words: Words) -> Sparse:
        return record_terms(words, self.terms, self.column_weights, add_up=False)

    def _vectors(self, words: Words) -> Sparse:
        return _normalised(self._terms_of(words), self.statistics.idf)


def query_vectors(words: Words, terms: Terms, column_weights: np.ndarray, corpus: TermStatistics) -> Sparse:
    """Terms that the corpus lacks count towards a vector's length, so that scores are true cosines."""
    position = terms.positions_in(corpus.term_hash)
    vectors = _normalised(record_terms(words, terms, column_weights, add_up=False), corpus.idf[position])
    known = position[vectors.index] >= 0
    start = np.concatenate([[0], np.cumsum(known)])[vectors.start]
    return Sparse(start, position[vectors.index[known]], vectors.value[known])


def pair_cosines(
    left: Sparse, right: Sparse, left_rows: np.ndarray, right_rows: np.ndarray, term_count: int
) -> np.ndarray:
    products = np.empty(len(left_rows), np.float32)

    def fill(first: int, stop: int) -> None:
        a, b = (rows[first:stop].astype(np.int64) for rows in (left_rows, right_rows))
        _multiply(left, right, a, b, np.zeros(term_count, np.float32), products[first:stop])

    map_ranges(fill, len(products), 4 * _ROWS_AT_ONCE)
    return products


def _normalised(vectors: Sparse, idf: np.ndarray, out: np.ndarray | None = None) -> Sparse:
    value = vectors.value if out is None else out
    map_ranges(lambda first, stop: _scale(vectors, idf, first, stop, value), vectors.rows, _ROWS_AT_ONCE)
    return vectors._replace(value=value)


@lean_kernel
def _count(index: np.ndarray, counts: np.ndarray) -> None:
    for term in index:
        counts[np.uint32(term)] += 1


@lean_kernel
def _scale(vectors: Sparse, idf: np.ndarray, first: int, stop: int, scaled: np.ndarray) -> None:
    start, index, value = vectors
    for row in range(first, stop):
        squares, own = 0.0, range(np.uint64(start[row]), np.uint64(start[row + 1]))
        for at in own:
            scaled[at] = value[at] * idf[np.uint32(index[at])]
            squares += scaled[at] * scaled[at]
        scale = np.float32(1 / np.sqrt(squares))
        for at in own:
            scaled[at] *= scale


@lean_kernel
def _multiply(
    left: Sparse,
    right: Sparse,
    left_rows: np.ndarray,
    right_rows: np.ndarray,
    dense: np.ndarray,
    products: np.ndarray,
) -> None:
    for pair, row in enumerate(left_rows):
        if pair == 0 or row != left_rows[pair - 1]:
            for at in range(left.start[row], left.start[row + 1]):
                dense[left.index[at]] = left.value[at]
        products[pair] = product(right, right_rows[pair], dense)
        if pair + 1 < len(left_rows) and row != left_rows[pair + 1]:
            for at in range(left.start[row], left.start[row + 1]):
                dense[left.index[at]] = 0
