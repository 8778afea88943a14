"""CorDEL-Sum, from "CorDEL: A Contrastive Deep Learning Approach for Entity Linkage" (arXiv:2009.07203)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from er_core.matching.aligned import RecordPairs
from er_core.matching.neural.base import NeuralMatcher
from er_core.matching.neural.inputs import Inputs

if TYPE_CHECKING:
    from torch import nn


@dataclass
class CordelMatcher(NeuralMatcher):
    """Classifies a pair from the summed vectors of each column's shared words and differing words."""

    name: ClassVar[str] = "cordel"
    profiles: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {"embeddings": "fasttext", "dropout": 0.0, "average_weights": False}
    }

    def _new_network(self) -> "nn.Module":
        from er_core.matching.neural.cordel_network import CordelNetwork

        return CordelNetwork(2 * len(self._columns), self._embeddings.dimension, self.dropout)

    def _inputs(self, pairs: RecordPairs) -> Inputs:
        from er_core.matching.neural.word_contrast import summed_vectors  # imports numba

        summed = partial(summed_vectors, embeddings=self._embeddings)
        return Inputs.of_sums(pairs, summed, self._embeddings.dimension)
