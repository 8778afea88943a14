"""The records with the highest partial scores for each query, gathered one shard at a time."""

from typing import NamedTuple, Self

import numpy as np

from er_core.blocking.budget import Effort, Lists, choose_lists
from er_core.blocking.shard import Shard
from er_core.compiled import inline, lean_kernel
from er_core.instructions import prefetch
from er_core.text.terms import Sparse

_LEVEL_SHIFT = 17
"""The top bits of a positive float are its *level*: they rise with it, in steps of about 1%."""
_LEVELS = 1 << 31 - _LEVEL_SHIFT
_TRACE = np.float32(1e-30)
_CROWD = 8
"""Ties may lengthen a shortlist this many times."""


class Shortlists(NamedTuple):
    """Of consecutive queries. An entry is a level in the upper half of its bits, and a row in the lower."""

    start: np.ndarray
    entry: np.ndarray

    @classmethod
    def empty(cls, queries: int) -> Self:
        return cls(np.zeros(queries + 1, np.int64), np.zeros(0, np.int64))


class _Room(NamedTuple):
    partial: np.ndarray
    found: np.ndarray
    terms: np.ndarray
    histogram: np.ndarray


def extended(
    earlier: Shortlists, shard: Shard, offset: int, lists: Lists, queries: Sparse, k: int, effort: Effort
) -> Shortlists:
    """With the records of a shard whose first row is `offset`."""
    room = _Room(
        np.zeros(shard.records.rows, np.float32),
        np.empty(shard.records.rows + len(earlier.entry) + 1, np.int64),
        np.empty((3, np.diff(queries.start).max(initial=0)), np.int64),
        np.zeros(_LEVELS, np.int32),
    )
    start, done, parts = np.zeros_like(earlier.start), 0, [earlier.entry[:0]]
    while done < queries.rows:  # ties make the space that a query needs unknown
        out = Shortlists(start, np.empty(len(room.found) + 2 * effort.shortlist * queries.rows, np.int64))
        first, done = (
            done,
            _shortlist(shard.postings, offset, lists, queries, k, effort, room, earlier, done, out),
        )
        parts.append(out.entry[: start[done] - start[first]])
    return Shortlists(start, np.concatenate(parts))


@lean_kernel
def _shortlist(
    postings: Sparse,
    offset: int,
    lists: Lists,
    queries: Sparse,
    k: int,
    effort: Effort,
    room: _Room,
    earlier: Shortlists,
    first: int,
    out: Shortlists,
) -> int:
    """Merge a shard's records into the shortlists from query `first` on, until `out` is full."""
    partial, found, terms, histogram = room
    order, begins, ends, written = terms[0], terms[1], terms[2], 0
    for query in range(first, len(queries.start) - 1):
        own = slice(queries.start[query], queries.start[query + 1])
        index, value = queries.index[own], queries.value[own]
        for term in queries.index[own.stop : queries.start[min(query + 2, len(queries.start) - 1)]]:
            prefetch(lists.facts, 4 * term)
        walked = choose_lists(lists, index, k, effort, order, begins, ends)
        for at in range(walked):
            prefetch(postings.start, index[begins[at]])
        for at in range(walked):
            order[at], limit, term = begins[at], ends[at] - offset, index[begins[at]]
            begins[at], ends[at] = postings.start[term], postings.start[term + 1]
            if limit < len(partial):
                ends[at] = _first_from(postings.index, begins[at], ends[at], limit)
            for line in range(begins[at], min(ends[at], begins[at] + 64), 16):
                prefetch(postings.index, line)
                prefetch(postings.value, line)

        # Records that share nothing score 0, and fill a short list.
        fillers = max(min(k + 1 - offset, len(partial)), 0)
        for row in range(fillers):
            partial[row] = _TRACE
        for at in range(walked):
            weight = value[order[at]]
            for posting in range(np.uint64(begins[at]), np.uint64(ends[at])):
                partial[np.uint32(postings.index[posting])] += weight * postings.value[posting]

        count, bar, crowded = 0, 1, 2 * effort.shortlist
        for at in range(earlier.start[query], earlier.start[query + 1]):
            found[count], count = earlier.entry[at], count + 1
        for at in range(walked):
            # The first lists hold the best records, so they soon give a bar that few of the rest pass.
            if count > crowded:
                bar = _level_of_rank(found[:count], effort.shortlist, histogram)
                count = _keep_from(found[:count], bar)
                crowded = count + 4 * effort.shortlist
            for posting in range(np.uint64(begins[at]), np.uint64(ends[at])):
                count = _collect(partial, postings.index[posting], offset, bar, found, count)
        for row in range(fillers):
            count = _collect(partial, row, offset, bar, found, count)
        count = _cut(found, count, effort.shortlist, histogram)

        if written + count > len(out.entry):
            return query
        for at in range(count):
            out.entry[written + at] = found[at]
        written += count
        out.start[query + 1] = out.start[query] + count
    return len(queries.start) - 1


@inline
def _first_from(rows: np.ndarray, begin: int, end: int, limit: int) -> int:
    while begin < end:
        middle = (begin + end) // 2
        begin, end = (middle + 1, end) if rows[middle] < limit else (begin, middle)
    return end


@inline
def _collect(partial: np.ndarray, row: int, offset: int, bar: int, found: np.ndarray, count: int) -> int:
    """List a record if it reaches the bar, and clear its score, so that it is listed once."""
    level = _level(partial[np.uint32(row)])
    partial[np.uint32(row)] = 0
    found[np.uint64(count)] = level << 32 | offset + row
    return count + int(level >= bar)


@inline
def _level(value: float) -> np.int64:
    return np.int64(np.float32(value).view(np.int32)) >> _LEVEL_SHIFT


@lean_kernel
def _level_of_rank(entries: np.ndarray, rank: int, histogram: np.ndarray) -> int:
    """The highest level that `rank` entries reach. There must be that many."""
    level = 0
    for entry in entries:
        histogram[np.uint64(entry >> 32)] += 1
        level = max(level, entry >> 32)
    while histogram[np.uint64(level)] < rank:
        rank, level = rank - histogram[np.uint64(level)], level - 1
    for entry in entries:
        histogram[np.uint64(entry >> 32)] = 0
    return level


@inline
def _keep_from(entries: np.ndarray, level: int) -> int:
    kept = 0
    for entry in entries:
        entries[np.uint64(kept)] = entry
        kept += entry >> 32 >= level
    return kept


@lean_kernel
def _cut(found: np.ndarray, count: int, wanted: int, histogram: np.ndarray) -> int:
    """Keep the wanted entries and their ties. Of a crowd that ties, only the earliest rows stay."""
    if count <= wanted:
        return count
    floor = _level_of_rank(found[:count], wanted, histogram)
    count = _keep_from(found[:count], floor)
    if count <= _CROWD * wanted:
        return count
    above = 0
    for at in range(count):
        if found[at] >> 32 > floor:
            found[above], found[at], above = found[at], found[above], above + 1
    crowd = found[above:count]
    for at in range(len(crowd)):
        row = crowd[at] & 0xFFFFFFFF
        crowd[at] = (_LEVELS - 1 - _level(row + 1)) << 32 | row
    kept = _keep_from(crowd, _level_of_rank(crowd, _CROWD * wanted - above, histogram))
    for at in range(kept):
        crowd[at] = floor << 32 | crowd[at] & 0xFFFFFFFF
    return above + kept
