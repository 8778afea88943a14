"""The three indexes against brute force."""

import numpy as np
import pytest
import torch

from er_core.blocking.neural import vector_index
from er_core.blocking.neural.term_encoder import TermWeights
from er_core.blocking.neural.term_index import TermIndex
from er_core.blocking.neural.token_index import TokenIndex
from er_core.blocking.neural.vector_index import VectorIndex, torch_search
from er_core.errors import UserError


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


RNG = np.random.default_rng(0)
CENTRES = RNG.normal(size=(300, 24))
VECTORS, QUERIES = (unit(CENTRES[RNG.integers(40, size=n)] + RNG.normal(0, 0.4, (n, 24))) for n in (2000, 50))
COSINES = QUERIES @ VECTORS.T


def assert_top(found, scores, k, tolerance=1e-5):
    expected = -np.sort(-scores, axis=1)[:, :k]
    np.testing.assert_allclose(found[1], expected, atol=tolerance)
    np.testing.assert_allclose(np.take_along_axis(scores, found[0], 1), expected, atol=tolerance)


def test_faiss_exact_search():
    assert_top(VectorIndex.build(VECTORS, "exact", 0).search(QUERIES, 7, 1), COSINES, 7)


def test_torch_search_merges_its_blocks(monkeypatch):
    monkeypatch.setattr(vector_index, "_ROWS_AT_ONCE", 333)  # the last block has fewer than k
    monkeypatch.setattr(vector_index, "_QUERIES_AT_ONCE", 16)
    assert_top(torch_search(VECTORS, QUERIES, 7), COSINES, 7)


def test_with_cuda_and_a_cpu_build_of_faiss_exact_search_runs_in_torch(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(vector_index, "best_device", lambda: torch.device("cpu"))
    monkeypatch.setattr("faiss.get_num_gpus", lambda: 0)
    monkeypatch.delattr("faiss.IndexFlatIP")
    assert_top(VectorIndex(VECTORS).search(QUERIES, 7, 1), COSINES, 7)


def test_the_approximate_index_nears_the_exact_one_as_it_probes_more(tmp_path):
    assert VectorIndex.build(VECTORS, "auto", len(VECTORS)).centroids is None
    VectorIndex.build(VECTORS, "auto", len(VECTORS) - 1).save(tmp_path)
    index, best = VectorIndex.load(tmp_path), np.argsort(-COSINES)[:, :20]
    one, four = ((index.search(QUERIES, 20, p)[0][..., None] == best[:, None]).any(2).mean() for p in (1, 4))
    assert one < four > 0.97
    assert_top(index.search(QUERIES, 20, 10_000), COSINES, 20, tolerance=1e-3)


def test_a_missing_index_is_named(tmp_path):
    with pytest.raises(UserError, match="missing or damaged"):
        VectorIndex.load(tmp_path)


@pytest.mark.parametrize("kind", ["exact", "approximate"])
def test_late_interaction_finds_the_best_of_all_pairs_from_a_shortlist(kind):
    rng = np.random.default_rng(1)
    words = [rng.integers(300, size=rng.integers(4, 12)) for _ in range(200)]
    records, queries = (
        [unit(CENTRES[text] + rng.normal(0, 0.2, (len(text), 24))).astype(np.float16) for text in texts]
        for texts in (words, [text[1:] for text in words[::5]])
    )
    max_sim = np.array([[(q.astype(float) @ r.T).max(axis=1).sum() for r in records] for q in queries])
    index = TokenIndex.build(records, kind)
    rows, scores = index.search(queries, 3, neighbours=16, probes=2, shortlist=8)
    assert (rows[:, 0] == max_sim.argmax(axis=1)).all()
    np.testing.assert_allclose(scores, np.take_along_axis(max_sim, rows, 1), atol=1e-4)
    assert_top(index.search(queries, 3, neighbours=1, probes=1, shortlist=200), max_sim, 3, tolerance=1e-4)


def test_term_search(monkeypatch):
    monkeypatch.setattr("er_core.blocking.shard._QUERIES_AT_ONCE", 7)
    weights = np.maximum(np.random.default_rng(2).normal(-1.2, 1, (120, 60)), 0).astype(np.float32)
    weights[20:, ::4] = 0  # terms that only queries have
    records = [TermWeights(np.flatnonzero(row).astype(np.int32), row[row > 0]) for row in weights]
    found = TermIndex.build(records[20:], 60).search(records[:20], 5, None)
    assert_top(found, weights[:20] @ weights[20:].T, 5)
