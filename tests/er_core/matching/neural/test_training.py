from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from er_core.matching.neural.training import (
    MIN_PATIENCE_STEPS,
    Examples,
    Schedule,
    match_probabilities,
    train_network,
)

INPUTS = np.linspace(-1, 1, 40, dtype=np.float32)[:, None]
POSITIVE = Examples(INPUTS, (INPUTS[:, 0] > 0).astype(np.int64))
NEGATIVE = Examples(INPUTS, 1 - POSITIVE.labels)


def prefers_negative():
    network = torch.nn.Linear(1, 2, bias=False)
    network.weight.data = torch.tensor([[1.0], [-1.0]])
    return network


def accepted(network):
    return (match_probabilities(network, INPUTS) >= 0.5).tolist()


@pytest.mark.parametrize("average_weights", [False, True])
def test_learns_the_training_labels(average_weights):
    network = train_network(prefers_negative, POSITIVE, POSITIVE, Schedule(0.1, 4, 40, 5, average_weights), 0)
    assert accepted(network) == POSITIVE.labels.tolist()


def test_keeps_the_best_epoch_when_later_ones_are_worse():
    network = train_network(prefers_negative, POSITIVE, NEGATIVE, Schedule(0.1, 40, 40, 5, False), 0)
    assert accepted(network) == NEGATIVE.labels.tolist()


@pytest.mark.parametrize(("patience", "idle_steps"), [(1, MIN_PATIENCE_STEPS), (70, 700)])
def test_stops_when_validation_stalls(patience, idle_steps):
    in_training = []

    def build():
        network = prefers_negative()
        network.register_forward_hook(lambda module, *_: in_training.append(module.training))
        return network

    train_network(build, NEGATIVE, NEGATIVE, Schedule(0.1, 4, 1000, patience, False), 0)
    assert sum(in_training) == 10 + idle_steps


def test_the_seed_alone_decides_the_result_even_between_threads():
    def weights(seed):
        schedule = Schedule(0.1, 4, 10, 5, False)
        return train_network(
            lambda: torch.nn.Linear(1, 2), POSITIVE, POSITIVE, schedule, seed
        ).weight.tolist()

    with ThreadPoolExecutor(3) as pool:
        first, other, again = pool.map(weights, [0, 1, 0])
    assert first == again == weights(0) != other
