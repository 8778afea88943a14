"""Each loss against its formula, written out, or against a library's."""

import numpy as np
import pytest
import torch
from sentence_transformers.sparse_encoder.losses import FlopsLoss
from torch.nn import functional

from er_core.blocking.neural.losses.barlow_twins import barlow_twins_loss
from er_core.blocking.neural.losses.flops import flops_penalty
from er_core.blocking.neural.losses.info_nce import info_nce_loss
from er_core.blocking.neural.losses.max_sim import max_sim_loss
from er_core.blocking.neural.losses.simclr import simclr_loss
from er_core.blocking.neural.losses.triplet import triplet_loss

ENTITIES = torch.tensor([0, 1, 2, 2, 3])
SAME = ENTITIES[:, None] == ENTITIES


def unit_vectors(count, seed):
    return functional.normalize(torch.randn(count, 6, generator=torch.Generator().manual_seed(seed)))


A, B = unit_vectors(5, 0), unit_vectors(5, 1)


def picking(positive, negatives):
    return float(-positive + torch.tensor([positive, *negatives]).logsumexp(0))


def others(row):
    return [at for at in range(5) if not SAME[row, at]]


def test_triplet():
    def squared(x, y):
        return (x - y).square().sum()

    losses = [
        functional.triplet_margin_with_distance_loss(A[i], B[i], B[j], distance_function=squared, margin=0.3)
        for i in range(5)
        for j in others(i)
    ]
    assert 0 in losses
    assert triplet_loss(A, B, SAME, 0.3) == pytest.approx(np.mean([x for x in losses if x > 0]), rel=1e-5)


def test_info_nce_leaves_out_the_anchors_own_entity_and_ignores_autocast():
    expected = [picking(A[i] @ B[i] / 0.05, [A[i] @ B[j] / 0.05 for j in others(i)]) for i in range(3)]
    with torch.autocast("cpu"):
        assert info_nce_loss(A[:3], B, SAME[:3], 0.05) == pytest.approx(np.mean(expected), rel=1e-5)


def test_simclr():
    expected = [
        picking(A[i] @ B[i] / 0.07, [view[i] @ rival[j] / 0.07 for j in others(i) for rival in (A, B)])
        for view in (A, B)
        for i in range(5)
    ]
    assert simclr_loss(3 * A, B, SAME, 0.07) == pytest.approx(np.mean(expected), rel=1e-5)


def test_barlow_twins():
    correlation = np.corrcoef(A.T, B.T)[:6, 6:]
    expected = (np.where(np.eye(6), 1, 0.2) * (correlation - np.eye(6)) ** 2).sum()
    assert barlow_twins_loss(A, B, 0.2) == pytest.approx(expected, rel=1e-3)


def test_flops_ramps_up_to_sentence_transformers_penalty():
    full = float(FlopsLoss(None).compute_loss_from_embeddings(A.relu()))
    found = [float(flops_penalty(A.relu(), progress)) for progress in (0, 1 / 6, 1 / 3, 1)]
    assert found == pytest.approx([0, full / 4, full, full])


def test_max_sim():
    queries, documents = ([unit_vectors(2 + at % 3, at + seed) for at in range(5)] for seed in (0, 9))

    def score(i, j):
        return np.mean([max(float(q @ d) for d in documents[j]) for q in queries[i]]) / 0.1

    expected = np.mean([picking(score(i, i), [score(i, j) for j in others(i)]) for i in range(5)])
    assert max_sim_loss(queries, documents, SAME, 0.1) == pytest.approx(expected, rel=1e-5)
