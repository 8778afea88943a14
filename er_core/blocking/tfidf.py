"""Records as unit-length, binary TF-IDF vectors whose terms are weighted by their columns."""

from typing import NamedTuple

import numpy as np

from er_core.blocking.sparse_search import Effort
from er_core.compiled import kernel, map_ranges
from er_core.text.terms import Sparse, Terms, record_terms
from er_core.text.words import Words

_ROWS_AT_ONCE = 16_384
_WORD_HEAD_START = 4
"""A word is walked as if it were this much rarer: its 3-grams mostly lead to the same records again."""


class TermStatistics(NamedTuple):
    term_hash: np.ndarray
    idf: np.ndarray
    """One longer than `term_hash`: the last entry is for any term that the corpus lacks."""
    priority: np.ndarray


def corpus_vectors(words: Words, terms: Terms, column_weights: np.ndarray) -> tuple[Sparse, TermStatistics]:
    vectors = record_terms(words, terms, column_weights, add_up=False)
    frequency = _count(vectors.index, len(terms.term_hash) + 1)
    idf = np.log((words.rows + 1) / (frequency + 0.5)).astype(np.float32)
    priority = frequency * _WORD_HEAD_START
    whole_words = terms.term[terms.start[:-1]]
    priority[whole_words] = frequency[whole_words]
    return _normalised(vectors, idf), TermStatistics(terms.term_hash, idf, priority)


def query_vectors(words: Words, terms: Terms, column_weights: np.ndarray, corpus: TermStatistics) -> Sparse:
    """Terms that the corpus lacks count towards a vector's length, so that scores are true cosines."""
    position = terms.positions_in(corpus.term_hash)
    vectors = _normalised(record_terms(words, terms, column_weights, add_up=False), corpus.idf[position])
    known = position[vectors.index] >= 0
    start = np.concatenate([[0], np.cumsum(known)])[vectors.start]
    return Sparse(start, position[vectors.index[known]], vectors.value[known])


def search_effort(corpus_rows: int, k: int, scale: float = 1.0) -> Effort:
    """Posting lists lengthen with the table, so the budget grows with its square root.

    A small table can afford several times the effort, which helps where every word is common.
    """
    scale *= float(np.clip(100_000 / max(corpus_rows, 1), 1, 4))
    postings = max(4 * np.sqrt(corpus_rows), 1000, 60 * k)
    return Effort(int(scale * postings) + 1, int(scale * (k + 10 + k // 2)))


def pair_cosines(
    left: Sparse, right: Sparse, left_rows: np.ndarray, right_rows: np.ndarray, term_count: int
) -> np.ndarray:
    parts = map_ranges(
        lambda first, stop: _dot(left, right, left_rows[first:stop], right_rows[first:stop], term_count),
        len(left_rows),
        4 * _ROWS_AT_ONCE,
    )
    return np.concatenate(parts)


def _normalised(vectors: Sparse, idf: np.ndarray) -> Sparse:
    map_ranges(lambda first, stop: _scale(vectors, idf, first, stop), vectors.rows, _ROWS_AT_ONCE)
    return vectors


@kernel
def _count(index: np.ndarray, size: int) -> np.ndarray:
    counts = np.zeros(size, np.int32)
    for term in index:
        counts[term] += 1
    return counts


@kernel
def _scale(vectors: Sparse, idf: np.ndarray, first: int, stop: int) -> None:
    start, index, value = vectors
    for row in range(first, stop):
        squares = 0.0
        for at in range(start[row], start[row + 1]):
            value[at] *= idf[index[at]]
            squares += value[at] * value[at]
        scale = np.float32(1 / np.sqrt(squares))
        for at in range(start[row], start[row + 1]):
            value[at] *= scale


@kernel
def _dot(
    left: Sparse, right: Sparse, left_rows: np.ndarray, right_rows: np.ndarray, term_count: int
) -> np.ndarray:
    dense, products = np.zeros(term_count, np.float32), np.zeros(len(left_rows), np.float32)
    for pair in range(len(left_rows)):
        row, other = left_rows[pair], right_rows[pair]
        if pair == 0 or row != left_rows[pair - 1]:
            for at in range(left.start[row], left.start[row + 1]):
                dense[left.index[at]] = left.value[at]
        total = np.float32(0)
        for at in range(right.start[other], right.start[other + 1]):
            total += dense[right.index[at]] * right.value[at]
        products[pair] = total
        if pair + 1 < len(left_rows) and row != left_rows[pair + 1]:
            for at in range(left.start[row], left.start[row + 1]):
                dense[left.index[at]] = 0
    return products
