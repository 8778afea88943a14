"""From words to the sparse vectors that search runs on."""

from typing import NamedTuple

import numpy as np

from er_core.compiled import lean_kernel, map_ranges
from er_core.instructions import prefetch
from er_core.text.words import HASH_SEED, Words, gather_spans, hash_step, number_hashes

_SPACE = ord(" ")
_ROWS_AT_ONCE = 8192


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
    _hash_trigrams(words, start, hashes := np.empty(start[-1], np.uint64))
    term, term_hash, _ = number_hashes(hashes)
    return Terms(start, term, term_hash)


def rows_at_once(terms: Terms) -> int:
    """Enough to pay for clearing an array of all terms."""
    return max(_ROWS_AT_ONCE, len(terms.term_hash) // 64)


def record_terms(words: Words, terms: Terms, column_weights: np.ndarray, add_up: bool) -> Sparse:
    """Each record's distinct terms, valued at the sum or the highest of the weights of their columns."""
    weights, size = column_weights.astype(np.float32), terms.start[1:][words.word] - terms.start[words.word]
    room = np.append(0, np.cumsum(size))[words.cell_start[:: words.columns]]
    start, index, value = (
        np.zeros(words.rows + 1, np.int64),
        np.empty(room[-1], np.int32),
        np.empty(room[-1], np.float32),
    )

    def gather(first: int, stop: int) -> slice:
        part, written_at = np.s_[room[first] : room[stop]], np.zeros(len(terms.term_hash), np.int32)
        count = _gather(
            words,
            terms,
            weights,
            add_up,
            first,
            written_at,
            start[first + 1 : stop + 1],
            index[part],
            value[part],
        )
        return np.s_[room[first] : room[first] + count]

    written = 0
    for part in map_ranges(gather, words.rows, rows_at_once(terms)):
        closed = np.s_[written : written + part.stop - part.start]  # repeated terms left gaps
        index[closed], value[closed], written = index[part], value[part], closed.stop
    return Sparse(np.cumsum(start), index[:written], value[:written])


@lean_kernel
def _hash_trigrams(words: Words, start: np.ndarray, hashes: np.ndarray) -> None:
    for word in range(len(words.word_hash)):
        hashes[start[word]] = words.word_hash[word]
        first, length = words.word_start[word], words.word_length[word]
        prefetch(words.chars, words.word_start[min(word + 8, len(words.word_hash) - 1)])
        for middle in range(length):
            state = hash_step(HASH_SEED, _SPACE)  # keeps a 3-gram apart from a word of three letters
            for at in range(middle - 1, middle + 2):
                state = hash_step(state, words.chars[first + at] if 0 <= at < length else _SPACE)
            hashes[start[word] + 1 + middle] = state


@lean_kernel
def _gather(
    words: Words,
    terms: Terms,
    weights: np.ndarray,
    add_up: bool,
    first: int,
    written_at: np.ndarray,
    sizes: np.ndarray,
    index: np.ndarray,
    value: np.ndarray,
) -> int:
    """The terms of the rows from `first` on. `written_at` holds the place after each term's latest entry."""
    cell_start, word_of, term_start, term_of = words.cell_start, words.word, terms.start, terms.term
    written, last = 0, len(word_of) - 1
    for row in range(len(sizes)):
        row_start = written
        for column in range(words.columns):
            weight, cell = weights[column], (first + row) * words.columns + column
            if weight == 0:
                continue
            for token in range(cell_start[cell], cell_start[cell + 1]):
                prefetch(term_start, word_of[min(token + 16, last)])
                prefetch(term_of, term_start[word_of[min(token + 8, last)]])
                for term in term_of[term_start[word_of[token]] : term_start[word_of[token] + 1]]:
                    if term < 0:
                        continue
                    slot = written_at[term] - 1
                    if slot < row_start:
                        index[np.uint64(written)], value[np.uint64(written)] = term, weight
                        written_at[term] = written = written + 1
                    else:
                        value[slot] = value[slot] + weight if add_up else max(value[slot], weight)
        sizes[row] = written - row_start
    return written
