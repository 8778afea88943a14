"""A matcher that trains a network on frozen word vectors.

Torch takes seconds to import, so the modules that need it are imported only to fit, score or load.
"""

import hashlib
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from er_core.errors import UserError, require_extra
from er_core.matching.aligned import AlignedMatcher, LabelledPairs, RecordPairs
from er_core.matching.neural.embeddings import (
    DEFAULT_CHECKPOINTS,
    EmbeddingKind,
    fingerprint,
    load_embeddings,
)
from er_core.matching.neural.inputs import Examples, Inputs, Schedule
from er_core.storage import read_arrays, write_arrays

if TYPE_CHECKING:
    from torch import nn


@dataclass
class NeuralMatcher(AlignedMatcher):
    embeddings: EmbeddingKind = "subword"
    checkpoint: str = ""
    """A hub name or a local path. Empty means the usual one for `embeddings`."""
    learning_rate: float = 1e-4
    batch_size: int = 64
    epochs: int = 500
    patience: int = 5
    dropout: float = 0.3
    average_weights: bool = True

    def __post_init__(self) -> None:
        self.require(self.embeddings in DEFAULT_CHECKPOINTS, "embeddings must be 'subword' or 'fasttext'.")
        self.require(0 < self.learning_rate <= 1, "learning_rate must be above 0 and at most 1.")
        self.require(0 <= self.dropout < 1, "dropout must be at least 0 and below 1.")
        for setting in ("batch_size", "epochs", "patience"):
            self.require(getattr(self, setting) >= 1, f"{setting} must be at least 1.")
        self.checkpoint = self.checkpoint or DEFAULT_CHECKPOINTS[self.embeddings]
        self._scratch: Path | None = None
        require_extra("torch", "neural")
        if self.embeddings == "fasttext":
            require_extra("gensim", "fasttext")

    @abstractmethod
    def _new_network(self) -> "nn.Module":
        """One that maps the arrays of `Inputs.take` to two logits a pair: non-match, match."""

    @abstractmethod
    def _inputs(self, pairs: RecordPairs) -> Inputs: ...

    def _prepare(self, train: LabelledPairs) -> None:
        """Learn what `_inputs` needs besides the embeddings."""

    def _schedule(self) -> Schedule:
        return Schedule(self.learning_rate, self.batch_size, self.epochs, self.patience, self.average_weights)

    def resume_from(self, folder: Path) -> Self:
        self._scratch = folder
        return self

    @property
    def parameter_count(self) -> int:
        return sum(weights.numel() for weights in self._network.parameters())

    def _learn(self, train: LabelledPairs, valid: LabelledPairs, seed: int) -> None:
        self._embeddings = load_embeddings(self.embeddings, self.checkpoint)
        from er_core.matching.neural.training import train_network
        from er_core.neural.resume import Checkpoint

        self._prepare(train)
        self._network = train_network(
            self._new_network,
            Examples(self._inputs(train), train.labels),
            Examples(self._inputs(valid), valid.labels),
            self._schedule(),
            seed,
            Checkpoint(self._scratch, self._run_digest(train, valid, seed)),
            self.name,
        ).double()

    def _run_digest(self, train: LabelledPairs, valid: LabelledPairs, seed: int) -> str:
        digest = hashlib.sha256(repr((self, seed, len(train))).encode())
        digest.update(fingerprint(self._embeddings).tobytes())
        for pairs in (train, valid):
            for table in (pairs.left, pairs.right, pd.DataFrame(pairs.labels)):
                digest.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
        return digest.hexdigest()

    def _probabilities(self, pairs: RecordPairs) -> np.ndarray:
        from er_core.matching.neural.training import match_probabilities

        return match_probabilities(self._network, self._inputs(pairs))

    def _save_state(self, folder: Path) -> None:
        super()._save_state(folder)
        weights = {name: tensor.float().cpu().numpy() for name, tensor in self._network.state_dict().items()}
        write_arrays(folder / "arrays", {"fingerprint": fingerprint(self._embeddings), **weights})

    def _load_state(self, folder: Path) -> None:
        import torch

        from er_core.neural.device import best_device

        super()._load_state(folder)
        self._embeddings = load_embeddings(self.embeddings, self.checkpoint)
        with torch.device("meta"):  # draws no random numbers
            network = self._new_network()
        arrays = read_arrays(folder / "arrays")
        if set(arrays) != {"fingerprint", *network.state_dict()}:
            raise UserError(f"{folder / 'arrays'} is missing or damaged.")
        then, now = arrays.pop("fingerprint"), fingerprint(self._embeddings)
        self.require(
            then.shape == now.shape and np.allclose(then, now, atol=1e-4),
            f"the checkpoint {self.checkpoint!r} has changed since the model in {folder} was trained.",
        )
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()}, assign=True)
        self._network = network.to(best_device(), torch.float64)
