"""Learned sparse vectors in the shared sparse search."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from er_core.blocking.budget import Effort, Lists
from er_core.blocking.budget_search import search_within
from er_core.blocking.exact_search import search_exactly
from er_core.blocking.neural.term_encoder import TermWeights
from er_core.blocking.shard import Shard
from er_core.storage import read_arrays, read_json, write_arrays, write_json
from er_core.text.terms import Sparse


@dataclass
class TermIndex:
    shard: Shard

    @classmethod
    def build(cls, records: list[TermWeights], vocabulary: int) -> Self:
        return cls(Shard.of(as_sparse(records), vocabulary))

    def encoded(self, row: int) -> TermWeights:
        record = self.shard.records.between(row, row + 1)
        return TermWeights(record.index, record.value)

    def search(
        self, queries: list[TermWeights], k: int, effort: float | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Exact where `effort` is None."""
        shards, asked = [self.shard], as_sparse(queries)
        if not effort:
            return search_exactly(shards, self._frequency, asked, k)
        budget = Effort.usual(self.shard.records.rows, k, effort)
        return search_within(budget, shards, Lists.of(shards, self._frequency), asked, k)

    def save(self, folder: Path) -> None:
        write_json(folder / "terms.json", {"vocabulary": len(self.shard.highest)})
        write_arrays(folder, self.shard.records._asdict())

    @classmethod
    def load(cls, folder: Path) -> Self:
        vocabulary = read_json(folder / "terms.json")["vocabulary"]
        return cls(Shard.of(Sparse(**read_arrays(folder)), vocabulary))

    @cached_property
    def _frequency(self) -> np.ndarray:
        return np.diff(self.shard.postings.start).astype(np.int32)


def as_sparse(records: list[TermWeights]) -> Sparse:
    return Sparse(
        np.cumsum([0, *(len(record.terms) for record in records)]),
        np.concatenate([np.zeros(0, np.int32), *(record.terms for record in records)]),
        np.concatenate([np.zeros(0, np.float32), *(record.weights for record in records)]),
    )
