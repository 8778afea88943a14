"""Top-k search within a budget, for vectors with no negative values.

A query walks the posting lists of its terms, rarest first, until it has spent its postings. The records with
the highest partial scores are its shortlist, and are scored in full. Every choice rests on figures for the
whole index, so the answer is the same however it is cut into shards, and one shard at a time is enough.
"""

from collections.abc import Iterable

import numpy as np

from er_core.blocking.budget import Effort, Lists
from er_core.blocking.shard import Shard, no_hits, offer, product, queries_at_once
from er_core.blocking.shortlists import Shortlists, extended
from er_core.compiled import lean_kernel, map_ranges
from er_core.instructions import prefetch
from er_core.text.terms import Sparse


def search_within(
    effort: Effort,
    shards: Iterable[Shard],
    lists: Lists,
    queries: Sparse,
    k: int,
    skip: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The best rows found for each query and their scores, as `search_exactly` gives them.

    `shards` is read twice, and may load each shard as it is asked for.
    """
    rows, scores = no_hits(queries.rows, k)
    skip = np.full(queries.rows, -1) if skip is None else skip.astype(np.int64)
    # One more than k, as the skipped row may be among them.
    effort = effort._replace(shortlist=max(effort.shortlist, k + 1))
    step = queries_at_once(len(lists.facts))
    shortlists: dict[int, Shortlists] = {}

    def extend(first: int, stop: int) -> None:
        earlier = shortlists.get(first) or Shortlists.empty(stop - first)
        shortlists[first] = extended(earlier, shard, offset, lists, queries.between(first, stop), k, effort)

    def rank(first: int, stop: int) -> None:
        some, dense = np.s_[first:stop], np.zeros(len(lists.facts), np.float32)
        _rank(
            shard.records,
            offset,
            queries.between(first, stop),
            shortlists[first],
            dense,
            skip[some],
            rows[some],
            scores[some],
        )

    for work in (extend, rank):
        offset = 0
        for shard in shards:
            map_ranges(work, queries.rows, step)
            offset += shard.records.rows
    return rows, scores


@lean_kernel
def _rank(
    records: Sparse,
    offset: int,
    queries: Sparse,
    shortlists: Shortlists,
    dense: np.ndarray,
    skip: np.ndarray,
    rows: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Score in full those on the shortlists that this shard holds."""
    start, index, value = records
    size, entries = len(start) - 1, shortlists.entry
    for query in range(len(rows)):
        own = range(np.uint64(queries.start[query]), np.uint64(queries.start[query + 1]))
        for at in own:
            dense[np.uint32(queries.index[at])] = queries.value[at]
        for place in range(shortlists.start[query], shortlists.start[query + 1]):
            prefetch(start, (entries[min(place + 8, len(entries) - 1)] & 0xFFFFFFFF) - offset)
            coming = (entries[min(place + 3, len(entries) - 1)] & 0xFFFFFFFF) - offset
            if 0 <= coming < size:
                for line in range(6):
                    prefetch(index, start[coming] + 16 * line)
                    prefetch(value, start[coming] + 16 * line)
            row = entries[place] & 0xFFFFFFFF
            if row != skip[query] and 0 <= row - offset < size:
                offer(row, product(records, row - offset, dense), rows[query], scores[query])
        for at in own:
            dense[np.uint32(queries.index[at])] = 0
