"""Entities from scored pairs, by the weight of all the evidence between two groups."""

import numpy as np

from er_core.compiled import inline, kernel

APART = -1.0
"""In place of a probability: these two records may never share an entity."""
TOGETHER = 2.0
"""In place of a probability: these two must."""

_SWEEPS = 2
_REACH = 24


def link_by_evidence(
    size: int,
    left: np.ndarray,
    right: np.ndarray,
    probability: np.ndarray,
    threshold: float,
    mean_needed: float,
    tags: np.ndarray | None = None,
) -> np.ndarray:
    """Each record's entity, named by its lowest record.

    Pairs at or above `threshold` are taken surest first, and ties in the order given. One joins its two
    groups if all scored pairs between them average `mean_needed`. Two records with different non-zero
    values in a column of `tags` never share a group.
    """
    ends = np.concatenate([left, right])
    by_end = np.argsort(ends, kind="stable")
    start = np.concatenate([[0], np.cumsum(np.bincount(ends, minlength=size))])
    neighbour = np.concatenate([right, left])[by_end].astype(np.int64)
    evidence = np.tile(probability.astype(np.float32), 2)[by_end]
    sure = np.flatnonzero(probability >= threshold)
    sure = sure[np.argsort(-probability[sure], kind="stable")]
    tags = np.zeros((size, 0), np.int64) if tags is None else tags.astype(np.int64)
    needed = np.where(probability[sure] == TOGETHER, 0.0, mean_needed)
    group = _merge(
        left[sure].astype(np.int64), right[sure].astype(np.int64), needed, start, neighbour, evidence, tags
    )
    lowest = np.full(size, size)
    np.minimum.at(lowest, group, np.arange(size))
    return lowest[group]


def pairs_within(group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All pairs of a small group; in a large one, each record with the next few. The lower is first."""
    order = np.argsort(group, kind="stable")
    ordered, starts, left, right = group[order], np.arange(len(group)), [], []
    for step in range(1, _REACH + 1):
        starts = starts[starts + step < len(group)]
        starts = starts[ordered[starts + step] == ordered[starts]]
        left.append(order[starts])
        right.append(order[starts + step])
    return np.concatenate(left), np.concatenate(right)


@kernel
def _merge(
    left: np.ndarray,
    right: np.ndarray,
    needed: np.ndarray,
    start: np.ndarray,
    neighbour: np.ndarray,
    evidence: np.ndarray,
    tags: np.ndarray,
) -> np.ndarray:
    size = len(start) - 1
    group, members = np.arange(size), np.ones(size, np.int64)
    following = np.arange(size)  # each group's members form a ring
    refused_by, refused_at = np.full(size, -1), np.zeros(size, np.int64)
    for _ in range(_SWEEPS):
        for pair in range(len(left)):
            small, large = group[left[pair]], group[right[pair]]
            if members[small] > members[large]:
                small, large = large, small
            combined = members[small] + members[large]
            if small == large or (refused_by[small] == large and refused_at[small] == combined):
                continue
            if (
                _tags_clash(tags, small, large)
                or _mean(small, large, group, following, start, neighbour, evidence) < needed[pair]
            ):
                refused_by[small], refused_at[small] = large, combined
                continue
            record = small
            for _ in range(members[small]):
                group[record], record = large, following[record]
            following[small], following[large] = following[large], following[small]
            members[large] = combined
            for column in range(tags.shape[1]):
                tags[large, column] = tags[large, column] or tags[small, column]
    return group


@inline
def _tags_clash(tags: np.ndarray, a: int, b: int) -> bool:
    clash = False
    for column in range(tags.shape[1]):
        clash |= tags[a, column] != 0 and tags[b, column] != 0 and tags[a, column] != tags[b, column]
    return clash


@inline
def _mean(
    small: int,
    large: int,
    group: np.ndarray,
    following: np.ndarray,
    start: np.ndarray,
    neighbour: np.ndarray,
    evidence: np.ndarray,
) -> float:
    total, count, record = 0.0, 0, small
    while True:
        for at in range(start[record], start[record + 1]):
            if group[neighbour[at]] == large:
                total += -np.inf if evidence[at] == APART else min(evidence[at], 1.0)
                count += 1
        record = following[record]
        if record == small:
            return total / count
