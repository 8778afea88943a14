"""The training loop of every neural blocker. A method brings its `Objective`."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from er_core.blocking.neural.encoder import Encoder
from er_core.blocking.neural.examples import Batch, Examples, plan_batches
from er_core.errors import UserError
from er_core.neural.device import BatchLimit, best_device
from er_core.neural.progress import Progress
from er_core.neural.resume import Checkpoint

WARM_UP = 0.1
MAX_GRADIENT_NORM = 1.0

S = TypeVar("S")


class Objective(nn.Module, ABC, Generic[S]):
    """A method's augmentation and loss. Whatever it must remember is a trained parameter or a buffer."""

    def __init__(self, encoder: Encoder[Any], settings: S) -> None:
        super().__init__()
        self.encoder, self.settings = encoder, settings

    @abstractmethod
    def forward(self, batch: Batch, progress: float, rng: Generator) -> Tensor:
        """The loss. `progress` runs from 0 to 1."""

    def prepare(self, examples: Examples, rng: Generator) -> None:
        """Called before the first step."""

    def groups(self, texts: np.ndarray, rng: Generator) -> np.ndarray:
        """Texts of one group share their batches."""
        return np.zeros(len(texts), int)

    def rate(self, progress: float) -> float:
        """The share of the full learning rate: a linear rise, then a linear fall."""
        return min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))

    def after_step(self) -> None:
        """Called once the weights have moved."""

    def changing_state(self) -> dict[str, Tensor]:
        """What a checkpoint must hold. Frozen weights come back with the pretrained model."""
        weights = {name: weight.data for name, weight in self.named_parameters() if weight.requires_grad}
        return weights | dict(self.named_buffers(recurse=False))


@dataclass(frozen=True)
class Training:
    name: str
    objective: Objective
    examples: Examples
    steps: int
    batch_size: int
    learning_rate: float
    dropout: bool
    dtype: torch.dtype
    seed: int

    def run(self, checkpoint: Checkpoint) -> None:
        """Each step draws from its own seed, so a resumed run ends where an unbroken one would."""
        objective = self.objective.to(best_device()).train(self.dropout)
        weights = [weight for weight in objective.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(weights, self.learning_rate, fused=True)
        scaler = torch.amp.GradScaler(best_device().type, enabled=self.dtype == torch.float16)
        rng = np.random.default_rng(self.seed)
        batches = plan_batches(self.examples, self.steps, self.batch_size, objective.groups, rng)
        objective.prepare(self.examples, rng)
        first = 0
        if saved := checkpoint.load():
            first = saved["step"]
            optimizer.load_state_dict(saved["optimizer"])
            scaler.load_state_dict(saved["scaler"])
            for name, tensor in objective.changing_state().items():
                tensor.copy_(saved["objective"][name])

        # Counted in twos, since a record alone would have no negative.
        limit, progress = BatchLimit(math.ceil(self.batch_size / 2)), Progress(self.name)
        for step in range(first, self.steps):
            loss = limit.attempt(partial(self._backward, step, batches[step], scaler))
            if not math.isfinite(loss):
                raise UserError(f"{self.name}: training diverged at step {step + 1}. Lower `learning_rate`.")
            optimizer.param_groups[0]["lr"] = self.learning_rate * objective.rate((step + 0.5) / self.steps)
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(weights, MAX_GRADIENT_NORM)
            scaler.step(optimizer)
            scaler.update()
            objective.after_step()
            progress.report(f"step {step + 1} of {self.steps}, loss {loss:.3g}")
            if checkpoint.due:
                state = {"optimizer": optimizer.state_dict(), "scaler": scaler.state_dict()}
                checkpoint.save({"step": step + 1, "objective": objective.changing_state(), **state})
        objective.eval().zero_grad()

    def _backward(self, step: int, rows: np.ndarray, scaler: torch.amp.GradScaler, twos: int) -> float:
        """Add up the gradients of a batch in pieces of at most 2 x `twos` records, and give its loss."""
        rng = np.random.default_rng([self.seed, step + 1])
        torch.manual_seed(rng.integers(2**63))
        self.objective.zero_grad()
        pieces = np.array_split(rows, math.ceil(len(rows) / (2 * twos)))
        total = 0.0
        for piece in pieces:
            with torch.autocast(best_device().type, self.dtype, enabled=self.dtype != torch.float32):
                loss = self.objective(self.examples.batch(piece, rng), (step + 1) / self.steps, rng)
            scaler.scale(loss / len(pieces)).backward()
            total += loss.item() / len(pieces)
        return total
