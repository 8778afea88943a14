"""CorDEL-Sum (Wang, Sisman, Wei, Dong and Ji, 2020; arXiv:2009.07203)."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from er_core.data.align import align_columns
from er_core.errors import import_extra
from er_core.matching.base import Matcher
from er_core.matching.neural.embeddings import EmbeddingKind, load_embeddings
from er_core.matching.neural.word_contrast import summed_vectors
from er_core.matching.threshold import best_threshold
from er_core.storage import read_arrays, read_json, write_arrays, write_json

CHUNK_PAIRS = 2048


@dataclass
class CordelMatcher(Matcher):
    name: ClassVar[str] = "cordel"
    profiles: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {"embeddings": "fasttext", "checkpoint": "facebook/fasttext-en-vectors"}
    }

    embeddings: EmbeddingKind = "subword"
    checkpoint: str = "sentence-transformers/all-MiniLM-L6-v2"
    learning_rate: float = 1e-4
    batch_size: int = 64
    epochs: int = 30

    def __post_init__(self) -> None:
        self.require(self.learning_rate > 0, "learning_rate must be above 0.")
        self.require(self.batch_size >= 1, "batch_size must be at least 1.")
        self.require(self.epochs >= 1, "epochs must be at least 1.")

    def fit(
        self, left: pd.DataFrame, right: pd.DataFrame, train: pd.DataFrame, valid: pd.DataFrame, seed: int = 0
    ) -> Self:
        import_extra("torch", "neural")
        from er_core.matching.neural.cordel_network import CordelNetwork
        from er_core.matching.neural.training import Examples, train_network

        self._columns = align_columns(left, right)
        self._embeddings = load_embeddings(self.embeddings, self.checkpoint)
        train, valid = (pairs.sort_values(["left_id", "right_id", "label"]) for pairs in (train, valid))
        self._network = train_network(
            lambda: CordelNetwork(2 * len(self._columns), self._embeddings.dimension),
            Examples(self._sums(left, right, train), train["label"].to_numpy(np.int64)),
            Examples(self._sums(left, right, valid), valid["label"].to_numpy(np.int64)),
            learning_rate=self.learning_rate,
            batch_size=self.batch_size,
            epochs=self.epochs,
            seed=seed,
        ).double()
        self._threshold, _ = best_threshold(valid["label"].to_numpy(np.int64), self.score(left, right, valid))
        return self

    def score(self, left: pd.DataFrame, right: pd.DataFrame, pairs: pd.DataFrame) -> np.ndarray:
        from er_core.matching.neural.training import match_probabilities

        scores = np.empty(len(pairs), np.float32)
        for start in range(0, len(pairs), CHUNK_PAIRS):
            chunk = slice(start, start + CHUNK_PAIRS)
            scores[chunk] = match_probabilities(self._network, self._sums(left, right, pairs.iloc[chunk]))
        return scores.astype(np.float64)

    @property
    def threshold(self) -> float:
        return self._threshold

    @property
    def parameter_count(self) -> int:
        return sum(weights.numel() for weights in self._network.parameters())

    def _sums(self, left: pd.DataFrame, right: pd.DataFrame, pairs: pd.DataFrame) -> np.ndarray:
        return summed_vectors(
            left.loc[pairs["left_id"], [name for name, _ in self._columns]],
            right.loc[pairs["right_id"], [name for _, name in self._columns]],
            self._embeddings,
        )

    def _save_state(self, folder: Path) -> None:
        write_json(folder / "cordel.json", {"columns": self._columns, "threshold": self._threshold})
        weights = self._network.state_dict()
        write_arrays(folder / "weights", {name: weights[name].float().cpu().numpy() for name in weights})

    def _load_state(self, folder: Path) -> None:
        torch = import_extra("torch", "neural")
        from er_core.matching.neural.cordel_network import CordelNetwork
        from er_core.matching.neural.training import best_device

        saved = read_json(folder / "cordel.json")
        self._columns = [(left, right) for left, right in saved["columns"]]
        self._threshold = saved["threshold"]
        self._embeddings = load_embeddings(self.embeddings, self.checkpoint)
        with torch.device("meta"):
            network = CordelNetwork(2 * len(self._columns), self._embeddings.dimension)
        weights = {name: torch.tensor(array) for name, array in read_arrays(folder / "weights").items()}
        network.load_state_dict(weights, assign=True)
        self._network = network.to(best_device(), torch.float64)
