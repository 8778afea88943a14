"""Learned sparse vectors in the shared sparse search."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from er_core.blocking.neural.term_encoder import TermWeights
from er_core.blocking.sparse_search import Effort, Shard, build_shard, search_shard
from er_core.blocking.tfidf import search_effort
from er_core.compiled import map_ranges
from er_core.storage import read_arrays, read_json, write_arrays, write_json
from er_core.text.terms import Sparse

_QUERIES_AT_ONCE = 256
"""Few enough that a small table keeps every core busy."""


@dataclass
class TermIndex:
    shard: Shard

    @classmethod
    def build(cls, records: list[TermWeights], vocabulary: int) -> Self:
        return cls(build_shard(as_sparse(records), vocabulary))

    def encoded(self, row: int) -> TermWeights:
        record = self.shard.records.between(row, row + 1)
        return TermWeights(record.index, record.value)

    def search(
        self, queries: list[TermWeights], k: int, effort: float | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Exact where `effort` is None."""
        budget = search_effort(self.shard.records.rows, k, effort) if effort else Effort()
        asked, frequency = as_sparse(queries), self._frequency

        def search_some(first: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
            no_skip = np.full(stop - first, -1)
            return search_shard(self.shard, asked.between(first, stop), frequency, k, no_skip, budget)

        rows, scores = zip(*map_ranges(search_some, len(queries), _QUERIES_AT_ONCE), strict=True)
        return np.concatenate(rows), np.concatenate(scores)

    def save(self, folder: Path) -> None:
        write_json(folder / "terms.json", {"vocabulary": len(self.shard.highest)})
        write_arrays(folder, self.shard.records._asdict())

    @classmethod
    def load(cls, folder: Path) -> Self:
        vocabulary = read_json(folder / "terms.json")["vocabulary"]
        return cls(build_shard(Sparse(**read_arrays(folder)), vocabulary))

    @cached_property
    def _frequency(self) -> np.ndarray:
        return np.diff(self.shard.postings.start).astype(np.int32)


def as_sparse(records: list[TermWeights]) -> Sparse:
    return Sparse(
        np.cumsum([0, *(len(record.terms) for record in records)]),
        np.concatenate([np.zeros(0, np.int32), *(record.terms for record in records)]),
        np.concatenate([np.zeros(0, np.float32), *(record.weights for record in records)]),
    )
