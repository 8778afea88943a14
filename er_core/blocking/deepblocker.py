"""DeepBlocker's triplet variant: a mean-pooled encoder that tells a thinned copy from a random record."""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from numpy.random import Generator

from er_core.blocking.neural.blocker import PAPER_TRAINING
from er_core.blocking.neural.dense import DenseBlocker
from er_core.blocking.neural.encoder import Encoder
from er_core.blocking.neural.examples import Batch
from er_core.blocking.neural.losses.triplet import triplet_loss
from er_core.blocking.neural.training import Objective
from er_core.blocking.neural.triplets import anchors_and_positives


@dataclass
class DeepBlocker(DenseBlocker):
    name = "deepblocker"
    profiles: ClassVar = {
        "paper": PAPER_TRAINING
        | {"checkpoint": "FacebookAI/roberta-base", "epochs": 64, "learning_rate": 2e-5, "index": "exact"}
    }

    margin: float = 1.0
    max_drop: float = 0.4

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("margin")
        self.require_share("max_drop")

    def objective(self, encoder: Encoder[Any]) -> Objective:
        return _Triplets(encoder, self)


class _Triplets(Objective[DeepBlocker]):
    def forward(self, batch: Batch, progress: float, rng: Generator) -> torch.Tensor:
        views = anchors_and_positives(self.encoder, batch, self.settings.max_drop, rng)
        anchors, positives = map(torch.stack, views)
        return triplet_loss(anchors, positives, batch.no_negatives(), self.settings.margin)
