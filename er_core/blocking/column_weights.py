"""Learning how much each column should count in a search.

A column counts as far as its words turn up again in a record's partner, beyond what chance gives. With no
labels, the partners are the clearest hits of a quick search on whole words.
"""

import numpy as np
import pandas as pd

from er_core.blocking.cosine_index import CosineIndex
from er_core.blocking.tfidf import Corpus, pair_cosines, query_vectors
from er_core.compiled import map_columns
from er_core.text.terms import trigram_terms, word_terms
from er_core.text.words import Words

_PILOT_QUERIES = 3000
_MUCH_LARGER = 2
_PILOT_DEPTH = 10
_CLEAREST_SHARE = 0.25
_SHORT_CELL_WORDS = 8
_NEGLIGIBLE = 0.005
"""A column that recurs less than this is left out: its rare words would use up a search's budget."""
_RIVALS = 15
_TEMPERATURE = 0.05
_STEPS = (2.0, 1.4)
_STAY_NEAR = 2.0
"""The cost, in nats, of moving one weight by a factor of e from its estimate."""

Pairs = tuple[np.ndarray, np.ndarray]
Weights = tuple[np.ndarray, np.ndarray]


def learn_column_weights(queries: Words, corpus: Words, matches: Pairs | None = None) -> Weights:
    """Weights for the queries' and the corpus's columns. Rows must be in content order."""
    if matches is None or not len(matches[0]):
        return _recurrence_weights(queries, corpus, _clearest_hits(queries, corpus))
    matches = matches[0][:_PILOT_QUERIES], matches[1][:_PILOT_QUERIES]
    return _tuned(queries, corpus, matches, _recurrence_weights(queries, corpus, matches))


def _pilot_weights(words: Words) -> np.ndarray:
    """Before anything is known, a long cell must not outvote short ones.

    A cell that other records repeat word for word, such as boilerplate, is one fact and counts as one word.
    """
    sizes = np.diff(words.cell_start).reshape(-1, words.columns)
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(words.word_hash[words.word])])
    cell_hashes = np.diff(running[words.cell_start]).reshape(sizes.shape)
    repeated = np.column_stack(
        map_columns(lambda hashes: pd.Index(hashes).duplicated(keep=False), cell_hashes)
    )
    facts = np.minimum(sizes, np.where(repeated, 1, _SHORT_CELL_WORDS))
    return np.sqrt((facts.sum(axis=0) + 1) / (sizes.sum(axis=0) + 1))


def _clearest_hits(queries: Words, corpus: Words) -> Pairs:
    if queries.rows > _MUCH_LARGER * corpus.rows:  # few of them may have a partner
        right, left = _clearest_hits(corpus, queries)
        return left, right
    corpus_weights = _pilot_weights(corpus)
    query_weights = corpus_weights if queries is corpus else _pilot_weights(queries)
    words = Corpus(corpus, word_terms(corpus), corpus_weights)
    asked = np.arange(min(queries.rows, _PILOT_QUERIES))
    sample = queries.take(asked)
    rows, scores = CosineIndex.of(words, 0, corpus.rows).search(
        query_vectors(sample, word_terms(sample), query_weights, words.statistics),
        _PILOT_DEPTH,
        asked if queries is corpus else None,
    )
    lead = np.maximum(scores[:, 0], 0) - np.maximum(scores[:, -1], 0)
    clearest = np.argsort(-lead, kind="stable")[: int(np.ceil(_CLEAREST_SHARE * len(lead)))]
    clearest = np.sort(clearest[lead[clearest] > 0])
    return clearest, rows[clearest, 0]


def _recurrence_weights(queries: Words, corpus: Words, pairs: Pairs) -> Weights:
    left, right = pairs
    if queries is corpus:
        weights = _recurrence(corpus, np.concatenate([left, right]), corpus, np.concatenate([right, left]))
        return weights, weights
    return _recurrence(queries, left, corpus, right), _recurrence(corpus, right, queries, left)


def _recurrence(words: Words, rows: np.ndarray, others: Words, partners: np.ndarray) -> np.ndarray:
    if not len(rows):
        return np.ones(words.columns)
    sample = words.take(rows)
    row, column = np.divmod(sample.token_cells(), words.columns)
    occurrences = np.bincount(words.word, minlength=len(words.word_hash))[sample.word]
    mass = np.log1p(words.rows / occurrences) ** 2
    total = np.bincount(column, mass, words.columns)

    def found_in(other_rows: np.ndarray) -> np.ndarray:
        other = others.take(other_rows)
        keys = other.word_hash[other.word] + (other.token_cells() // other.columns).astype(np.uint64)
        found = np.isin(sample.word_hash[sample.word] + row.astype(np.uint64), keys)
        return np.bincount(column, mass * found, words.columns)

    by_chance = found_in(np.roll(partners, len(partners) // 3 + 1))
    doubt = 10 * mass.mean() if len(mass) else 1.0  # a column that was hardly seen starts from one half
    share = (np.maximum(found_in(partners) - by_chance, 0) + doubt / 2) / (total - by_chance + doubt)
    share /= share.max()
    return np.sqrt(share) * (share >= _NEGLIGIBLE)


def _tuned(queries: Words, corpus: Words, matches: Pairs, start: Weights) -> Weights:
    """Move one weight at a time, so that known partners stand further above their nearest rivals."""
    one_table = queries is corpus
    asked = queries.take(matches[0])
    asked_terms, corpus_terms = trigram_terms(asked), trigram_terms(corpus)
    weighed = Corpus(corpus, corpus_terms, start[1])
    statistics = weighed.statistics
    rivals, _ = CosineIndex.of(weighed, 0, corpus.rows).search(
        query_vectors(asked, asked_terms, start[0], statistics), _RIVALS, matches[0] if one_table else None
    )
    known = matches[0].astype(np.int64) * corpus.rows + matches[1]
    is_rival = (rivals >= 0) & ~np.isin(matches[0][:, None].astype(np.int64) * corpus.rows + rivals, known)
    offered_rows, offered_at = np.unique(np.column_stack([matches[1], rivals]).clip(0), return_inverse=True)
    offered, asked_at = corpus.take(offered_rows), np.repeat(np.arange(asked.rows), _RIVALS + 1)

    def split(factors: np.ndarray) -> Weights:
        return start[0] * factors[: queries.columns], start[1] * factors[-corpus.columns :]

    def loss(factors: np.ndarray) -> float:
        query_weights, corpus_weights = split(factors)
        cosines = pair_cosines(
            query_vectors(asked, asked_terms, query_weights, statistics),
            query_vectors(offered, corpus_terms, corpus_weights, statistics),
            asked_at,
            offered_at.ravel(),
            len(statistics.idf),
        ).reshape(asked.rows, -1)
        odds = np.exp((cosines[:, 1:] - cosines[:, :1]) / _TEMPERATURE) * is_rival
        return float(np.log1p(odds.sum(axis=1)).sum() + _STAY_NEAR * (np.log(factors) ** 2).sum())

    factors = np.ones(queries.columns if one_table else queries.columns + corpus.columns)
    lowest = loss(factors)
    for step in _STEPS:
        for column in range(len(factors)):
            for change in (step, 1 / step):
                trial = factors.copy()
                trial[column] *= change
                if (trial_loss := loss(trial)) < lowest:
                    factors, lowest = trial, trial_loss
                    break
    return split(factors)
