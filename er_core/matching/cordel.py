"""CorDEL-Sum, from "CorDEL: A Contrastive Deep Learning Approach for Entity Linkage" (arXiv:2009.07203).

Torch takes seconds to import, so the modules that need it are imported only to fit, score or load.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from er_core.data.align import align_columns
from er_core.data.order import content_order
from er_core.errors import UserError, import_extra
from er_core.matching.base import Matcher
from er_core.matching.neural.embeddings import (
    DEFAULT_CHECKPOINTS,
    EmbeddingKind,
    fingerprint,
    load_embeddings,
)
from er_core.matching.threshold import best_threshold
from er_core.storage import read_arrays, read_json, write_arrays, write_json

CHUNK_CELLS = 8192


@dataclass
class CordelMatcher(Matcher):
    """Classifies a pair from the summed vectors of each column's shared words and differing words."""

    name: ClassVar[str] = "cordel"
    profiles: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {"embeddings": "fasttext", "dropout": 0.0, "average_weights": False}
    }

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

    def fit(
        self, left: pd.DataFrame, right: pd.DataFrame, train: pd.DataFrame, valid: pd.DataFrame, seed: int = 0
    ) -> Self:
        import_extra("torch", "neural")
        from er_core.matching.neural.cordel_network import CordelNetwork
        from er_core.matching.neural.training import Examples, Schedule, train_network

        self._columns = align_columns(left, right)
        self.require(bool(self._columns), "the tables have no column in common.")
        self.require(train["label"].nunique() == 2, "training needs both matches and non-matches.")
        self._embeddings = load_embeddings(self.embeddings, self.checkpoint)
        network = train_network(
            lambda: CordelNetwork(2 * len(self._columns), self._embeddings.dimension, self.dropout),
            Examples(*self._inputs_and_labels(left, right, train)),
            Examples(*self._inputs_and_labels(left, right, valid)),
            Schedule(self.learning_rate, self.batch_size, self.epochs, self.patience, self.average_weights),
            seed,
        )
        self._network = network.double()
        self._threshold, _ = best_threshold(valid["label"].to_numpy(np.int64), self.score(left, right, valid))
        return self

    def score(self, left: pd.DataFrame, right: pd.DataFrame, pairs: pd.DataFrame) -> np.ndarray:
        from er_core.matching.neural.training import match_probabilities

        # The last digits of a matrix product vary with the batch, so compute in double and round to single.
        scores = np.empty(len(pairs), np.float32)
        for chunk, sums in self._summed_chunks(left, right, pairs):
            scores[chunk] = match_probabilities(self._network, sums)
        return scores.astype(np.float64)

    @property
    def threshold(self) -> float:
        return self._threshold

    @property
    def parameter_count(self) -> int:
        return sum(weights.numel() for weights in self._network.parameters())

    def _records(
        self, left: pd.DataFrame, right: pd.DataFrame, pairs: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The two records of each pair, lined up by row and column."""
        left_names, right_names = map(list, zip(*self._columns, strict=True))
        for table, names in ((left, left_names), (right, right_names)):
            for name in names:
                self.require(name in table.columns, f"a table lacks the column {name!r}, used in training.")
        return left.loc[pairs["left_id"], left_names], right.loc[pairs["right_id"], right_names]

    def _summed_chunks(
        self, left: pd.DataFrame, right: pd.DataFrame, pairs: pd.DataFrame
    ) -> Iterator[tuple[slice, np.ndarray]]:
        from er_core.matching.neural.word_contrast import summed_vectors  # imports numba

        size = math.ceil(CHUNK_CELLS / len(self._columns))
        for start in range(0, len(pairs), size):
            chunk = slice(start, start + size)
            yield chunk, summed_vectors(*self._records(left, right, pairs.iloc[chunk]), self._embeddings)

    def _inputs_and_labels(
        self, left: pd.DataFrame, right: pd.DataFrame, pairs: pd.DataFrame
    ) -> tuple[np.ndarray, np.ndarray]:
        """In an order set by the cells, so that neither ids nor row order decide the batches."""
        parts = (*self._records(left, right, pairs), pairs[["label"]].astype(np.int64))
        content = pd.concat([part.reset_index(drop=True) for part in parts], axis=1, ignore_index=True)
        pairs = pairs.iloc[content_order(content)]
        inputs = np.empty((len(pairs), 2 * len(self._columns), self._embeddings.dimension), np.float32)
        for chunk, sums in self._summed_chunks(left, right, pairs):
            inputs[chunk] = sums
        return inputs, pairs["label"].to_numpy(np.int64)

    def _save_state(self, folder: Path) -> None:
        write_json(folder / "cordel.json", {"columns": self._columns, "threshold": self._threshold})
        weights = {name: tensor.float().cpu().numpy() for name, tensor in self._network.state_dict().items()}
        write_arrays(folder / "arrays", {"fingerprint": fingerprint(self._embeddings), **weights})

    def _load_state(self, folder: Path) -> None:
        torch = import_extra("torch", "neural")
        from er_core.matching.neural.cordel_network import CordelNetwork
        from er_core.matching.neural.training import best_device

        saved = read_json(folder / "cordel.json")
        self._columns = [(left, right) for left, right in saved["columns"]]
        self._threshold = saved["threshold"]
        self._embeddings = load_embeddings(self.embeddings, self.checkpoint)
        with torch.device("meta"):  # draws no random numbers
            network = CordelNetwork(2 * len(self._columns), self._embeddings.dimension)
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
