"""A part of a sparse index, and the steps that the exact and the budgeted search share."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from er_core.compiled import inline, lean_kernel
from er_core.instructions import prefetch
from er_core.storage import read_arrays, write_arrays
from er_core.text.terms import Sparse

SHARD_SIZE = 1_000_000
_QUERIES_AT_ONCE = 256
_NEAR, _FAR = np.uint64(24), np.uint64(48)


class Shard(NamedTuple):
    """Some records' vectors, by record and by term."""

    records: Sparse
    postings: Sparse
    highest: np.ndarray
    """Each term's highest value; infinity if it has a negative one, which rules out pruning."""

    @classmethod
    def of(cls, records: Sparse, term_count: int) -> Self:
        postings = Sparse(
            np.zeros(term_count + 2, np.int64), np.empty_like(records.index), np.empty_like(records.value)
        )
        highest = np.zeros(term_count, np.float32)
        _transpose(records, postings, highest)
        return cls(records, postings._replace(start=postings.start[:-1]), highest)

    def save(self, folder: Path) -> None:
        write_arrays(folder, {"highest": self.highest})
        write_arrays(folder / "records", self.records._asdict())
        write_arrays(folder / "postings", self.postings._asdict())

    @classmethod
    def load(cls, folder: Path) -> Self:
        records, postings = (Sparse(**read_arrays(folder / part)) for part in ("records", "postings"))
        return cls(records, postings, read_arrays(folder)["highest"])


@dataclass(frozen=True)
class StoredShards:
    """Maps one shard at a time, so that its reader never holds the whole index."""

    folders: list[Path]

    def __iter__(self) -> Iterator[Shard]:
        return map(Shard.load, self.folders)


def queries_at_once(term_count: int) -> int:
    """Few enough to keep every core busy, and enough to pay for clearing an array of all terms."""
    return max(_QUERIES_AT_ONCE, term_count // _QUERIES_AT_ONCE)


def no_hits(queries: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    return np.full((queries, k), -1, np.int32), np.full((queries, k), -np.inf, np.float32)


@lean_kernel
def _transpose(records: Sparse, postings: Sparse, highest: np.ndarray) -> None:
    # A list's next free place is kept in the start of the list after it, which it becomes in the end.
    (start, index, value), last = postings, np.uint64(len(records.index) - 1)
    for term in records.index:
        start[np.uint32(term + 2)] += 1
    for term in range(1, len(start)):
        start[term] += start[term - 1]
    for row in range(len(records.start) - 1):
        for at in range(np.uint64(records.start[row]), np.uint64(records.start[row + 1])):
            prefetch(start, records.index[min(at + _FAR, last)] + 1)
            prefetch(highest, records.index[min(at + _FAR, last)])
            coming = start[np.uint32(records.index[min(at + _NEAR, last)] + 1)]
            prefetch(index, coming)
            prefetch(value, coming)
            term, given = np.uint32(records.index[at]), records.value[at]
            free = np.uint64(start[term + 1])
            index[free], value[free], start[term + 1] = row, given, start[term + 1] + 1
            highest[term] = max(highest[term], given) if given >= 0 else np.inf


@inline
def sift_down(heap: np.ndarray, at: int, size: int) -> None:
    item = heap[at]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += (child + 1 < size) & (heap[min(child + 1, size - 1)] < heap[child])
        if heap[child] >= item:
            break
        heap[at], at = heap[child], child
    heap[at] = item


@inline
def product(records: Sparse, row: int, dense: np.ndarray) -> np.float32:
    start, index, value = records
    total = np.float32(0)
    for at in range(
        np.uint64(start[row]), np.uint64(start[row + 1])
    ):  # unsigned spares a check for negatives
        total += dense[np.uint32(index[at])] * value[at]
    return total


@inline
def offer(row: int, score: np.float32, rows: np.ndarray, scores: np.ndarray) -> None:
    """Put a row in its place among the best so far; ties go to the earlier row."""
    place = len(rows)
    while place and (score > scores[place - 1] or (score == scores[place - 1] and row < rows[place - 1])):
        if place < len(rows):
            rows[place], scores[place] = rows[place - 1], scores[place - 1]
        place -= 1
    if place < len(rows):
        rows[place], scores[place] = row, score
