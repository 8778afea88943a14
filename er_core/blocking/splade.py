"""SPLADE: a masked-language-model head weighs the vocabulary, and a FLOPS penalty keeps that sparse."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.random import Generator
from sentence_transformers import SparseEncoder
from sentence_transformers.sparse_encoder.modules import SpladePooling, Transformer
from torch import Tensor

from er_core.blocking.neural.blocker import PAPER_TRAINING, NeuralBlocker
from er_core.blocking.neural.encoder import Encoder, Features
from er_core.blocking.neural.examples import Batch
from er_core.blocking.neural.losses.flops import flops_penalty
from er_core.blocking.neural.losses.info_nce import info_nce_loss
from er_core.blocking.neural.term_index import TermIndex, TermWeights
from er_core.blocking.neural.training import Objective, same_entity
from er_core.blocking.neural.triplets import anchors_and_positives
from er_core.blocking.sparse_search import Effort
from er_core.blocking.tfidf import search_effort

MAX_TERMS = 256
"""A record keeps its heaviest terms, so that a model that is not sparse yet cannot flood the index."""


class SpladeEncoder(Encoder[TermWeights]):
    model_class = SparseEncoder

    def head(self, features: Features) -> Sequence[Tensor]:
        """log(1 + ReLU) keeps order, so the maximum comes first and the pooling sees one position."""
        logits, mask = features["token_embeddings"], features["attention_mask"]
        lengths = mask.sum(dim=1).tolist()
        highest = [_highest(row[:length]) for row, length in zip(logits, lengths, strict=True)]
        pooled = {"token_embeddings": torch.stack(highest).float()[:, None], "attention_mask": mask[:, :1]}
        return self.model[1].train()(pooled)["sentence_embedding"].unbind()  # `eval` would work in place

    def compact(self, outputs: Sequence[Tensor]) -> list[TermWeights]:
        heaviest = torch.stack(list(outputs)).topk(min(MAX_TERMS, len(outputs[0])))
        rows = zip(heaviest.indices.int().cpu().numpy(), heaviest.values.cpu().numpy(), strict=True)
        return [TermWeights(terms[weights > 0], weights[weights > 0]) for terms, weights in rows]


def _highest(logits: Tensor) -> Tensor:
    """`amax` is the faster forwards; `max` keeps only positions for the way back."""
    return logits.max(dim=0).values if logits.requires_grad else logits.amax(dim=0)


@dataclass
class SpladeBlocker(NeuralBlocker[TermIndex]):
    name = "splade"
    encoder_class = SpladeEncoder
    profiles: ClassVar = {
        "paper": PAPER_TRAINING
        | {"checkpoint": "naver/splade-cocondenser-ensembledistil", "epochs": 64, "learning_rate": 2e-5}
        | {"temperature": 1.0, "flops_weight": 0.001, "effort": None}
    }

    checkpoint: str = "distilbert/distilbert-base-uncased"
    token_budget: int | None = 110_000
    batch_size: int = 16
    learning_rate: float = 2e-4
    trained_layers: int | None = 1
    temperature: float = 10.0
    flops_weight: float = 0.01
    max_drop: float = 0.4
    effort: float | None = 1.0
    """Scales the postings that a query may walk. None searches exactly."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("temperature", "flops_weight", "effort")
        self.require_share("max_drop")

    def build_model(self, checkpoint: str) -> Any:
        transformer = Transformer(checkpoint, transformer_task="fill-mask")
        kinds = transformer.config.architectures or []
        self.require(
            any(kind.endswith(("ForMaskedLM", "ForPreTraining")) for kind in kinds),
            f"the checkpoint {self.checkpoint!r} has no masked-language-model head.",
        )
        return SparseEncoder(modules=[transformer, SpladePooling("max")])

    def objective(self, encoder: Encoder[Any]) -> Objective:
        return _SparseRanking(encoder, self)

    def build_store(self, encoded: list[TermWeights]) -> TermIndex:
        return TermIndex.build(encoded, self.encoder.backbone.config.vocab_size)

    def load_store(self, folder: Path) -> TermIndex:
        return TermIndex.load(folder)

    def search(self, store: TermIndex, encoded: list[TermWeights], k: int) -> tuple[np.ndarray, np.ndarray]:
        effort = search_effort(store.shard.records.rows, k, self.effort) if self.effort else Effort()
        return store.search(encoded, k, effort)


class _SparseRanking(Objective[SpladeBlocker]):
    def forward(self, batch: Batch, progress: float, rng: Generator) -> Tensor:
        views = anchors_and_positives(self.encoder, batch, self.settings.max_drop, rng)
        anchors, positives = map(torch.stack, views)
        ranking = info_nce_loss(anchors, positives, same_entity(batch.entities), self.settings.temperature)
        penalty = flops_penalty(anchors, progress) + flops_penalty(positives, progress)
        return ranking + self.settings.flops_weight * penalty
