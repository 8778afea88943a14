"""Top-k search by inner product over sparse vectors, exact or within a budget.

A query walks the posting lists of its terms, rarest first, and adds up partial scores. The exact search
stops once the remaining terms could not lift an unseen record into the top k (MaxScore); the budgeted one
stops when it has spent its postings. The records still in the running are then scored in full.
"""

from typing import NamedTuple

import numpy as np

from er_core.compiled import inline, kernel, map_ranges
from er_core.text.terms import Sparse

_QUERIES_AT_ONCE = 1024
_BINS = 256
_MIN_TERMS = 4
_OVERDRAFT = 8
"""Budgets that a query may spend until it has walked `_MIN_TERMS`, and enough to single out a record."""
_LONG_LIST = 128
_HEADROOM = 0.65
"""Exact search walks on until the remaining terms add under this share of the bar: fewer records stay in."""
_SAMPLE = 512
_ROUNDING = 1e-4
_TOUCHED = np.float32(1e-30)


class Shard(NamedTuple):
    """Some records' vectors, by record and by term."""

    records: Sparse
    postings: Sparse
    highest: np.ndarray
    """Each term's highest value; infinity if it has a negative one, which rules out pruning."""


class Effort(NamedTuple):
    """The postings that a query may walk, and the records that it scores in full. Zeros mean exact."""

    postings: int = 0
    shortlist: int = 0


def build_shard(records: Sparse, term_count: int) -> Shard:
    start, index, value, highest = _transpose(records, term_count)
    return Shard(records, Sparse(start, index, value), highest)


def search_shard(
    shard: Shard, queries: Sparse, priority: np.ndarray, k: int, skip: np.ndarray, effort: Effort
) -> tuple[np.ndarray, np.ndarray]:
    """The k best rows for each query and their scores; ties go to the earlier row.

    Terms with a lower `priority` are walked first. Query i never returns row `skip[i]`. Where the shard
    has too few rows, the rest is row -1 with score minus infinity.
    """
    rows = np.full((queries.rows, k), -1, np.int32)
    scores = np.full((queries.rows, k), -np.inf, np.float32)
    map_ranges(
        lambda first, stop: _search(shard, queries, priority, skip, effort, first, stop, rows, scores),
        queries.rows,
        _QUERIES_AT_ONCE,
    )
    return rows, scores


@kernel
def _transpose(records: Sparse, term_count: int) -> tuple[np.ndarray, ...]:
    start = np.zeros(term_count + 1, np.int64)
    for term in records.index:
        start[term + 1] += 1
    for term in range(term_count):
        start[term + 1] += start[term]
    free = start.copy()
    index, value = np.empty_like(records.index), np.empty_like(records.value)
    highest = np.zeros(term_count, np.float32)
    for row in range(len(records.start) - 1):
        for at in range(records.start[row], records.start[row + 1]):
            term = records.index[at]
            index[free[term]], value[free[term]] = row, records.value[at]
            highest[term] = max(highest[term], records.value[at]) if records.value[at] >= 0 else np.inf
            free[term] += 1
    return start, index, value, highest


