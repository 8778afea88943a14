"""The training loop of the neural matchers. A network maps a batch of pairs to two logits a pair."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.metrics import average_precision_score
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from er_core.matching.threshold import best_threshold

MIN_PATIENCE_STEPS = 600
"""An epoch of a small data set is a few steps, too few to show whether training has stalled."""
AVERAGE_EVERY_STEPS = 8
AVERAGE_DECAY = 0.97

_RANDOM_STATE_LOCK = threading.Lock()


@dataclass(frozen=True)
class Examples:
    """A row of `inputs` and a label of 0 or 1 for each pair."""

    inputs: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    batch_size: int
    epochs: int
    patience: int
    average_weights: bool


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def match_probabilities(network: nn.Module, inputs: np.ndarray) -> np.ndarray:
    weight = next(network.parameters())
    with torch.no_grad():
        logits = network.eval()(torch.from_numpy(inputs).to(weight))
    return logits.softmax(dim=1)[:, 1].cpu().numpy()


def train_network(
    build: Callable[[], nn.Module], train: Examples, valid: Examples, schedule: Schedule, seed: int
) -> nn.Module:
    """The network as it was after its best epoch on `valid`; of equal epochs, the latest."""
    steps_an_epoch = math.ceil(len(train.labels) / schedule.batch_size)
    patience = max(schedule.patience, math.ceil(MIN_PATIENCE_STEPS / steps_an_epoch))
    best_quality, last_gain = -1.0, 0
    with _reproducible(seed):
        for epoch, network in enumerate(_epochs(build(), train, schedule)):
            quality = _quality(valid.labels, match_probabilities(network, valid.inputs))
            if quality > best_quality:
                last_gain = epoch
            if quality >= best_quality:
                best, best_quality = deepcopy(network), quality
            if epoch - last_gain >= patience:
                break
    return best


def _epochs(network: nn.Module, train: Examples, schedule: Schedule) -> Iterator[nn.Module]:
    """Train with Adam on cross-entropy, and yield the network to judge after each epoch."""
    device = best_device()
    network.to(device)
    inputs, labels = torch.from_numpy(train.inputs).to(device), torch.tensor(train.labels, device=device)
    optimizer = torch.optim.Adam(network.parameters(), schedule.learning_rate, fused=True)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(AVERAGE_DECAY))
    steps = 0
    for _ in range(schedule.epochs):
        network.train()
        for batch in torch.randperm(len(labels)).to(device).split(schedule.batch_size):
            optimizer.zero_grad()
            logits = network(inputs.index_select(0, batch))
            nn.functional.cross_entropy(logits, labels[batch]).backward()
            optimizer.step()
            if schedule.average_weights and steps % AVERAGE_EVERY_STEPS == 0:
                average.update_parameters(network)
            steps += 1
        yield average.module if schedule.average_weights else network


def _quality(labels: np.ndarray, scores: np.ndarray) -> float:
    """F1 plus average precision, which steadies it: one pair can move the F1 of a small set by points."""
    if not labels.any():
        return 0.0
    return best_threshold(labels, scores)[1] + float(average_precision_score(labels, scores))


@contextmanager
def _reproducible(seed: int) -> Iterator[None]:
    """Seed torch and use one thread, so that rounding does not follow the core count; then restore both."""
    with _RANDOM_STATE_LOCK, torch.random.fork_rng():
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
