"""An index made of shards that share their term statistics, so that their scores can be merged."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from er_core.blocking.budget import Effort, Lists
from er_core.blocking.budget_search import search_within
from er_core.blocking.exact_search import search_exactly
from er_core.blocking.shard import SHARD_SIZE, Shard
from er_core.storage import read_arrays, read_json, write_arrays, write_json
from er_core.text.terms import Sparse


@dataclass
class SparseIndex:
    ids: pd.Index
    term_hash: np.ndarray
    term_weight: np.ndarray
    """What a query multiplies each term by, such as its inverse document frequency."""
    priority: np.ndarray
    shards: list[Shard]

    @classmethod
    def build(
        cls,
        ids: pd.Index,
        records: Sparse,
        term_hash: np.ndarray,
        term_weight: np.ndarray,
        priority: np.ndarray,
        shard_size: int = SHARD_SIZE,
    ) -> Self:
        shards = [
            Shard.of(records.between(first, min(first + shard_size, records.rows)), len(term_weight))
            for first in range(0, max(records.rows, 1), shard_size)
        ]
        return cls(ids, term_hash, term_weight.astype(np.float32), priority.astype(np.int32), shards)

    def search(
        self, queries: Sparse, k: int, effort: Effort | None = None, skip: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows and scores, best first. With no `effort` to stay within, the search is exact."""
        k = min(k, len(self.ids))
        if effort is None:
            return search_exactly(self.shards, self.priority, queries, k, skip)
        return search_within(effort, self.shards, Lists.of(self.shards, self.priority), queries, k, skip)

    def as_pairs(self, query_ids: pd.Index, rows: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
        found = rows >= 0
        query, place = np.nonzero(found)
        return pd.DataFrame(
            {
                "left_id": query_ids.array.take(query),
                "right_id": self.ids.array.take(rows[found]),
                "rank": place + 1,
                "score": scores[found],
            },
            copy=False,
        )

    def save(self, folder: Path) -> None:
        write_json(folder / "index.json", {"shards": len(self.shards), "ids": self.ids.tolist()})
        write_arrays(folder, {name: getattr(self, name) for name in ("term_hash", "term_weight", "priority")})
        for number, shard in enumerate(self.shards):
            shard.save(folder / f"shard-{number}")

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / "index.json")
        shards = [Shard.load(folder / f"shard-{number}") for number in range(saved["shards"])]
        return cls(ids=pd.Index(saved["ids"], dtype="str"), shards=shards, **read_arrays(folder))
