from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import torch

from er_core.errors import UserError
from er_core.matching.neural.inputs import Examples, Inputs, Schedule
from er_core.matching.neural.training import MIN_PATIENCE_STEPS, match_probabilities, train_network
from er_core.neural.resume import Checkpoint

VALUES = np.linspace(-1, 1, 40, dtype=np.float32)[:, None]
INPUTS = Inputs.of_rows(VALUES)
POSITIVE = Examples(INPUTS, (VALUES[:, 0] > 0).astype(np.int64))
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


def watched(hook, dropout=0.0):
    """Builds a network that calls `hook(rows)` before each training pass."""

    def build():
        network = torch.nn.Sequential(torch.nn.Linear(1, 8), torch.nn.Dropout(dropout), torch.nn.Linear(8, 2))
        network.register_forward_pre_hook(lambda module, given: hook(given[0]) if module.training else None)
        return network

    return build


def test_a_step_limit_ends_training_with_its_epoch():
    batches = []
    train_network(
        watched(batches.append), POSITIVE, POSITIVE, Schedule(0.1, 4, 99, 5, False, max_steps=25), 0
    )
    assert len(batches) == 30


def test_like_lengths_share_a_batch_and_every_pair_is_seen():
    batches, train = [], replace(POSITIVE, inputs=replace(INPUTS, lengths=np.arange(40) % 2))
    train_network(watched(batches.append), train, train, Schedule(0.1, 4, 1, 5, False), 0)
    rows = np.searchsorted(VALUES[:, 0], torch.hstack(batches).T.numpy())
    assert sorted(rows.ravel()) == list(range(40))
    assert (rows % 2 == rows[:, :1] % 2).all()


def test_a_stopped_run_resumes_to_the_same_network(tmp_path, monkeypatch):
    def train(stop_at=-1, checkpoint=None):
        steps = count()

        def hook(_):
            if next(steps) == stop_at:
                raise InterruptedError

        schedule = Schedule(0.01, 4, 6, 5, True, decay=0.9)
        network = train_network(watched(hook, 0.3), POSITIVE, POSITIVE, schedule, 0, checkpoint)
        return match_probabilities(network, INPUTS).tolist(), next(steps)

    monkeypatch.setattr("er_core.neural.resume.SAVE_EVERY_SECONDS", 0)
    unbroken, _ = train()
    with pytest.raises(InterruptedError):
        train(25, Checkpoint(tmp_path, "run"))
    assert train(checkpoint=Checkpoint(tmp_path, "run")) == (unbroken, 40)

    (saved,) = tmp_path.iterdir()
    saved.write_bytes(saved.read_bytes()[:-9])
    assert train(checkpoint=Checkpoint(tmp_path, "run")) == (unbroken, 60)


def test_short_of_memory_a_batch_is_learned_in_parts():
    def scores(room):
        def hook(rows):
            if len(rows) > room:
                raise torch.OutOfMemoryError

        network = train_network(watched(hook), POSITIVE, POSITIVE, Schedule(0.1, 14, 3, 5, False), 0)
        return match_probabilities(network, INPUTS)

    np.testing.assert_allclose(scores(3), scores(14), atol=1e-4)
    with pytest.raises(UserError, match="memory"):
        scores(0)


def test_progress_is_logged_at_most_every_fifteen_seconds(monkeypatch, caplog):
    batches = []
    monkeypatch.setattr("er_core.neural.progress.monotonic", lambda: len(batches))
    caplog.set_level("INFO", "erflow.training")
    train_network(watched(batches.append), POSITIVE, POSITIVE, Schedule(0.1, 4, 4, 5, False), 0, name="toy")
    assert caplog.messages == ["toy: epoch 2 of at most 4, step 15", "toy: epoch 3 of at most 4, step 30"]
