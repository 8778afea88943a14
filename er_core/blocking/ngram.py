"""The default blocker: TF-IDF cosine over words and their 3-grams, with learned column weights."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from er_core.blocking.base import Blocker
from er_core.blocking.budget import Effort
from er_core.blocking.column_weights import learn_column_weights
from er_core.blocking.shard import SHARD_SIZE
from er_core.blocking.sparse_index import SparseIndex
from er_core.blocking.tfidf import Corpus, TermStatistics, query_vectors
from er_core.data.order import content_order, in_content_order
from er_core.storage import read_json, write_json
from er_core.text.dates import with_iso_dates
from er_core.text.terms import Sparse, trigram_terms
from er_core.text.words import Words, split_words

_UNCROWDED = 250_000
_CONTESTED = 40
"""Candidates of each query that take part in the competition between two tables."""


@dataclass
class NgramBlocker(Blocker[SparseIndex]):
    name = "ngram"
    seeded = False

    supervised: bool = False
    """Learn the column weights from known matches."""
    competition: float = 2.0
    """Between two tables, a score is cosine * (cosine / the candidate's best with any query) ** this."""
    effort: float = 1.0
    """Scales how much of the index a query reads."""
    shard_size: int = SHARD_SIZE

    def __post_init__(self) -> None:
        self.require(self.competition >= 0, "competition cannot be negative.")
        self.require(0 < self.effort <= 1000, "effort must be above 0 and at most 1000.")
        self.require(self.shard_size >= 1, "shard_size must be at least 1.")
        self.query_weights: dict[str, float] = {}
        self.corpus_weights: dict[str, float] = {}

    @property
    def uses_labels(self) -> bool:
        return self.supervised

    def fit(
        self,
        queries: pd.DataFrame,
        corpus: pd.DataFrame | None = None,
        matches: pd.DataFrame | None = None,
        seed: int = 0,
    ) -> Self:
        queries = in_content_order(queries)
        self._fit(queries, queries if corpus is None else in_content_order(corpus), matches)
        return self

    def build_index(self, corpus: pd.DataFrame) -> SparseIndex:
        corpus = in_content_order(corpus)
        return self._index(corpus, _words(corpus))[0]

    def load_index(self, folder: Path) -> SparseIndex:
        return SparseIndex.load(folder)

    def retrieve(
        self, index: SparseIndex, queries: pd.DataFrame, k: int, exclude_self: bool = False
    ) -> pd.DataFrame:
        words = _words(queries)
        statistics = TermStatistics(index.term_hash, index.term_weight, index.priority)
        vectors = query_vectors(words, trigram_terms(words), _of(queries, self.query_weights), statistics)
        return self._candidates(index, queries.index, vectors, k, exclude_self)

    def block(self, queries: pd.DataFrame, corpus: pd.DataFrame | None, k: int) -> pd.DataFrame:
        """The same as the three stages, without tokenising the corpus three times."""
        order = content_order(queries)
        ordered = queries.take(order)
        indexed = ordered if corpus is None else in_content_order(corpus)
        index, vectors = self._index(indexed, self._fit(ordered, indexed, None))
        if corpus is not None:
            return self.retrieve(index, queries, k)
        rows, scores = index.search(vectors, k, self._effort(index, k), np.arange(len(order)))
        place = np.argsort(order)
        return index.as_pairs(queries.index, rows[place], scores[place])

    def _fit(self, queries: pd.DataFrame, corpus: pd.DataFrame, matches: pd.DataFrame | None) -> Words:
        """From tables in content order. Gives the corpus's words."""
        query_words = _words(queries)
        corpus_words = query_words if corpus is queries else _words(corpus)
        known = None
        if matches is not None:
            left, right = self._rows(queries, matches["left_id"]), self._rows(corpus, matches["right_id"])
            order = np.lexsort((right, left))
            known = left[order], right[order]
        query_weights, corpus_weights = learn_column_weights(query_words, corpus_words, known)
        self.query_weights = dict(zip(queries.columns, query_weights.tolist(), strict=True))
        self.corpus_weights = dict(zip(corpus.columns, corpus_weights.tolist(), strict=True))
        return corpus_words

    def _rows(self, table: pd.DataFrame, ids: pd.Series) -> np.ndarray:
        rows = table.index.get_indexer(pd.Index(ids))
        unknown = ids[rows < 0][:1].tolist()
        self.require(not unknown, f"a known match names a record that its table lacks: {unknown}.")
        return rows

    def _index(self, corpus: pd.DataFrame, words: Words) -> tuple[SparseIndex, Sparse]:
        weighed = Corpus(words, trigram_terms(words), _of(corpus, self.corpus_weights), _crowding(words.rows))
        vectors = weighed.between(0, words.rows)
        return SparseIndex.build(corpus.index, vectors, *weighed.statistics, self.shard_size), vectors

    def _candidates(
        self, index: SparseIndex, ids: pd.Index, vectors: Sparse, k: int, exclude_self: bool
    ) -> pd.DataFrame:
        contested = self.competition > 0 and not exclude_self
        depth = max(k, _CONTESTED) if contested else k
        skip = index.ids.get_indexer(ids) if exclude_self else None
        rows, scores = index.search(vectors, depth, self._effort(index, depth), skip)
        if contested:
            best = np.full(len(index.ids), 1e-9, np.float32)
            np.maximum.at(best, rows.ravel(), scores.ravel())
            scores = scores * (scores / best[rows]) ** np.float32(self.competition)
            order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
            rows, scores = np.take_along_axis(rows, order, 1), np.take_along_axis(scores, order, 1)
        return index.as_pairs(ids, rows, scores)

    def _effort(self, index: SparseIndex, k: int) -> Effort:
        return Effort.usual(len(index.ids), k, self.effort * _crowding(len(index.ids)))

    def _save_state(self, folder: Path) -> None:
        write_json(folder / "weights.json", {"queries": self.query_weights, "corpus": self.corpus_weights})

    def _load_state(self, folder: Path) -> None:
        saved = read_json(folder / "weights.json")
        self.query_weights, self.corpus_weights = saved["queries"], saved["corpus"]


def _words(table: pd.DataFrame) -> Words:
    return split_words(with_iso_dates(table))


def _crowding(rows: int) -> float:
    """From 1 to 2. Where crowds share 3-grams, whole words count for more, and a query reads more."""
    return float(np.clip(np.sqrt(rows / _UNCROWDED), 1, 2))


def _of(table: pd.DataFrame, weights: dict[str, float]) -> np.ndarray:
    """A column that `fit` did not see counts in full."""
    return np.array([weights.get(column, 1.0) for column in table.columns])
