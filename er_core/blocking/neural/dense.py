"""Blockers that encode a record as one unit vector, and search with FAISS."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Normalize, Pooling, Transformer
from torch import Tensor

from er_core.blocking.neural.blocker import NeuralBlocker
from er_core.blocking.neural.encoder import Encoder, Features
from er_core.blocking.neural.vector_index import IndexKind, VectorIndex, check_search_is_installed

EXACT_UP_TO = 200_000
"""Records. Below this, exact search costs less than encoding them did."""


class DenseEncoder(Encoder[np.ndarray]):
    model_class = SentenceTransformer

    def head(self, features: Features) -> Sequence[Tensor]:
        features["token_embeddings"] = features["token_embeddings"].float()
        return self.model[2](self.model[1](features))["sentence_embedding"].unbind()

    def compact(self, outputs: Sequence[Tensor]) -> list[np.ndarray]:
        return list(torch.stack(list(outputs)).cpu().numpy())


@dataclass
class DenseBlocker(NeuralBlocker[VectorIndex]):
    encoder_class = DenseEncoder
    pooling: ClassVar[Literal["mean", "cls"]] = "mean"

    index: IndexKind = "auto"
    probes: int = 32
    """The inverted lists that a query looks in, where the index is approximate."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("probes")
        check_search_is_installed()

    def build_model(self, checkpoint: str) -> Any:
        transformer = Transformer(checkpoint)
        pooling = Pooling(transformer.get_embedding_dimension(), self.pooling)
        return SentenceTransformer(modules=[transformer, pooling, Normalize()])

    def build_store(self, encoded: list[np.ndarray]) -> VectorIndex:
        return VectorIndex.build(np.array(encoded, np.float32), self.index, EXACT_UP_TO)

    def load_store(self, folder: Path) -> VectorIndex:
        return VectorIndex.load(folder)

    def search(self, store: VectorIndex, encoded: list[np.ndarray], k: int) -> tuple[np.ndarray, np.ndarray]:
        return store.search(np.stack(encoded), k, self.probes)
