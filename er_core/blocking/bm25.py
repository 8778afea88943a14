"""Okapi BM25 over words, with an exact search."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from er_core.blocking.base import Blocker
from er_core.blocking.shard import SHARD_SIZE
from er_core.blocking.sparse_index import SparseIndex
from er_core.data.order import in_content_order
from er_core.text.terms import Sparse, record_terms, word_terms
from er_core.text.words import split_words


@dataclass
class Bm25Blocker(Blocker[SparseIndex]):
    """Settings and scores are those of rank-bm25's `BM25Okapi`, which the blocking study used."""

    name = "bm25"
    seeded = False

    k1: float = 1.5
    b: float = 0.75
    epsilon: float = 0.25
    """A word in over half of the records weighs this share of the mean IDF, in place of a negative one."""
    shard_size: int = SHARD_SIZE

    def __post_init__(self) -> None:
        self.require(self.k1 >= 0 and self.epsilon >= 0, "k1 and epsilon cannot be negative.")
        self.require(0 <= self.b <= 1, "b must be between 0 and 1.")
        self.require(self.shard_size >= 1, "shard_size must be at least 1.")

    def fit(
        self,
        queries: pd.DataFrame,
        corpus: pd.DataFrame | None = None,
        matches: pd.DataFrame | None = None,
        seed: int = 0,
    ) -> Self:
        """BM25 learns nothing; its statistics belong to the index."""
        return self

    def build_index(self, corpus: pd.DataFrame) -> SparseIndex:
        corpus = in_content_order(corpus)
        words = split_words(corpus, join_punctuation=False)
        counts = record_terms(words, word_terms(words), np.ones(words.columns), add_up=True)
        frequency = np.bincount(counts.index, minlength=len(words.word_hash))
        idf = np.log(len(corpus) - frequency + 0.5) - np.log(frequency + 0.5)
        if len(idf):
            idf[idf < 0] = self.epsilon * idf.mean()
        lengths = np.diff(words.cell_start[:: words.columns])
        relative_length = np.repeat(lengths * len(corpus) / max(lengths.sum(), 1), np.diff(counts.start))
        saturation = counts.value + self.k1 * (1 - self.b + self.b * relative_length)
        records = counts._replace(value=(counts.value * (self.k1 + 1) / saturation).astype(np.float32))
        return SparseIndex.build(corpus.index, records, words.word_hash, idf, frequency, self.shard_size)

    def load_index(self, folder: Path) -> SparseIndex:
        return SparseIndex.load(folder)

    def retrieve(
        self, index: SparseIndex, queries: pd.DataFrame, k: int, exclude_self: bool = False
    ) -> pd.DataFrame:
        words = split_words(queries, join_punctuation=False)
        terms = word_terms(words).renumbered(index.term_hash)
        counts = record_terms(words, terms, np.ones(words.columns), add_up=True)
        vectors = Sparse(counts.start, counts.index, counts.value * index.term_weight[counts.index])
        skip = index.ids.get_indexer(queries.index) if exclude_self else None
        return index.as_pairs(queries.index, *index.search(vectors, k, skip=skip))

    def _save_state(self, folder: Path) -> None:
        """There is none."""

    def _load_state(self, folder: Path) -> None:
        """There is none."""
