"""ColBERT: a vector for each token, and a score that sums each query token's best cosine."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from sentence_transformers import MultiVectorEncoder
from sentence_transformers.base.modules import Dense
from torch import Tensor
from torch.nn.functional import normalize

from er_core.blocking.neural.blocker import PAPER_TRAINING, NeuralBlocker
from er_core.blocking.neural.encoder import Encoder, Features
from er_core.blocking.neural.examples import Batch
from er_core.blocking.neural.losses.max_sim import max_sim_loss
from er_core.blocking.neural.token_index import TokenIndex
from er_core.blocking.neural.training import Objective
from er_core.blocking.neural.triplets import anchors_and_positives
from er_core.blocking.neural.vector_index import IndexKind, check_search_is_installed


class TokenEncoder(Encoder[np.ndarray]):
    model_class = MultiVectorEncoder

    def head(self, features: Features) -> Sequence[Tensor]:
        """Every token counts: the checkpoint's punctuation mask would break up model numbers."""
        features["token_embeddings"] = features["token_embeddings"].float()
        for module in self.model:
            if isinstance(module, Dense):
                features = module(features)
        mask = features["attention_mask"].bool()
        return normalize(features["token_embeddings"][mask].float()).split(mask.sum(dim=1).tolist())

    def compact(self, outputs: Sequence[Tensor]) -> list[np.ndarray]:
        return [tokens.half().cpu().numpy() for tokens in outputs]


@dataclass
class ColbertBlocker(NeuralBlocker[TokenIndex]):
    name = "colbert"
    encoder_class = TokenEncoder
    profiles: ClassVar = {
        "paper": PAPER_TRAINING
        | {"checkpoint": "colbert-ir/colbertv2.0", "epochs": 64, "learning_rate": 3e-6}
        | {"temperature": 1 / 32, "probes": 10, "neighbours": 256, "shortlist": 256}
    }

    temperature: float = 0.1
    max_drop: float = 0.4
    index: IndexKind = "auto"
    probes: int = 4
    """The inverted lists that a query token looks in, where the index is approximate."""
    neighbours: int = 32
    """The nearest tokens that each query token fetches. Their records are the candidates."""
    shortlist: int = 32
    """How many candidates, beyond k, get an exact score."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("temperature", "probes", "neighbours", "shortlist")
        self.require_share("max_drop")
        check_search_is_installed()

    def build_model(self, checkpoint: str) -> Any:
        """A checkpoint that is no ColBERT gets a new projection to 128 dimensions."""
        return MultiVectorEncoder(checkpoint)

    def objective(self, encoder: Encoder[Any]) -> Objective:
        return _LateInteraction(encoder, self)

    def build_store(self, encoded: list[np.ndarray]) -> TokenIndex:
        return TokenIndex.build(encoded, self.index)

    def load_store(self, folder: Path) -> TokenIndex:
        return TokenIndex.load(folder)

    def search(self, store: TokenIndex, encoded: list[np.ndarray], k: int) -> tuple[np.ndarray, np.ndarray]:
        return store.search(encoded, k, max(self.neighbours, k), self.probes, k + self.shortlist)


class _LateInteraction(Objective[ColbertBlocker]):
    def forward(self, batch: Batch, progress: float, rng: Generator) -> Tensor:
        anchors, positives = anchors_and_positives(self.encoder, batch, self.settings.max_drop, rng)
        return max_sim_loss(anchors, positives, batch.no_negatives(), self.settings.temperature)
