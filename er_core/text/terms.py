"""From words to the sparse vectors that search runs on."""

from typing import NamedTuple

import numpy as np

from er_core.compiled import kernel, map_ranges
from er_core.text.words import HASH_SEED, Words, gather_spans, hash_step, number_hashes

_SPACE = ord(" ")
_ROWS_AT_ONCE = 16_384


class Sparse(NamedTuple):
    """Rows of a sparse matrix: row i is `index` and `value` from `start[i]` to `start[i + 1]`."""

    start: np.ndarray
    index: np.ndarray  # type: ignore[assignment]
    value: np.ndarray

    @property
    def rows(self) -> int:
        return len(self.start) - 1

    def take(self, rows: np.ndarray) -> "Sparse":
        if len(rows) and (np.diff(rows) == 1).all():
            return self.between(rows[0], rows[-1] + 1)
        start, entries = gather_spans(self.start, rows)
        return Sparse(start, self.index[entries], self.value[entries])

    def between(self, first: int, stop: int) -> "Sparse":
        span = slice(self.start[first], self.start[stop])
        return Sparse(self.start[first : stop + 1] - span.start, self.index[span], self.value[span])


class Terms(NamedTuple):
    """The terms of each word of a vocabulary: the word itself first, then perhaps its 3-grams."""

    start: np.ndarray
    term: np.ndarray
    """Positions in `term_hash`, or -1 for a term that is not there."""
    term_hash: np.ndarray
    """Sorted."""

    def positions_in(self, term_hash: np.ndarray) -> np.ndarray:
        """Where each term stands in another sorted list of hashes, or -1."""
        position = np.searchsorted(term_hash, self.term_hash).astype(np.int32)
        known = position < len(term_hash)
        known[known] = term_hash[position[known]] == self.term_hash[known]
        return np.where(known, position, np.int32(-1))

    def renumbered(self, term_hash: np.ndarray) -> "Terms":
        return Terms(self.start, self.positions_in(term_hash)[self.term], term_hash)


def word_terms(words: Words) -> Terms:
    count = len(words.word_hash)
    return Terms(np.arange(count + 1), np.arange(count, dtype=np.int32), words.word_hash)


def trigram_terms(words: Words) -> Terms:
    """Each word, and the 3-grams of the word between two spaces."""
    start = np.concatenate([[0], np.cumsum(words.word_length + 1, dtype=np.int64)])
    term, term_hash, _ = number_hashes(_hash_trigrams(words, start))
    return Terms(start, term, term_hash)


def record_terms(words: Words, terms: Terms, column_weights: np.ndarray, add_up: bool) -> Sparse:
    """Each record's distinct terms, valued at the sum or the highest of the weights of their columns."""
    weights = column_weights.astype(np.float32)
    parts = map_ranges(
        lambda first, stop: _gather(words, terms, weights, add_up, first, stop), words.rows, _ROWS_AT_ONCE
    )
    sizes, index, value = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return Sparse(np.concatenate([[0], np.cumsum(sizes)]), index, value)


@kernel
def _hash_trigrams(words: Words, start: np.ndarray) -> np.ndarray:
    hashes = np.empty(start[-1], np.uint64)
    for word in range(len(words.word_hash)):
        hashes[start[word]] = words.word_hash[word]
        first, length = words.word_start[word], words.word_length[word]
        for middle in range(length):
            state = hash_step(HASH_SEED, _SPACE)  # keeps a 3-gram apart from a word of three letters
            for at in range(middle - 1, middle + 2):
                state = hash_step(state, words.chars[first + at] if 0 <= at < length else _SPACE)
            hashes[start[word] + 1 + middle] = state
    return hashes


@kernel
def _gather(
    words: Words, terms: Terms, weights: np.ndarray, add_up: bool, first: int, stop: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    cell_start, word_of, term_start, term_of = words.cell_start, words.word, terms.start, terms.term
    room = 0
    for token in range(cell_start[first * words.columns], cell_start[stop * words.columns]):
        room += term_start[word_of[token] + 1] - term_start[word_of[token]]
    sizes = np.empty(stop - first, np.int64)
    index, value = np.empty(room, np.int32), np.empty(room, np.float32)
    written_at = np.full(len(terms.term_hash), -1, np.int32)
    written = 0
    for row in range(first, stop):
        row_start = written
        for column in range(words.columns):
            weight, cell = weights[column], row * words.columns + column
            if weight == 0:
                continue
            for token in range(cell_start[cell], cell_start[cell + 1]):
                for at in range(term_start[word_of[token]], term_start[word_of[token] + 1]):
                    term = term_of[at]
                    if term < 0:
                        continue
                    slot = written_at[term]
                    if slot < row_start:
                        written_at[term], index[written], value[written] = written, term, weight
                        written += 1
                    else:
                        value[slot] = value[slot] + weight if add_up else max(value[slot], weight)
        sizes[row - first] = written - row_start
    return sizes, index[:written], value[:written]
