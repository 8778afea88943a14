"""SPLADE: a masked-language-model head weighs the vocabulary, and a FLOPS penalty keeps that sparse."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np
import torch
from numpy.random import Generator
from sentence_transformers import SparseEncoder
from sentence_transformers.base.modules import Normalize
from sentence_transformers.sparse_encoder.modules import SpladePooling, Transformer
from torch import Tensor

from er_core.blocking.neural.blocker import PAPER_TRAINING, NeuralBlocker
from er_core.blocking.neural.encoder import Encoder
from er_core.blocking.neural.examples import Batch, Examples
from er_core.blocking.neural.losses.flops import flops_penalty
from er_core.blocking.neural.losses.info_nce import info_nce_loss
from er_core.blocking.neural.term_encoder import TermEncoder, TermWeights
from er_core.blocking.neural.training import Objective
from er_core.blocking.neural.triplets import anchors_and_positives

if TYPE_CHECKING:  # the sparse search needs pyarrow, which a machine that only trains and encodes may lack
    from er_core.blocking.neural.term_index import TermIndex

_SAMPLE = 32


@dataclass
class SpladeBlocker(NeuralBlocker["TermIndex"]):
    name = "splade"
    encoder_class = TermEncoder
    profiles: ClassVar = {
        "paper": PAPER_TRAINING
        | {"checkpoint": "naver/splade-cocondenser-ensembledistil", "epochs": 64, "learning_rate": 2e-5}
        | {"start_terms": None, "cosine": False, "temperature": 1.0, "flops_weight": 0.001, "effort": None}
    }

    checkpoint: str = "distilbert/distilbert-base-uncased"
    token_budget: int | None = 27_000
    batch_size: int = 16
    start_terms: int | None = 56
    """Training starts by lowering the head's bias until a record has this many terms on average."""
    cosine: bool = True
    """A plain inner product favours long records until long training has taught the model otherwise."""
    temperature: float = 0.1
    flops_weight: float = 0.1
    max_drop: float = 0.4
    effort: float | None = 1.0
    """Scales the postings that a query may walk. None searches exactly."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("start_terms", "temperature", "flops_weight", "effort")
        self.require_share("max_drop")

    def build_model(self, checkpoint: str) -> Any:
        transformer = Transformer(checkpoint, transformer_task="fill-mask")
        kinds = transformer.config.architectures or []
        self.require(
            any(kind.endswith(("ForMaskedLM", "ForPreTraining")) for kind in kinds),
            f"the checkpoint {self.checkpoint!r} has no masked-language-model head.",
        )
        return SparseEncoder(
            modules=[transformer, SpladePooling("max"), *([Normalize()] if self.cosine else [])]
        )

    def objective(self, encoder: Encoder[Any]) -> Objective:
        return _SparseRanking(encoder, self)

    def build_store(self, encoded: list[TermWeights]) -> "TermIndex":
        from er_core.blocking.neural.term_index import TermIndex

        return TermIndex.build(encoded, self.encoder.backbone.config.vocab_size)

    def load_store(self, folder: Path) -> "TermIndex":
        from er_core.blocking.neural.term_index import TermIndex

        return TermIndex.load(folder)

    def search(self, store: "TermIndex", encoded: list[TermWeights], k: int) -> tuple[np.ndarray, np.ndarray]:
        return store.search(encoded, k, self.effort)


class _SparseRanking(Objective[SpladeBlocker]):
    def prepare(self, examples: Examples, rng: Generator) -> None:
        """A plain language model gives thousands of terms, and a penalty that must undo that wrecks it."""
        if not self.settings.start_terms:
            return
        with torch.no_grad():
            texts = examples.texts[examples.sample(_SAMPLE, rng)]
            weights = torch.stack(
                [self.encoder([text])[0] for text in texts]
            )  # singly, as memory may be short
            kept = min(self.settings.start_terms, weights.shape[1]) * len(weights)
            self.encoder.backbone.get_output_embeddings().bias -= (
                weights.flatten().topk(kept).values[-1].expm1()
            )

    def forward(self, batch: Batch, progress: float, rng: Generator) -> Tensor:
        views = anchors_and_positives(self.encoder, batch, self.settings.max_drop, rng)
        anchors, positives = (cast(TermEncoder, self.encoder).scaled(torch.stack(view)) for view in views)
        ranking = info_nce_loss(anchors, positives, batch.no_negatives(), self.settings.temperature)
        penalty = flops_penalty(anchors, progress) + flops_penalty(positives, progress)
        return ranking + self.settings.flops_weight * penalty
