import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from er_core.blocking.budget import Effort
from er_core.blocking.sparse_index import SparseIndex
from er_core.text.terms import Sparse

TERMS = 400


def skewed(rng, rows, values, length=8):
    """A few terms are in most rows, as words are. Small whole values make sums exact and ties common."""
    frequency = 1 / np.arange(1, TERMS + 1)
    matrix = np.zeros((rows, TERMS), np.float32)
    terms = rng.choice(TERMS, (rows, length), p=frequency / frequency.sum())
    matrix[np.arange(rows)[:, None], terms] = rng.choice(values, terms.shape)
    matrix[::17] = 0
    return matrix


def as_sparse(matrix):
    """Some zeros are stored too."""
    stored = sparse.csr_array((matrix != 0) | (np.arange(matrix.size).reshape(matrix.shape) % 1009 == 1))
    values = matrix[stored.nonzero()].astype(np.float32)
    return Sparse(stored.indptr.astype(np.int64), stored.indices.astype(np.int32), values)


def index_of(records, shard_size=10**6):
    terms = records.shape[1]
    ids, hashes = pd.RangeIndex(len(records)).astype("str"), np.arange(terms, dtype=np.uint64)
    return SparseIndex.build(
        ids, as_sparse(records), hashes, np.ones(terms), (records != 0).sum(0), shard_size
    )


def brute_force(records, queries, k, skip=None):
    products = (sparse.csr_array(queries) @ sparse.csr_array(records).T).toarray()
    if skip is not None:
        products[np.arange(len(queries)), skip] = -np.inf
    rows = np.argsort(-products, axis=1, kind="stable")[:, :k]
    scores = np.take_along_axis(products, rows, 1)
    return np.where(scores == -np.inf, -1, rows), scores


@pytest.mark.parametrize("k", [1, 7, 299, 300, 1000])
@pytest.mark.parametrize("shard_size", [1, 70, 300])
@pytest.mark.parametrize("query_values", [[1], [1, 2, 5], [0, 0, 3], [-2, -1, 0, 1, 3], [-1]])
def test_exact_search_equals_brute_force(k, shard_size, query_values):
    rng = np.random.default_rng(k)
    records, queries = skewed(rng, 300, [1, 2, 3]), skewed(rng, 40, query_values)
    index = index_of(records, shard_size)
    for skip in (None, brute_force(records, queries, 1)[0][:, 0]):
        found = index.search(as_sparse(queries), k, skip=skip)
        np.testing.assert_equal(found, brute_force(records, queries, k, skip))


def test_exact_search_allows_negative_values_in_records():
    rng = np.random.default_rng(0)
    records, queries = skewed(rng, 3000, [-3, -1, 1, 2]), skewed(rng, 60, [1, 2])
    found = index_of(records, 2000).search(as_sparse(queries), 10)
    np.testing.assert_equal(found, brute_force(records, queries, 10))


@pytest.fixture(scope="module")
def large():
    """Rare terms weigh most, so that the long posting lists need not be walked."""
    rng = np.random.default_rng(1)
    records = skewed(rng, 20_000, [2, 3])
    rarity = np.ceil(np.log(len(records) / (records != 0).sum(axis=0)) ** 2)
    return records, (records[:1100] * rarity).astype(np.float32)


@pytest.mark.parametrize(("k", "shard_size"), [(1, 10**6), (10, 10**6), (10, 7000), (600, 10**6)])
def test_pruning_loses_nothing(large, k, shard_size):
    records, queries = large[0], large[1][: 1100 if k == 1 else 200]
    skip = np.arange(len(queries))
    found = index_of(records, shard_size).search(as_sparse(queries), k, skip=skip)
    np.testing.assert_equal(found, brute_force(records, queries, k, skip))


def test_pruning_leaves_the_longest_list_unread(large):
    records, queries = large[0], large[1][:200]
    queries = queries[queries[:, 0] > 0]
    index = index_of(records)

    def share_right():
        return (index.search(as_sparse(queries), 3)[0] == brute_force(records, queries, 3)[0]).mean()

    # Whoever walks this list now takes its records for the best ones.
    postings = index.shards[0].postings
    postings.value[: postings.start[1]] = 1e6 * (records[postings.index[: postings.start[1]], 1] == 0)
    assert share_right() > 0.95
    index.priority[0] = -1
    assert share_right() < 0.8


def test_a_budget_gives_true_scores_and_nearly_the_best_rows(large):
    records, queries = large[0], large[1][:200]
    rows, scores = index_of(records).search(as_sparse(queries), 5, Effort(1500, 30))
    np.testing.assert_equal(scores, np.einsum("qt,qkt->qk", queries, records[rows]))
    assert (np.diff(np.sort(rows)) > 0).all()
    assert (scores == brute_force(records, queries, 5)[1]).mean() > 0.9


def test_a_crowd_of_ties_does_not_push_the_best_record_off_the_shortlist():
    records = np.zeros((1000, 2), np.float32)
    records[:, 0], records[-1, 0] = 1, 2
    rows, _ = index_of(records).search(as_sparse(np.array([[1.0, 0]])), 3, Effort(5000, 10))
    assert rows.tolist() == [[999, 0, 1]]


@pytest.mark.parametrize("shard_size", [977, 7000])
@pytest.mark.parametrize(
    ("k", "effort"), [(5, Effort(40, 6)), (5, Effort(1500, 30)), (300, Effort(3000, 10))]
)
def test_a_budget_finds_the_same_rows_however_the_index_is_cut(large, k, effort, shard_size):
    """The values tie in crowds, the lists overrun the budget, and some queries are empty."""
    records, queries = large[0], large[1][:600]
    skip = np.arange(len(queries))
    whole = index_of(records).search(as_sparse(queries), k, effort, skip)
    np.testing.assert_equal(index_of(records, shard_size).search(as_sparse(queries), k, effort, skip), whole)
    assert (whole[0] >= 0).all() and (whole[0] != skip[:, None]).all()
    assert (whole[0] != brute_force(records, queries, k, skip)[0]).any()


def test_a_saved_index_of_several_shards_gives_the_same_answer(tmp_path):
    records = skewed(np.random.default_rng(2), 100, [1, 2])
    index_of(records, 30).save(tmp_path)
    found = SparseIndex.load(tmp_path).search(as_sparse(records), 4)
    np.testing.assert_equal(found, brute_force(records, records, 4))
