"""How much of an index a query may read, and which posting lists it spends that on."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from er_core.blocking.shard import Shard, sift_down
from er_core.compiled import lean_kernel
from er_core.text.terms import Sparse

_MIN_TERMS = 4
_OVERDRAFT = 8
"""Budgets that a query may spend until it has walked `_MIN_TERMS`, and enough to single out a record."""
_LONG_LIST = 128
_PRIORITY, _LENGTH, _FIRST_ROW, _LAST_ROW = range(4)


class Effort(NamedTuple):
    """The postings that a query may walk, and the records that it scores in full."""

    postings: int
    shortlist: int

    @classmethod
    def usual(cls, corpus_rows: int, k: int, scale: float = 1.0) -> Self:
        """Posting lists lengthen with the table, so the budget grows with its square root.

        A small table can afford several times the effort, which helps where every word is common.
        """
        scale *= float(np.clip(100_000 / max(corpus_rows, 1), 1, 4))
        postings = max(4 * np.sqrt(corpus_rows), 1000, 60 * k)
        return cls(int(scale * postings) + 1, int(scale * (k + 12 + k // 2)))


class Lists(NamedTuple):
    """The posting lists of a whole index."""

    rows: int
    facts: np.ndarray
    """Per term, side by side in memory: its priority, and its list's length, first row and last row."""

    @classmethod
    def of(cls, shards: Iterable[Shard], priority: np.ndarray) -> Self:
        """Terms with a lower `priority` are walked first."""
        facts, rows = np.zeros((len(priority), 4), np.int32), 0
        facts[:, _PRIORITY] = priority
        for shard in shards:
            _count_lists(shard.postings, rows, facts)
            rows += shard.records.rows
        return cls(rows, facts)


@lean_kernel
def _count_lists(postings: Sparse, offset: int, facts: np.ndarray) -> None:
    for term in range(len(facts)):
        begin, end = postings.start[term], postings.start[term + 1]
        if end > begin:
            if not facts[term, _LENGTH]:
                facts[term, _FIRST_ROW] = offset + postings.index[begin]
            facts[term, _LAST_ROW] = offset + postings.index[end - 1]
            facts[term, _LENGTH] += end - begin


@lean_kernel
def choose_lists(
    lists: Lists,
    terms: np.ndarray,
    k: int,
    effort: Effort,
    heap: np.ndarray,
    chosen: np.ndarray,
    limits: np.ndarray,
) -> int:
    """Which of a query's terms to walk, in order, and up to which row. Gives their number."""
    facts = lists.facts
    for at in range(len(terms)):
        heap[at] = np.int64(facts[np.uint32(terms[at]), _PRIORITY]) << 32 | at
    for at in range(len(terms) // 2 - 1, -1, -1):
        sift_down(heap, at, len(terms))
    walked = spent = longest = 0
    lookalikes = float(lists.rows)  # records expected to hold every term walked so far
    for waiting in range(len(terms), 0, -1):
        at, heap[0] = heap[0] & 0xFFFFFFFF, heap[waiting - 1]
        sift_down(heap, 0, waiting - 1)
        own = facts[terms[at]]
        length, has_enough = own[_LENGTH], longest > k
        allowed = effort.postings * (
            1 if walked >= _MIN_TERMS and lookalikes < 1 and has_enough else _OVERDRAFT
        )
        if spent + length > allowed and has_enough:
            break
        # A 3-gram that only one word holds has that word's list. Walking it again would let the word outvote
        # those for whose 3-grams no budget is left.
        is_repeat = False
        for before in range(walked if length > _LONG_LIST else 0):
            other = facts[terms[chosen[before]]]
            is_repeat |= (
                (other[_LENGTH] == length)
                & (other[_FIRST_ROW] == own[_FIRST_ROW])
                & (other[_LAST_ROW] == own[_LAST_ROW])
            )
        if length and not is_repeat:
            chosen[walked], limits[walked] = (
                at,
                lists.rows * allowed // length if length > allowed else lists.rows,
            )
            lookalikes *= length / lists.rows
            walked, spent, longest = walked + 1, spent + min(length, allowed), max(longest, length)
    return walked
