"""Contriever: InfoNCE between two crops of a record, against a momentum encoder's queue of keys."""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.func import functional_call

from er_core.blocking.neural.augmentation import crop, drop_words
from er_core.blocking.neural.blocker import PAPER_TRAINING
from er_core.blocking.neural.dense import DenseBlocker
from er_core.blocking.neural.encoder import Encoder
from er_core.blocking.neural.examples import Batch
from er_core.blocking.neural.losses.info_nce import info_nce_loss
from er_core.blocking.neural.serialisation import Record, as_text
from er_core.blocking.neural.training import Objective

_EMPTY = -1
"""The origin of an empty place in the queue: no table's, and so no negative."""


@dataclass
class ContrieverBlocker(DenseBlocker):
    name = "contriever"
    profiles: ClassVar = {
        "paper": PAPER_TRAINING
        | {"checkpoint": "facebook/contriever", "epochs": 64, "learning_rate": 2e-5, "index": "exact"}
        | {"momentum": 0.9995, "queue_size": 131_072}
    }

    temperature: float = 0.05
    min_crop: float = 0.5
    """A crop holds between this share of the words and all of them."""
    word_drop: float = 0.1
    momentum: float = 0.99
    queue_size: int = 2048

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("temperature", "min_crop", "queue_size")
        self.require_share("min_crop", "word_drop", "momentum")

    def objective(self, encoder: Encoder[Any]) -> Objective:
        return _MomentumContrast(encoder, self)


class _MomentumContrast(Objective[ContrieverBlocker]):
    """The key encoder is the same network, run with a moving average of the weights that learn."""

    def __init__(self, encoder: Encoder[Any], settings: ContrieverBlocker) -> None:
        super().__init__(encoder, settings)
        self.learning = {name: weight for name, weight in encoder.named_parameters() if weight.requires_grad}
        for number, weight in enumerate(self.learning.values()):
            self.register_buffer(f"average_{number}", weight.detach().clone())
        self.queue: Tensor = nn.Buffer(torch.zeros(settings.queue_size, encoder.backbone.config.hidden_size))
        self.queued_origins: Tensor = nn.Buffer(torch.full((settings.queue_size, 2), _EMPTY))
        self.arrivals: dict[tuple[int, ...], Tensor] = {}

    def forward(self, batch: Batch, progress: float, rng: Generator) -> Tensor:
        with torch.no_grad():
            crops = self._crops(batch.partners, rng)
            keys = torch.stack(functional_call(self.encoder, self._averages(), (crops,)))
        queries = torch.stack(self.encoder(self._crops(batch.anchors, rng)))
        self.arrivals.update(zip(map(tuple, batch.origins.tolist()), keys, strict=True))
        # A small table passes through the queue many times, so it holds the anchor's own copies.
        left_out = batch.no_negatives(torch.cat([batch.origins, self.queued_origins]))
        return info_nce_loss(queries, torch.cat([keys, self.queue]), left_out, self.settings.temperature)

    def after_step(self) -> None:
        for name, average in self._averages().items():
            average.lerp_(self.learning[name].detach(), 1 - self.settings.momentum)
        origins = self.queued_origins.new_tensor(list(self.arrivals))
        self.queued_origins = torch.cat([origins, self.queued_origins])[: len(self.queue)]
        self.queue = torch.cat([torch.stack(list(self.arrivals.values())), self.queue])[: len(self.queue)]
        self.arrivals.clear()

    def _averages(self) -> dict[str, Tensor]:
        return {name: self.get_buffer(f"average_{number}") for number, name in enumerate(self.learning)}

    def _crops(self, records: list[Record], rng: Generator) -> list[str]:
        crops = (crop(record, rng.uniform(self.settings.min_crop, 1), rng) for record in records)
        return [as_text(drop_words(record, self.settings.word_drop, rng)) for record in crops]