@kernel
def _search(
    shard: Shard,
    queries: Sparse,
    priority: np.ndarray,
    skip: np.ndarray,
    effort: Effort,
    first: int,
    stop: int,
    rows: np.ndarray,
    scores: np.ndarray,
) -> None:
    records, postings, k = shard.records, shard.postings, rows.shape[1]
    size = len(records.start) - 1
    partial, touched = np.zeros(size, np.float32), np.empty(size + 1, np.uint32)
    reached, histogram = np.empty(size, np.float32), np.empty(_BINS + 1, np.int32)
    dense = np.zeros(len(shard.highest), np.float32)
    for query in range(first, stop):
        terms = queries.index[queries.start[query] : queries.start[query + 1]]
        values = queries.value[queries.start[query] : queries.start[query + 1]]
        order = np.empty(len(terms), np.int64)
        remaining, negative = 0.0, False
        for at in range(len(terms)):
            dense[terms[at]] = values[at]
            order[at] = np.int64(priority[terms[at]]) << 32 | at
            remaining += values[at] * shard.highest[terms[at]]
            negative |= values[at] < 0 or shard.highest[terms[at]] == np.inf
        for at in range(len(order) // 2 - 1, -1, -1):
            _sift_down(order, at, len(order))

        count = spent = walked = 0
        lookalikes = float(size)  # records expected to hold every term walked so far
        floor, sure = -np.inf, np.inf
        for waiting in range(0 if negative else len(order), 0, -1):
            at = order[0] & 0xFFFFFFFF
            order[0], order[waiting - 1] = order[waiting - 1], terms[at]  # walked terms fill the heap's tail
            _sift_down(order, 0, waiting - 1)
            begin, end = postings.start[terms[at]], postings.start[terms[at] + 1]
            if effort.postings:
                settled = walked >= _MIN_TERMS and lookalikes < 1 and count > k
                allowed = effort.postings * (1 if settled else _OVERDRAFT)
                if spent + end - begin > allowed and count > k:
                    break
                if end - begin > _LONG_LIST and _repeats(postings, begin, end, order[waiting:]):
                    continue
                lookalikes *= (end - begin) / size if end > begin else 1
                end = min(end, begin + allowed)
            elif count > k and end - begin > _SAMPLE:
                # The records reached first hold the rarest terms, so they give nearly the true bar.
                bar, _ = _cutoff(partial, touched, min(count, max(_SAMPLE, k + 1)), k + 1, reached, histogram)
                if remaining < _HEADROOM * bar:
                    floor = bar - remaining
                    break
            count = _accumulate(postings.index[begin:end], postings.value[begin:end], values[at], partial,
                                touched, count)  # fmt: skip
            remaining -= values[at] * shard.highest[terms[at]]
            spent, walked = spent + end - begin, walked + (end > begin)

        # Records that share nothing score 0: they fill a short list, and outrank negative scores.
        for row in range(size if negative else min(size, k + 1)):
            if partial[row] == 0:
                touched[count], count = row, count + 1
        wanted = max(effort.shortlist, k + 1)  # one more than k, as the skipped row may be among them
        if floor == -np.inf and count > wanted and not negative:
            floor, sure = _cutoff(partial, touched, count, wanted, reached, histogram)
        # A crowd may tie at the floor. A budget admits only part of it, but every record above it.
        kept, room = 0, _OVERDRAFT * wanted if effort.postings and not negative else size
        for at in range(count):
            candidate = touched[at]
            touched[np.uint64(kept)], reached[np.uint64(kept)] = candidate, partial[candidate]
            kept += partial[candidate] >= (floor if kept < room else sure)
            partial[candidate] = 0
        headroom = np.inf if negative else remaining
        _rank(records, dense, touched[:kept], reached, headroom, skip[query], rows[query], scores[query])
        for term in terms:
            dense[term] = 0


@inline
def _sift_down(heap: np.ndarray, at: int, size: int) -> None:
    item = heap[at]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and heap[child + 1] < heap[child]
        if heap[child] >= item:
            break
        heap[at], at = heap[child], child
    heap[at] = item


@inline
def _repeats(postings: Sparse, begin: int, end: int, walked: np.ndarray) -> bool:
    """Whether a list seems to be that of a walked term, as a 3-gram's is when only one word holds it.

    Walking it again would let that word outvote the words for whose 3-grams no budget is left.
    """
    middle, found = (end - begin) // 2, False
    for term in walked:
        other = postings.start[term]
        if postings.start[term + 1] - other == end - begin:
            found |= postings.index[other + middle] == postings.index[begin + middle]
    return found


@inline
def _accumulate(
    posted: np.ndarray,
    values: np.ndarray,
    weight: float,
    partial: np.ndarray,
    touched: np.ndarray,
    count: int,
) -> int:
    # Unsigned indexes spare numba's check for negative ones.
    for at in range(len(posted)):
        row = np.uint32(posted[at])
        before = partial[row]
        touched[np.uint64(count)] = row
        count += before == 0
        partial[row] = before + weight * values[at] + _TOUCHED
    return count


@kernel
def _cutoff(
    partial: np.ndarray,
    touched: np.ndarray,
    count: int,
    rank: int,
    reached: np.ndarray,
    histogram: np.ndarray,
) -> tuple[float, float]:
    """A partial score that at least `rank` records reach, and one just above that fewer do. No sorting."""
    top = np.float32(1e-20)
    for at in range(count):
        reached[at] = partial[touched[at]]
        top = max(top, reached[at])
    histogram[:] = 0
    scale = np.float32(_BINS) / top
    for at in range(count):
        histogram[np.uint32(reached[at] * scale)] += 1
    level = _BINS
    while level > 0 and histogram[level] < rank:
        rank, level = rank - histogram[level], level - 1
    return float(level / scale) * (1 - _ROUNDING), float((level + 1) / scale) * (1 + _ROUNDING)


@kernel
def _rank(
    records: Sparse,
    dense: np.ndarray,
    candidates: np.ndarray,
    partial: np.ndarray,
    headroom: float,
    skip: int,
    rows: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Score in full each candidate that its partial score and the headroom could lift into the list."""
    start, index, value = records
    for number, row in enumerate(candidates):
        if row == skip or (partial[number] + headroom) * (1 + _ROUNDING) < scores[-1]:
            continue
        score = np.float32(0)
        for at in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            score += dense[np.uint32(index[at])] * value[at]
        place = len(rows)
        while place and (score > scores[place - 1] or (score == scores[place - 1] and row < rows[place - 1])):
            if place < len(rows):
                rows[place], scores[place] = rows[place - 1], scores[place - 1]
            place -= 1
        if place < len(rows):
            rows[place], scores[place] = row, score
