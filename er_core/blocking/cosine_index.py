"""The nearest of some consecutive rows of a corpus, by TF-IDF cosine."""

from collections.abc import Iterable
from typing import Self

import numpy as np

from er_core.blocking.budget import Effort, Lists
from er_core.blocking.budget_search import search_within
from er_core.blocking.shard import SHARD_SIZE, Shard
from er_core.blocking.tfidf import Corpus
from er_core.text.terms import Sparse

Span = tuple[int, int]
"""A first row, and the row after the last."""


def spans(first: int, stop: int, most: int) -> list[Span]:
    return [(start, min(start + most, stop)) for start in range(first, stop, most)]


def shard_of(corpus: Corpus, span: Span) -> Shard:
    return Shard.of(corpus.between(*span), len(corpus.statistics.idf))


class CosineIndex:
    def __init__(self, corpus: Corpus, first: int, shards: Iterable[Shard]) -> None:
        self.corpus, self.first, self.shards = corpus, first, shards
        self.lists = Lists.of(shards, corpus.statistics.priority)

    @classmethod
    def of(cls, corpus: Corpus, first: int, stop: int) -> Self:
        return cls(corpus, first, [shard_of(corpus, span) for span in spans(first, stop, SHARD_SIZE)])

    def vectors(self, rows: np.ndarray) -> Sparse:
        """Those of some rows of the corpus. The index's own need not be made again."""
        first = self.first
        for shard in self.shards:
            if first <= rows.min() and rows.max() < first + shard.records.rows:
                return shard.records.take(rows - first)
            first += shard.records.rows
        return self.corpus.take(rows)

    def search(
        self, queries: Sparse, k: int, skip: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows of the corpus and their cosines, best first. Row -1 and minus infinity fill a short list."""
        effort = Effort.usual(self.lists.rows, k)
        rows, cosines = search_within(
            effort, self.shards, self.lists, queries, k, None if skip is None else skip - self.first
        )
        return np.where(rows < 0, rows, rows + self.first), cosines
