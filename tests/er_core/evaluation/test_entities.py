from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.cluster import pair_confusion_matrix

from er_core.evaluation.entities import bcubed, pairwise, pairwise_against_links

RECORDS = st.lists(st.tuples(st.integers(-2, 4), st.integers(0, 4), st.booleans()), min_size=1, max_size=25)


def columns(records):
    return map(np.array, zip(*records, strict=True))


def counts(metrics):
    return metrics["correct_pairs"], metrics["found_pairs"], metrics["true_pairs"]


@given(RECORDS)
def test_pairwise_agrees_with_scikit_learn(records):
    found, true, _ = columns(records)
    (_, false), (missed, correct) = pair_confusion_matrix(true, found) // 2
    assert counts(pairwise(found, true)) == (correct, correct + false, correct + missed)


@given(RECORDS)
def test_a_link_counts_only_pairs_across_the_tables(records):
    found, true, on_left = columns(records)
    across = [(a, b) for a, b in combinations(range(len(records)), 2) if on_left[a] != on_left[b]]
    ours, theirs = ({(a, b) for a, b in across if groups[a] == groups[b]} for groups in (found, true))
    assert counts(pairwise(found, true, on_left)) == (len(ours & theirs), len(ours), len(theirs))

    listed = across[::3]
    left, right = np.array(listed, dtype=int).reshape(-1, 2).T
    expected = len(ours & set(listed)), len(ours), len(listed)
    assert counts(pairwise_against_links(found, on_left, left, right)) == expected


@given(RECORDS)
def test_bcubed_agrees_with_its_definition(records):
    found, true, _ = columns(records)
    precision = np.mean([(true[found == f] == t).mean() for f, t, _ in records])
    recall = np.mean([(found[true == t] == f).mean() for f, t, _ in records])
    expected = {"precision": precision, "recall": recall, "f1": 2 / (1 / precision + 1 / recall)}
    assert bcubed(found, true) == pytest.approx(expected)


def test_the_pairs_of_a_huge_entity_are_counted_exactly():
    halves = 2 * (200_000 * 199_999 // 2)
    metrics = pairwise(np.zeros(400_000, dtype=np.int32), np.arange(400_000) % 2)
    assert counts(metrics) == (halves, 400_000 * 399_999 // 2, halves)
