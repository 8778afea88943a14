"""Exact top-k search by inner product over sparse vectors.

A query walks the posting lists of its terms, rarest first, and adds up partial scores. It stops once the
remaining terms could not lift an unseen record into the top k (MaxScore). The records still in the running
are then scored in full.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from er_core.blocking.shard import Shard, no_hits, offer, product, queries_at_once, sift_down
from er_core.compiled import inline, lean_kernel, map_ranges
from er_core.text.terms import Sparse

_BINS = 256
_HEADROOM = 0.65
"""The walk goes on until the remaining terms add under this share of the bar: fewer records stay in."""
_SAMPLE = 512
_ROUNDING = 1e-4
_TOUCHED = np.float32(1e-30)


class _Room(NamedTuple):
    partial: np.ndarray
    touched: np.ndarray
    reached: np.ndarray
    histogram: np.ndarray
    dense: np.ndarray
    heap: np.ndarray


def search_exactly(
    shards: Iterable[Shard], priority: np.ndarray, queries: Sparse, k: int, skip: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The k best rows for each query and their scores; ties go to the earlier row.

    Terms with a lower `priority` are walked first. Query i never returns row `skip[i]`. Where the index
    has too few rows, the rest is row -1 with score minus infinity.
    """
    rows, scores = no_hits(queries.rows, k)
    skip = np.full(queries.rows, -1) if skip is None else skip.astype(np.int64)
    longest, offset = np.diff(queries.start).max(initial=0), 0

    def search(first: int, stop: int) -> None:
        size, some = shard.records.rows, np.s_[first:stop]
        room = _Room(
            np.zeros(size, np.float32),
            np.empty(size + 1, np.uint32),
            np.empty(size, np.float32),
            np.empty(_BINS + 1, np.int32),
            np.zeros(len(priority), np.float32),
            np.empty(longest, np.int64),
        )
        _search(
            shard, offset, queries.between(first, stop), priority, room, skip[some], rows[some], scores[some]
        )

    for shard in shards:
        map_ranges(search, queries.rows, queries_at_once(len(priority)))
        offset += shard.records.rows
    return rows, scores


@lean_kernel
def _search(
    shard: Shard,
    offset: int,
    queries: Sparse,
    priority: np.ndarray,
    room: _Room,
    skip: np.ndarray,
    rows: np.ndarray,
    scores: np.ndarray,
) -> None:
    partial, touched, reached, _, dense, heap = room
    postings, size = shard.postings, len(partial)
    wanted = rows.shape[1] + 1  # one more than k, as the skipped row may be among them
    for query in range(len(rows)):
        terms = queries.index[queries.start[query] : queries.start[query + 1]]
        values = queries.value[queries.start[query] : queries.start[query + 1]]
        remaining, negative = 0.0, False
        for at in range(len(terms)):
            dense[terms[at]] = values[at]
            heap[at] = np.int64(priority[terms[at]]) << 32 | at
            remaining += values[at] * shard.highest[terms[at]]
            negative |= values[at] < 0 or shard.highest[terms[at]] == np.inf
        for at in range(len(terms) // 2 - 1, -1, -1):
            sift_down(heap, at, len(terms))

        count, floor = 0, -np.inf
        for waiting in range(0 if negative else len(terms), 0, -1):
            at, heap[0] = heap[0] & 0xFFFFFFFF, heap[waiting - 1]
            sift_down(heap, 0, waiting - 1)
            begin, end = postings.start[terms[at]], postings.start[terms[at] + 1]
            if count >= wanted and end - begin > _SAMPLE:
                # The records reached first hold the rarest terms, so they give nearly the true bar.
                bar = _cutoff(room, min(count, max(_SAMPLE, wanted)), wanted)
                if remaining < _HEADROOM * bar:
                    floor = bar - remaining
                    break
            count = _accumulate(postings, begin, end, values[at], partial, touched, count)
            remaining -= values[at] * shard.highest[terms[at]]

        # Records that share nothing score 0: they fill a short list, and outrank negative scores.
        for row in range(size if negative else min(size, wanted)):
            if partial[row] == 0:
                touched[count], count = row, count + 1
        if floor == -np.inf and count > wanted and not negative:
            floor = _cutoff(room, count, wanted)
        kept = 0
        for at in range(count):
            candidate = touched[at]
            touched[np.uint64(kept)], reached[np.uint64(kept)] = candidate, partial[candidate]
            kept += partial[candidate] >= floor
            partial[candidate] = 0
        for at in range(kept):
            row = touched[at]
            may_enter = negative or (reached[at] + remaining) * (1 + _ROUNDING) >= scores[query, -1]
            if may_enter and offset + row != skip[query]:
                offer(offset + row, product(shard.records, row, dense), rows[query], scores[query])
        for term in terms:
            dense[term] = 0


@inline
def _accumulate(
    postings: Sparse,
    begin: int,
    end: int,
    weight: float,
    partial: np.ndarray,
    touched: np.ndarray,
    count: int,
) -> int:
    for at in range(np.uint64(begin), np.uint64(end)):
        row = np.uint32(postings.index[at])
        before = partial[row]
        touched[np.uint64(count)] = row
        count += before == 0
        partial[row] = before + weight * postings.value[at] + _TOUCHED
    return count


@lean_kernel
def _cutoff(room: _Room, count: int, rank: int) -> float:
    """A partial score that at least `rank` of the first records touched reach. No sorting."""
    partial, touched, reached, histogram, _, _ = room
    top = np.float32(1e-20)
    for at in range(count):
        reached[at] = partial[touched[at]]
        top = max(top, reached[at])
    histogram.fill(0)
    scale = np.float32(_BINS) / top
    for at in range(count):
        histogram[np.uint32(reached[at] * scale)] += 1
    level = _BINS
    while level > 0 and histogram[level] < rank:
        rank, level = rank - histogram[level], level - 1
    return float(level / scale) * (1 - _ROUNDING)
