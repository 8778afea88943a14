"""An index made of shards that share their term statistics, so that their scores can be merged."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from er_core.blocking.sparse_search import Effort, Shard, build_shard, search_shard
from er_core.storage import read_arrays, read_json, write_arrays, write_json
from er_core.text.terms import Sparse

SHARD_SIZE = 1_000_000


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
            build_shard(records.between(first, min(first + shard_size, records.rows)), len(term_weight))
            for first in range(0, max(records.rows, 1), shard_size)
        ]
        return cls(ids, term_hash, term_weight.astype(np.float32), priority.astype(np.int32), shards)

    def search(
        self, queries: Sparse, k: int, effort: Effort, skip: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows and scores, best first, as `search_shard` gives them but over all shards."""
        skip = np.full(queries.rows, -1) if skip is None else skip
        k = min(k, len(self.ids))
        rows, scores = search_shard(self.shards[0], queries, self.priority, k, skip, effort)
        first = self.shards[0].records.rows
        for shard in self.shards[1:]:
            more_rows, more_scores = search_shard(shard, queries, self.priority, k, skip - first, effort)
            rows = np.hstack([rows, np.where(more_rows < 0, -1, more_rows + first)])
            scores = np.hstack([scores, more_scores])
            best = np.argsort(-scores, axis=1, kind="stable")[:, :k]
            rows, scores = np.take_along_axis(rows, best, 1), np.take_along_axis(scores, best, 1)
            first += shard.records.rows
        return rows, scores

    def as_pairs(self, query_ids: pd.Index, rows: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
        query, place = np.nonzero(rows >= 0)
        return pd.DataFrame(
            {
                "left_id": query_ids.array.take(query),
                "right_id": self.ids.array.take(rows[query, place]),
                "rank": place + 1,
                "score": scores[query, place],
            }
        )

    def save(self, folder: Path) -> None:
        write_json(folder / "index.json", {"shards": len(self.shards), "ids": self.ids.tolist()})
        write_arrays(folder, {name: getattr(self, name) for name in ("term_hash", "term_weight", "priority")})
        for number, shard in enumerate(self.shards):
            write_arrays(folder / f"shard-{number}", {"highest": shard.highest})
            write_arrays(folder / f"shard-{number}" / "records", shard.records._asdict())
            write_arrays(folder / f"shard-{number}" / "postings", shard.postings._asdict())

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / "index.json")
        shards = [
            Shard(
                Sparse(**read_arrays(place / "records")),
                Sparse(**read_arrays(place / "postings")),
                read_arrays(place)["highest"],
            )
            for place in (folder / f"shard-{number}" for number in range(saved["shards"]))
        ]
        return cls(ids=pd.Index(saved["ids"], dtype="str"), shards=shards, **read_arrays(folder))
