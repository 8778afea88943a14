"""Records as weights on a masked language model's vocabulary."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from sentence_transformers import SparseEncoder
from sentence_transformers.base.modules import Normalize
from torch import Tensor
from torch.nn.functional import normalize

from er_core.blocking.neural.encoder import Encoder, Features

MAX_TERMS = 256
"""A record keeps its heaviest terms, so that a model that is not sparse yet cannot flood the index."""


class TermWeights(NamedTuple):
    """One record's entries of the vocabulary."""

    terms: np.ndarray
    weights: np.ndarray


class TermEncoder(Encoder[TermWeights]):
    model_class = SparseEncoder

    def head(self, features: Features) -> Sequence[Tensor]:
        """log(1 + ReLU) keeps order, so the maximum comes first and the pooling sees one position."""
        logits, mask = features["token_embeddings"], features["attention_mask"]
        lengths = mask.sum(dim=1).tolist()
        highest = [_highest(row[:length]) for row, length in zip(logits, lengths, strict=True)]
        pooled = {"token_embeddings": torch.stack(highest).float()[:, None], "attention_mask": mask[:, :1]}
        return self.model[1].train()(pooled)["sentence_embedding"].unbind()  # `eval` would work in place

    def scaled(self, weights: Tensor) -> Tensor:
        """Rows of unit length, if the model ends in a normalisation."""
        return normalize(weights) if isinstance(self.model[-1], Normalize) else weights

    def compact(self, outputs: Sequence[Tensor]) -> list[TermWeights]:
        heaviest = torch.stack(list(outputs)).topk(min(MAX_TERMS, len(outputs[0])))
        rows = zip(
            heaviest.indices.int().cpu().numpy(), self.scaled(heaviest.values).cpu().numpy(), strict=True
        )
        return [TermWeights(terms[weights > 0], weights[weights > 0]) for terms, weights in rows]


def _highest(logits: Tensor) -> Tensor:
    """`amax` is the faster forwards; `max` keeps only positions for the way back."""
    return logits.max(dim=0).values if logits.requires_grad else logits.amax(dim=0)
