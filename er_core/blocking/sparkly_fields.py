"""BM25 over several fields and analyzers at once, as one sparse index in which their scores add."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from er_core.blocking.sparse_index import SparseIndex
from er_core.text.terms import Sparse, Terms, record_terms, trigram_terms, word_terms
from er_core.text.words import Words, split_words

Analyzer = Literal["words", "3-grams"]
ANALYZERS: tuple[Analyzer, ...] = ("words", "3-grams")
_CLAUSE_BITS = 5
MAX_CLAUSES = 2**_CLAUSE_BITS


class Clause(NamedTuple):
    """A field, which is one column or a concatenation in each table, under one analyzer."""

    query_columns: list[str]
    corpus_columns: list[str]
    analyzer: Analyzer


def index_clauses(
    corpus: pd.DataFrame, clauses: Sequence[Clause], k1: float, b: float, shard_size: int
) -> SparseIndex:
    """Lucene's BM25: a clause's statistics count only the records that have a term in its field."""
    blocks, hashes, idfs, frequencies = [], [], [], []
    for number, clause in enumerate(clauses):
        words, terms = _analyze(corpus[clause.corpus_columns], clause.analyzer, number)
        counts = _counts(words, terms)
        lengths = counts.sum(axis=1, dtype=np.float64)
        filled = np.count_nonzero(lengths)
        relative_length = np.repeat(lengths * filled / max(lengths.sum(), 1), np.diff(counts.indptr))
        counts.data /= counts.data + k1 * (1 - b + b * relative_length)
        frequency = np.bincount(counts.indices, minlength=counts.shape[1])
        blocks.append(counts)
        hashes.append(terms.term_hash)
        idfs.append(np.log1p((filled - frequency + 0.5) / (frequency + 0.5)))
        frequencies.append(frequency)
    term_hash, idf, frequency = map(np.concatenate, (hashes, idfs, frequencies))
    records = as_rows(sparse.hstack(blocks, format="csr"))
    return SparseIndex.build(corpus.index, records, term_hash, idf, frequency, shard_size)


def clause_queries(
    index: SparseIndex, queries: pd.DataFrame, clauses: Sequence[Clause]
) -> list[sparse.csr_array]:
    """The query vectors of each of the index's clauses. A sum of them searches those clauses together."""
    vectors = []
    for number, clause in enumerate(clauses):
        words, terms = _analyze(queries[clause.query_columns], clause.analyzer, number)
        counts = _counts(words, terms.renumbered(index.term_hash))
        counts.data *= index.term_weight[counts.indices]
        vectors.append(counts)
    return vectors


def as_rows(first: sparse.csr_array, *others: sparse.csr_array) -> Sparse:
    """The sum of the matrices, in the form that the search takes."""
    total = sum(others, first)
    return Sparse(total.indptr.astype(np.int64), total.indices.astype(np.int32), total.data)


def _analyze(cells: pd.DataFrame, analyzer: Analyzer, number: int) -> tuple[Words, Terms]:
    words = split_words(cells, join_punctuation=False)
    terms = word_terms(words) if analyzer == "words" else _inner_trigrams(words)
    # The clause's number leads each hash, which keeps clauses apart and the hashes of all of them sorted.
    numbered = terms.term_hash >> np.uint64(_CLAUSE_BITS) | np.uint64(number << (64 - _CLAUSE_BITS))
    return words, terms._replace(term_hash=numbered)


def _inner_trigrams(words: Words) -> Terms:
    """The 3-grams of letters and digits alone: without the word itself and the two that hold a space."""
    terms = trigram_terms(words)
    inner = np.ones(len(terms.term), bool)
    inner[terms.start[:-1]] = inner[terms.start[:-1] + 1] = inner[terms.start[1:] - 1] = False
    used, term = np.unique(terms.term[inner], return_inverse=True)
    return Terms(np.append(0, inner.cumsum())[terms.start], term.astype(np.int32), terms.term_hash[used])


def _counts(words: Words, terms: Terms) -> sparse.csr_array:
    start, index, value = record_terms(words, terms, np.ones(words.columns), add_up=True)
    return sparse.csr_array((value, index, start), (words.rows, len(terms.term_hash)))
