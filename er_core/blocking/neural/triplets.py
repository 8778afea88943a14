"""DeepBlocker's triplets, on which the blocking study trains SPLADE and ColBERT too."""

from typing import Any

from numpy.random import Generator
from torch import Tensor

from er_core.blocking.neural.augmentation import drop_words
from er_core.blocking.neural.encoder import Encoder
from er_core.blocking.neural.examples import Batch
from er_core.blocking.neural.serialisation import as_text


def anchors_and_positives(
    encoder: Encoder[Any], batch: Batch, max_drop: float, rng: Generator
) -> tuple[list[Tensor], list[Tensor]]:
    """A positive drops up to `max_drop` of the words. Batches are random, so the others are negatives."""
    positives = [drop_words(record, rng.uniform(0, max_drop), rng) for record in batch.partners]
    outputs = encoder([as_text(record) for record in batch.anchors + positives])
    return outputs[: len(positives)], outputs[len(positives) :]
