"""How good a grouping of records is. Pairs are counted from group sizes, and never listed."""

import numpy as np

from er_core.evaluation.matching import precision_recall_f1


def pairwise(found: np.ndarray, true: np.ndarray, on_left: np.ndarray | None = None) -> dict[str, float]:
    """Over the pairs within entities or, given each record's side, only those that cross the two tables."""
    return _from_counts(*(_pair_count(groups, on_left) for groups in (_overlaps(found, true), found, true)))


def pairwise_against_links(
    found: np.ndarray, on_left: np.ndarray, left: np.ndarray, right: np.ndarray
) -> dict[str, float]:
    """Against distinct true pairs across two tables, as they are listed: they need not be transitive."""
    return _from_counts(int((found[left] == found[right]).sum()), _pair_count(found, on_left), len(left))


def bcubed(found: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """The mean share of a record's entity that belongs with it, and of its true entity that it has."""
    shared = _group_sizes(_overlaps(found, true))
    precision, recall = (float((shared / _group_sizes(groups)).mean()) for groups in (found, true))
    return {"precision": precision, "recall": recall, "f1": 2 * precision * recall / (precision + recall)}


def entities_of(count: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The entities that true pairs imply."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(left), dtype=bool), (left, right)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _from_counts(correct: int, found: int, true: int) -> dict[str, float]:
    counts = {"correct_pairs": correct, "found_pairs": found, "true_pairs": true}
    return precision_recall_f1(correct, found, true) | counts


def _numbered(groups: np.ndarray) -> np.ndarray:
    return np.unique(groups, return_inverse=True)[1]


def _overlaps(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    return _numbered(found) * len(true) + _numbered(true)


def _group_sizes(groups: np.ndarray) -> np.ndarray:
    numbers = _numbered(groups)
    return np.bincount(numbers)[numbers]


def _pair_count(groups: np.ndarray, on_left: np.ndarray | None) -> int:
    numbers = _numbered(groups)
    sizes = np.bincount(numbers)
    if on_left is None:
        return int((sizes * (sizes - 1) // 2).sum())
    lefts = np.bincount(numbers[on_left], minlength=len(sizes))
    return int(lefts @ (sizes - lefts))
