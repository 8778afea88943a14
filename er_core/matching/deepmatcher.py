"""DeepMatcher's four models, from "Deep Learning for Entity Matching: A Design Space Exploration"."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from er_core.matching.aligned import LabelledPairs, RecordPairs
from er_core.matching.neural.base import NeuralMatcher
from er_core.matching.neural.inputs import Inputs, Schedule
from er_core.matching.neural.word_sequences import SifStatistics, word_sequences

if TYPE_CHECKING:
    from torch import nn

LABEL_SMOOTHING = 0.05
MAX_GRADIENT_NORM = 5.0
SUM_LENGTH = 8.0

_PAPER = {
    "embeddings": "fasttext",
    "learning_rate": 1e-3,
    "decay": 0.8,
    "batch_size": 32,
    "epochs": 30,
    "patience": 30,
    "max_steps": 0,
    "hidden_size": 300,
    "dropout": 0.0,
    "average_weights": False,
}


@dataclass
class DeepMatcher(NeuralMatcher):
    learning_rate: float = 2e-3
    batch_size: int = 32
    epochs: int = 25
    dropout: float = 0.0
    max_steps: int = 1400
    decay: float = 1.0
    hidden_size: int = 128

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.max_steps >= 0, "max_steps cannot be negative.")
        self.require(0 < self.decay <= 1, "decay must be above 0 and at most 1.")
        self.require(self.hidden_size >= 1, "hidden_size must be at least 1.")

    def _schedule(self) -> Schedule:
        return replace(
            super()._schedule(),
            max_steps=self.max_steps,
            decay=self.decay,
            balance_labels=True,
            label_smoothing=LABEL_SMOOTHING,
            max_gradient_norm=MAX_GRADIENT_NORM,
            average_every=2,
        )


@dataclass
class SifMatcher(DeepMatcher):
    """A cell is a weighted sum of its words' vectors."""

    name: ClassVar[str] = "deepmatcher-sif"
    profiles: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": {**_PAPER, "normalize": False}}

    normalize: bool = True
    """Whether all sums get one length. Otherwise a cell of frequent words, such as a brand, hardly counts."""

    def _new_network(self) -> "nn.Module":
        from er_core.matching.neural.deepmatcher_networks import SifNetwork

        return SifNetwork(len(self._columns), self._embeddings.dimension, self.hidden_size, self.dropout)

    def _prepare(self, train: LabelledPairs) -> None:
        self._statistics = SifStatistics.of(train, self._embeddings)

    def _inputs(self, pairs: RecordPairs) -> Inputs:
        length = SUM_LENGTH if self.normalize else None
        summed = partial(self._statistics.summed, embeddings=self._embeddings, length=length)
        return Inputs.of_sums(pairs, summed, self._embeddings.dimension)

    def _save_state(self, folder: Path) -> None:
        super()._save_state(folder)
        self._statistics.save(folder / "sif")

    def _load_state(self, folder: Path) -> None:
        super()._load_state(folder)
        self._statistics = SifStatistics.load(folder / "sif")


@dataclass
class SequenceMatcher(DeepMatcher):
    design: ClassVar[str]
    profiles: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {**_PAPER, "word_size": 0, "summary_size": 300, "max_words": 1000, "word_difference": False}
    }

    word_size: int = 64
    """The width that a learned projection gives the word vectors. 0 leaves them as they are."""
    summary_size: int = 64
    max_words: int = 48
    """A longer cell loses its end."""
    word_difference: bool = True
    """Whether attention compares a word and its partner by their absolute difference too."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.word_size >= 0, "word_size cannot be negative.")
        self.require(
            self.summary_size > 0 and self.summary_size % 2 == 0, "summary_size must be even and above 0."
        )
        self.require(self.max_words >= 1, "max_words must be at least 1.")

    def _new_network(self) -> "nn.Module":
        from er_core.matching.neural.deepmatcher_networks import SequenceNetwork

        sizes = (self._embeddings.dimension, self.word_size, self.summary_size, self.hidden_size)
        return SequenceNetwork(self.design, len(self._columns), *sizes, self.dropout, self.word_difference)

    def _inputs(self, pairs: RecordPairs) -> Inputs:
        return word_sequences(pairs, self._embeddings, self.max_words)


@dataclass
class RnnMatcher(SequenceMatcher):
    """A cell is the last states of a bidirectional GRU."""

    name: ClassVar[str] = "deepmatcher-rnn"
    design: ClassVar[str] = "rnn"


@dataclass
class AttentionMatcher(SequenceMatcher):
    """A cell is the sum of its words' comparisons with the other cell's words."""

    name: ClassVar[str] = "deepmatcher-attention"
    design: ClassVar[str] = "attention"


@dataclass
class HybridMatcher(SequenceMatcher):
    """Compares GRU states word by word, and weighs the comparisons by a second attention."""

    name: ClassVar[str] = "deepmatcher-hybrid"
    design: ClassVar[str] = "hybrid"
