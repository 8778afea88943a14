"""Where a network runs, at what precision, and in how large batches."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import torch

from er_core.errors import UserError
from er_core.method import TRAINING_LOG

T = TypeVar("T")


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device) -> torch.autocast:
    """Half precision where it is safe, on CUDA only. Training under it needs a `gradient_scaler`."""
    return torch.autocast(device.type, enabled=device.type == "cuda")


def gradient_scaler(device: torch.device) -> torch.amp.GradScaler:
    return torch.amp.GradScaler(device.type, enabled=device.type == "cuda")


@dataclass
class BatchLimit:
    """The most rows that go through a network at once. It halves whenever memory runs out."""

    size: int

    def attempt(self, work: Callable[[int], T]) -> T:
        """`work(size)`, which must be safe to start again."""
        while True:
            try:
                return work(self.size)
            except torch.OutOfMemoryError as error:
                if self.size == 1:
                    raise UserError("The device's memory is too small even for a batch of one.") from error
            # Outside the handler, whose traceback keeps the failed batch's tensors alive.
            self.size //= 2
            torch.cuda.empty_cache()
            logging.getLogger(TRAINING_LOG).warning("Out of memory; retrying in batches of %d.", self.size)
