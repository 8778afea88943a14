"""The training loop of the neural matchers."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from er_core.matching.threshold import best_threshold


@dataclass(frozen=True)
class Examples:
    inputs: np.ndarray
    labels: np.ndarray


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def match_probabilities(network: nn.Module, inputs: np.ndarray) -> np.ndarray:
    weight = next(network.parameters())
    with torch.no_grad():
        logits = network.eval()(torch.from_numpy(inputs).to(weight))
    return logits.softmax(dim=1)[:, 1].cpu().numpy()


def train_network(
    build: Callable[[], nn.Module],
    train: Examples,
    valid: Examples,
    *,
    learning_rate: float,
    batch_size: int,
    epochs: int,
    seed: int,
) -> nn.Module:
    device = best_device()
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = build().to(device)
        optimizer = torch.optim.Adam(network.parameters(), learning_rate, fused=True)
        inputs, labels = torch.from_numpy(train.inputs).to(device), torch.tensor(train.labels).to(device)
        best, best_f1 = network, -1.0
        for _ in range(epochs):
            network.train()
            for batch in torch.randperm(len(labels)).split(batch_size):
                optimizer.zero_grad()
                nn.functional.cross_entropy(network(inputs[batch]), labels[batch]).backward()
                optimizer.step()
            _, f1 = best_threshold(valid.labels, match_probabilities(network, valid.inputs))
            if f1 >= best_f1:
                best, best_f1 = deepcopy(network), f1
    return best
