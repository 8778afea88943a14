"""Entities from scored pairs, by the weight of all the evidence between two groups."""

import numpy as np

from er_core.compiled import inline, lean_kernel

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
    left, right = np.ascontiguousarray(left, np.int64), np.ascontiguousarray(right, np.int64)
    start = np.append(0, np.cumsum(np.bincount(left, minlength=size) + np.bincount(right, minlength=size)))
    neighbour, evidence = np.empty(start[-1], np.int32), np.empty(start[-1], np.float32)
    _list_neighbours(left, right, probability.astype(np.float32), start[:-1].copy(), neighbour, evidence)
    sure = np.flatnonzero(probability >= threshold)
    sure = sure[np.argsort(-probability[sure], kind="stable")]
    tags = np.zeros((size, 0), np.int64) if tags is None else tags.astype(np.int64, order="C")
    needed = np.where(probability[sure] == TOGETHER, 0.0, mean_needed)
    group, following = np.arange(size), np.arange(size)  # each group's members form a ring
    notes = np.ones(size, np.int64), np.full(size, -1), np.zeros(size, np.int64)
    _merge(left[sure], right[sure], needed, start, neighbour, evidence, tags, group, following, *notes)
    lowest = np.full(size, size)
    np.minimum.at(lowest, group, np.arange(size))
    return lowest[group]


def connected(size: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Each record's lowest record among all that a chain of these pairs leads to."""
    _connect(
        np.ascontiguousarray(left, np.int64), np.ascontiguousarray(right, np.int64), lowest := np.arange(size)
    )
    return lowest


def pairs_within(group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All pairs of a small group; in a large one, each record with the next few. Sorted, the lower first."""
    order = np.argsort(group, kind="stable")
    place = np.argsort(order)
    partners = np.minimum(np.cumsum(np.bincount(group))[group] - place - 1, _REACH)
    left = np.repeat(np.arange(len(group)), partners)
    return left, order[np.arange(len(left)) + (place + 1 + partners - np.cumsum(partners))[left]]


@lean_kernel
def _connect(left: np.ndarray, right: np.ndarray, parent: np.ndarray) -> None:
    for pair in range(len(left)):
        a, b = left[pair], right[pair]
        while parent[a] != parent[b]:  # Rem's method: splice the path with the higher parent onto the other
            a, b = (a, b) if parent[a] > parent[b] else (b, a)
            above, parent[a] = parent[a], parent[b]
            a = above
    for record in range(len(parent)):
        parent[record] = parent[parent[record]]


@lean_kernel
def _list_neighbours(
    left: np.ndarray,
    right: np.ndarray,
    probability: np.ndarray,
    free: np.ndarray,
    neighbour: np.ndarray,
    evidence: np.ndarray,
) -> None:
    for ends, others in ((left, right), (right, left)):
        for pair, end in enumerate(ends):
            neighbour[free[end]], evidence[free[end]] = others[pair], probability[pair]
            free[end] += 1


@lean_kernel
def _merge(
    left: np.ndarray,
    right: np.ndarray,
    needed: np.ndarray,
    start: np.ndarray,
    neighbour: np.ndarray,
    evidence: np.ndarray,
    tags: np.ndarray,
    group: np.ndarray,
    following: np.ndarray,
    members: np.ndarray,
    refused_by: np.ndarray,
    refused_at: np.ndarray,
) -> None:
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
