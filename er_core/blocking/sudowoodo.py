"""Sudowoodo: SimCLR and Barlow Twins between a record and an augmented copy, in batches of like records."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.random import Generator
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from torch import Tensor, nn

from er_core.blocking.neural.augmentation import delete_span, drop_column, move_column, shuffle_span
from er_core.blocking.neural.blocker import PAPER_TRAINING
from er_core.blocking.neural.dense import DenseBlocker
from er_core.blocking.neural.encoder import Encoder
from er_core.blocking.neural.examples import Batch
from er_core.blocking.neural.losses.barlow_twins import barlow_twins_loss
from er_core.blocking.neural.losses.simclr import simclr_loss
from er_core.blocking.neural.serialisation import as_text
from er_core.blocking.neural.training import Objective

OPERATORS = (delete_span, shuffle_span, drop_column, move_column)
_VOCABULARY = 50_000


@dataclass
class SudowoodoBlocker(DenseBlocker):
    name = "sudowoodo"
    pooling = "cls"
    profiles: ClassVar = {
        "paper": PAPER_TRAINING
        | {"checkpoint": "FacebookAI/roberta-base", "epochs": 3, "learning_rate": 5e-5, "index": "exact"}
    }

    temperature: float = 0.07
    barlow_share: float = 0.001
    off_diagonal_weight: float = 0.0039
    cutoff: float = 0.05
    """The share of the copy's tokens, in one span, whose embeddings are zeroed."""
    clusters: int = 90
    cycles: int = 3
    """How often the learning rate falls along a cosine before it restarts."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("temperature", "clusters", "cycles")
        self.require_share("barlow_share", "off_diagonal_weight", "cutoff")

    def objective(self, encoder: Encoder[Any]) -> Objective:
        return _TwoViews(encoder, self)


class _TwoViews(Objective[SudowoodoBlocker]):
    def __init__(self, encoder: Encoder[Any], settings: SudowoodoBlocker) -> None:
        super().__init__(encoder, settings)
        width = encoder.backbone.config.hidden_size
        self.projector = nn.Linear(width, width, bias=False)
        nn.init.orthogonal_(self.projector.weight)  # keeps the checkpoint's cosines at the start

    def forward(self, batch: Batch, progress: float, rng: Generator) -> Tensor:
        settings = self.settings
        copies = [OPERATORS[rng.integers(len(OPERATORS))](record, rng) for record in batch.partners]
        originals = self.encoder(list(map(as_text, batch.anchors)))
        altered = self.encoder(list(map(as_text, copies)), self.cut_off)
        first, second = (self.projector(torch.stack(views)).float() for views in (originals, altered))
        contrast = simclr_loss(first, second, batch.no_negatives(), settings.temperature)
        redundancy = barlow_twins_loss(first, second, settings.off_diagonal_weight)
        return (1 - settings.barlow_share) * contrast + settings.barlow_share * redundancy

    def cut_off(self, embeddings: Tensor, mask: Tensor) -> Tensor:
        """The first token, whose vector stands for the record, is never cut."""
        tokens = mask.sum(dim=1, keepdim=True) - 1
        length = (tokens * self.settings.cutoff).round()
        first = 1 + (torch.rand_like(length) * (tokens - length + 1)).floor()
        offset = torch.arange(mask.shape[1], device=mask.device) - first
        return embeddings.masked_fill(((offset >= 0) & (offset < length))[..., None], 0)

    def groups(self, texts: np.ndarray, rng: Generator) -> np.ndarray:
        """Records that share words are each other's hard negatives."""
        vectors = TfidfVectorizer(max_features=_VOCABULARY).fit_transform(texts)
        kmeans = KMeans(min(self.settings.clusters, len(texts)), random_state=rng.integers(2**31))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer clusters will do
            return kmeans.fit_predict(vectors)

    def rate(self, progress: float) -> float:
        return (1 + math.cos(math.pi * (progress * self.settings.cycles % 1))) / 2
