from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from er_core.clustering.linkage import APART, TOGETHER, connected, link_by_evidence, pairs_within


def cluster(size, pairs, mean_needed=0.5, tags=None):
    left, right = np.array(list(pairs)).T
    return list(link_by_evidence(size, left, right, np.array(list(pairs.values())), 0.5, mean_needed, tags))


def random_pairs(seed, size=40):
    generator = np.random.default_rng(seed)
    return {pair: generator.random() for pair in combinations(range(size), 2) if generator.random() < 0.06}


def test_one_bridge_does_not_join_two_groups():
    pairs = {(a, b): 0.99 if a // 3 == b // 3 else 0.01 for a, b in combinations(range(6), 2)}
    assert cluster(6, pairs | {(2, 3): 0.9}) == [0, 0, 0, 3, 3, 3]


def test_one_weak_pair_does_not_split_a_group():
    assert cluster(4, dict.fromkeys(combinations(range(4), 2), 0.9) | {(0, 3): 0.1}) == [0, 0, 0, 0]


def test_labels_outweigh_scores():
    pairs = {(0, 1): 0.99, (1, 2): 0.98, (0, 2): APART, (2, 3): TOGETHER, (3, 4): TOGETHER, (2, 4): 0.0}
    assert cluster(5, pairs) == [0, 0, 2, 2, 2]


@pytest.mark.parametrize("seed", range(10))
def test_with_no_mean_needed_it_is_transitive_closure(seed):
    pairs = random_pairs(seed)
    sure = np.array([pair for pair, probability in pairs.items() if probability >= 0.5]).T
    _, component = connected_components(
        coo_array((np.ones(sure.shape[1]), tuple(sure)), (40, 40)), directed=False
    )
    assert cluster(40, pairs, mean_needed=0) == [list(component).index(label) for label in component]


@pytest.mark.parametrize("seed", range(10))
def test_no_group_holds_two_tags(seed):
    tags = np.random.default_rng(seed).integers(0, 3, (40, 1))
    groups = np.array(cluster(40, random_pairs(seed), mean_needed=0, tags=tags))
    assert len(set(groups)) < 40
    assert all(len(set(tags[groups == group, 0]) - {0}) <= 1 for group in groups)


def test_pairs_within_are_complete_for_small_groups_and_linear_for_large_ones():
    groups = np.random.default_rng(0).integers(0, 8, 50)
    expected = {(a, b) for a, b in combinations(range(50), 2) if groups[a] == groups[b]}
    assert set(zip(*pairs_within(groups), strict=True)) == expected
    assert len(pairs_within(np.zeros(5000, int))[0]) < 30 * 5000


@pytest.mark.parametrize("pairs", [0, 100, 400])
def test_chains_are_the_connected_components(pairs):
    left, right = np.random.default_rng(pairs).integers(300, size=(2, pairs))
    _, component = connected_components(coo_array((np.ones(pairs), (left, right)), shape=(300, 300)))
    assert (connected(300, left, right) == np.unique(component, return_index=True)[1][component]).all()
