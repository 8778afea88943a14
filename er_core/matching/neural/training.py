"""The training loop of the neural matchers. A network maps a batch of pairs to two logits a pair."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from sklearn.metrics import average_precision_score
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from er_core.matching.neural.inputs import Examples, Inputs, Schedule
from er_core.matching.threshold import best_threshold
from er_core.neural.device import BatchLimit, best_device, gradient_scaler, mixed_precision
from er_core.neural.progress import Progress
from er_core.neural.resume import Checkpoint, random_state, restore_random_state

MIN_PATIENCE_STEPS = 600
"""An epoch of a small data set is a few steps, too few to show whether training has stalled."""
AVERAGE_DECAY = 0.97
BATCHES_SORTED_TOGETHER = 16
PADDED_SCORING_BATCH = 128

_RANDOM_STATE_LOCK = threading.Lock()


def match_probabilities(network: nn.Module, inputs: Inputs) -> np.ndarray:
    padded = inputs.lengths is not None
    order = np.arange(inputs.count) if inputs.lengths is None else np.argsort(inputs.lengths, kind="stable")

    def score(size: int) -> np.ndarray:
        scores = np.empty(inputs.count)
        for rows in _split(order, size):
            scores[rows] = _logits(network, inputs, rows).softmax(dim=1)[:, 1].cpu().numpy()
        return scores

    network.eval()
    with torch.no_grad():
        return BatchLimit(PADDED_SCORING_BATCH if padded else max(inputs.count, 1)).attempt(score)


def train_network(
    build: Callable[[], nn.Module],
    train: Examples,
    valid: Examples,
    schedule: Schedule,
    seed: int,
    checkpoint: Checkpoint | None = None,
    name: str = "matcher",
) -> nn.Module:
    """The network as it was after its best epoch on `valid`; of equal epochs, the latest.

    A run that resumes from its checkpoint ends with the same network as one that was never stopped.
    """
    steps_an_epoch = math.ceil(len(train.labels) / schedule.batch_size)
    patience = max(schedule.patience, math.ceil(MIN_PATIENCE_STEPS / steps_an_epoch))
    epochs = min(schedule.epochs, math.ceil(schedule.max_steps / steps_an_epoch) or schedule.epochs)
    progress = Progress(name)
    with _reproducible(seed):
        run = _Run(build(), train, schedule)
        if checkpoint and (state := checkpoint.load()):
            run.restore(state)
        at = run.position
        while at.epoch < epochs and at.epoch - at.last_gain < patience:
            for rows in _shuffled_batches(train.inputs, schedule.batch_size):
                run.step(rows)
                progress.report(f"epoch {at.epoch + 1} of at most {epochs}, step {at.steps}")
            run.end_epoch(_quality(valid.labels, match_probabilities(run.judged, valid.inputs)))
            if checkpoint and checkpoint.due:
                checkpoint.save(run.state())
    return run.best


@dataclass
class _Position:
    epoch: int = 0
    steps: int = 0
    last_gain: int = 0
    best_quality: float = -1.0


class _Run:
    """Adam on cross-entropy, with all that it must keep to resume."""

    def __init__(self, network: nn.Module, train: Examples, schedule: Schedule) -> None:
        self.device, self.train, self.schedule = best_device(), train, schedule
        self.network = network.to(self.device)
        self.best = deepcopy(network)
        self.average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(AVERAGE_DECAY))
        self.judged = self.average.module if schedule.average_weights else network
        self.optimizer = torch.optim.Adam(network.parameters(), schedule.learning_rate, fused=True)
        self.scaler = gradient_scaler(self.device)
        self.limit, self.position = BatchLimit(schedule.batch_size), _Position()
        self.labels = torch.tensor(train.labels, device=self.device)
        shares = self.labels.bincount(minlength=2) / len(self.labels)
        self.label_weights = 0.5 / shares if schedule.balance_labels else torch.ones_like(shares)

    def step(self, rows: np.ndarray) -> None:
        self.limit.attempt(partial(self._gradients, rows))
        if self.schedule.max_gradient_norm:
            self.scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self.network.parameters(), self.schedule.max_gradient_norm, foreach=True)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        if self.schedule.average_weights and self.position.steps % self.schedule.average_every == 0:
            self.average.update_parameters(self.network)
        self.position.steps += 1

    def _gradients(self, rows: np.ndarray, size: int) -> None:
        """Those of the whole batch, added up over parts that fit in memory."""
        self.optimizer.zero_grad()
        for part in _split(rows, size):
            labels = self.labels[part]
            with mixed_precision(self.device):
                losses = nn.functional.cross_entropy(
                    _logits(self.network, self.train.inputs, part),
                    labels,
                    reduction="none",
                    label_smoothing=2 * self.schedule.label_smoothing,  # torch spreads it over both labels
                )
            self.scaler.scale((losses * self.label_weights[labels]).sum() / len(rows)).backward()

    def end_epoch(self, quality: float) -> None:
        at = self.position
        at.epoch += 1
        if quality > at.best_quality:
            at.last_gain = at.epoch
        if quality >= at.best_quality:
            at.best_quality = quality
            self.best.load_state_dict(self.judged.state_dict())
        self.optimizer.param_groups[0]["lr"] *= self.schedule.decay
        self.network.train()

    def state(self) -> dict[str, Any]:
        parts = {name: part.state_dict() for name, part in self._parts().items()}
        return {**parts, "position": asdict(self.position), "random": random_state()}

    def restore(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            if state[name]:  # a run on the CPU leaves the scaler's empty
                part.load_state_dict(state[name])
        self.position = _Position(**state["position"])
        restore_random_state(state["random"])

    def _parts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("network", "best", "average", "optimizer", "scaler")}


def _logits(network: nn.Module, inputs: Inputs, rows: np.ndarray) -> torch.Tensor:
    weight = next(network.parameters())
    tensors = map(torch.from_numpy, inputs.take(rows))
    return network(*(given.to(weight if given.is_floating_point() else weight.device) for given in tensors))


def _split(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _shuffled_batches(inputs: Inputs, size: int) -> list[np.ndarray]:
    order = torch.randperm(inputs.count).numpy()
    if inputs.lengths is None:
        return _split(order, size)
    batches = []
    for pool in _split(order, size * BATCHES_SORTED_TOGETHER):
        batches += _split(pool[np.argsort(inputs.lengths[pool], kind="stable")], size)
    return [batches[at] for at in torch.randperm(len(batches)).tolist()]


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
