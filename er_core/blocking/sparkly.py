"""Sparkly Auto, from "Sparkly: A Simple yet Surprisingly Strong TF/IDF Blocker for Entity Matching"."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from er_core.blocking.base import MAX_K, Blocker
from er_core.blocking.shard import SHARD_SIZE
from er_core.blocking.sparkly_fields import (
    ANALYZERS,
    MAX_CLAUSES,
    Clause,
    as_rows,
    clause_queries,
    index_clauses,
)
from er_core.blocking.sparkly_race import race, score_areas
from er_core.blocking.sparse_index import SparseIndex
from er_core.data.align import align_columns
from er_core.data.order import in_content_order
from er_core.storage import read_json, write_json

MAX_MEAN_WORDS = 50
FULLEST_KEPT = 20

Union = tuple[int, ...]
"""A configuration, as positions in a list of clauses."""


@dataclass
class SparklyBlocker(Blocker[SparseIndex]):
    """BM25 over the fields and analyzers under which a query's best hits stand out most."""

    name = "sparkly"
    seeded = False

    k1: float = 1.2
    b: float = 0.75
    sample_size: int = 10_000
    """Queries that the choice of a configuration may use."""
    depth: int = 250
    """Hits of each query by which a configuration is judged."""
    shortlist: int = 10
    """Single clauses whose unions are tried."""
    max_clauses: int = 3
    shard_size: int = SHARD_SIZE

    def __post_init__(self) -> None:
        self.require(self.k1 >= 0, "k1 cannot be negative.")
        self.require(0 <= self.b <= 1, "b must be between 0 and 1.")
        self.require(2 <= self.depth <= MAX_K, f"depth must be between 2 and {MAX_K}.")
        self.require(1 <= self.shortlist <= MAX_CLAUSES, f"shortlist must be between 1 and {MAX_CLAUSES}.")
        self.require(1 <= self.max_clauses <= 4, "max_clauses must be between 1 and 4.")
        for setting in ("sample_size", "shard_size"):
            self.require(getattr(self, setting) >= 1, f"{setting} must be at least 1.")

    @property
    def clauses(self) -> list[Clause]:
        """The configuration that `fit` chose."""
        return self._clauses

    def fit(
        self,
        queries: pd.DataFrame,
        corpus: pd.DataFrame | None = None,
        matches: pd.DataFrame | None = None,
        seed: int = 0,
    ) -> Self:
        one_table = corpus is None
        corpus = in_content_order(queries if corpus is None else corpus)
        sample = in_content_order(queries)[: self.sample_size]
        skip = corpus.index.get_indexer(sample.index) if one_table else np.full(len(sample), -1)

        clauses = _every_clause(queries, corpus)
        if len(clauses) > self.shortlist:
            judges = [self._judge(corpus, sample, skip, [clause]) for clause in clauses]
            best = race(
                range(len(clauses)), lambda at, rows: judges[at]((0,), rows), len(sample), self.shortlist
            )
            clauses = [clauses[at] for at in sorted(best)]
            del judges
        unions = _fullest(_unions(clauses, self.max_clauses), clauses, queries)
        (winner,) = race(unions, self._judge(corpus, sample, skip, clauses), len(sample), 1)
        self._clauses = [clauses[at] for at in winner]
        self._columns = {"queries": list(queries.columns), "corpus": list(corpus.columns)}
        return self

    def build_index(self, corpus: pd.DataFrame) -> SparseIndex:
        clauses = self._clauses_for(corpus, "corpus")
        return index_clauses(in_content_order(corpus), clauses, self.k1, self.b, self.shard_size)

    def load_index(self, folder: Path) -> SparseIndex:
        return SparseIndex.load(folder)

    def retrieve(
        self, index: SparseIndex, queries: pd.DataFrame, k: int, exclude_self: bool = False
    ) -> pd.DataFrame:
        vectors = as_rows(*clause_queries(index, queries, self._clauses_for(queries, "queries")))
        skip = index.ids.get_indexer(queries.index) if exclude_self else None
        return index.as_pairs(queries.index, *index.search(vectors, k, skip=skip))

    def _judge(
        self, corpus: pd.DataFrame, sample: pd.DataFrame, skip: np.ndarray, clauses: Sequence[Clause]
    ) -> Callable[[Union, slice], np.ndarray]:
        """A function from a union of these clauses and some rows of the sample to the rows' areas."""
        index = index_clauses(corpus, clauses, self.k1, self.b, self.shard_size)
        vectors = clause_queries(index, sample, clauses)

        def areas(union: Union, rows: slice) -> np.ndarray:
            chosen = as_rows(*(vectors[at][rows] for at in union))
            return score_areas(index.search(chosen, self.depth, skip=skip[rows])[1])

        return areas

    def _clauses_for(self, table: pd.DataFrame, side: str) -> list[Clause]:
        """The choice of fields says nothing of a table with other columns, which is searched as a whole."""
        if set(self._columns[side]) <= set(table.columns):
            return self._clauses
        columns = _short_columns(table)
        return [Clause(columns, columns, clause.analyzer) for clause in self._clauses]

    def _save_state(self, folder: Path) -> None:
        clauses = [clause._asdict() for clause in self._clauses]
        write_json(folder / "sparkly.json", {"clauses": clauses, "columns": self._columns})

    def _load_state(self, folder: Path) -> None:
        saved = read_json(folder / "sparkly.json")
        self._clauses, self._columns = [Clause(**clause) for clause in saved["clauses"]], saved["columns"]


def _short_columns(table: pd.DataFrame) -> list[str]:
    """The columns whose filled cells average few enough words; all of them, if none does."""
    counts = {name: cells[cells != ""].str.count(r"\S+") for name, cells in table.items()}
    short = [str(name) for name, words in counts.items() if words.sum() <= MAX_MEAN_WORDS * len(words)]
    return short or list(table.columns)


def _every_clause(queries: pd.DataFrame, corpus: pd.DataFrame) -> list[Clause]:
    """The concatenation, then each column that the tables have in common, under each analyzer."""
    partner, indexed = dict(align_columns(queries, corpus)), _short_columns(corpus)
    short = _short_columns(queries)
    asked = [name for name in queries if (partner[name] in indexed if name in partner else name in short)]
    fields = [(list(map(str, asked)) or short, indexed)]
    fields += [([a], [b]) for a, b in partner.items() if b in indexed and ([a], [b]) != fields[0]]
    return [Clause(*field, analyzer) for field in fields for analyzer in ANALYZERS]


def _unions(clauses: Sequence[Clause], most: int) -> list[Union]:
    """A column is never searched both alone and within the concatenation."""

    def overlap(first: Clause, second: Clause) -> bool:
        return first[:2] != second[:2] and not set(first.corpus_columns).isdisjoint(second.corpus_columns)

    return [
        union
        for size in range(1, most + 1)
        for union in combinations(range(len(clauses)), size)
        if not any(overlap(clauses[a], clauses[b]) for a, b in combinations(union, 2))
    ]


def _fullest(unions: list[Union], clauses: Sequence[Clause], queries: pd.DataFrame) -> list[Union]:
    """The unions that leave no query blank, or if those are few, the ones that leave fewest."""
    blank = np.array([(queries[clause.query_columns] == "").all(axis=1) for clause in clauses])
    blanks = [int(blank[list(union)].all(axis=0).sum()) for union in unions]
    allowed = sorted(blanks)[:FULLEST_KEPT][-1]
    return [union for union, count in zip(unions, blanks, strict=True) if count <= allowed]
