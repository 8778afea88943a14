"""What the neural blockers share: their common settings, and the way from tables to candidates."""

import hashlib
import json
import math
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np
import pandas as pd
import torch

from er_core.blocking.base import Blocker
from er_core.blocking.neural.encoder import TEXTS_AT_ONCE, Encoder
from er_core.blocking.neural.examples import Examples
from er_core.blocking.neural.precision import Precision, compute_type
from er_core.blocking.neural.serialisation import serialise
from er_core.blocking.neural.training import Objective, Training
from er_core.data.order import in_content_order
from er_core.neural.resume import Checkpoint
from er_core.storage import read_arrays, read_json, write_arrays, write_json

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
PAPER_TRAINING = {"token_budget": None, "trained_layers": None, "dropout": True, "batch_size": 64}
"""What every `paper` profile holds: all of the network learns, for as long as the epochs take."""

_LENGTH_SAMPLE = 1000


class Store(Protocol):
    """Encoded records, ready to be searched."""

    def save(self, folder: Path) -> None: ...

    def encoded(self, row: int) -> Any: ...


StoreT = TypeVar("StoreT", bound=Store)


@dataclass
class NeuralIndex(Generic[StoreT]):
    ids: pd.Index
    text_hash: np.ndarray
    store: StoreT

    def save(self, folder: Path) -> None:
        write_json(folder / "index.json", {"ids": self.ids.tolist()})
        write_arrays(folder, {"text_hash": self.text_hash})
        self.store.save(folder / "store")


@dataclass
class NeuralBlocker(Blocker[NeuralIndex[StoreT]]):
    encoder_class: ClassVar[type[Encoder[Any]]]

    checkpoint: str = MINILM
    """A name on the Hugging Face hub, or a folder."""
    supervised: bool = False
    """Whether known matches are positives too, beside augmented copies."""
    steps: int | None = None
    """None scales with the data: `epochs`, within `token_budget`. 0 leaves the checkpoint untrained."""
    epochs: float = 3.0
    token_budget: int | None = 72_000
    """The most tokens that training's anchors may hold in all, which bounds its time on any table."""
    batch_size: int = 32
    learning_rate: float = 1e-4
    trained_layers: int | None = 1
    """How many of the top layers learn. None trains everything, the embeddings included."""
    dropout: bool = False
    max_tokens: int = 128
    precision: Precision = "mixed"

    def __post_init__(self) -> None:
        self.require(bool(self.checkpoint.strip()), "checkpoint cannot be empty.")
        self.require(self.steps is None or self.steps >= 0, "steps cannot be negative.")
        self.require(self.batch_size >= 2, "batch_size must be at least 2.")
        self.require(self.max_tokens >= 8, "max_tokens must be at least 8.")
        self.require_positive("epochs", "token_budget", "learning_rate", "trained_layers")
        self._scratch: Path | None = None

    def require_positive(self, *settings: str) -> None:
        for name in settings:
            value = getattr(self, name)
            self.require(value is None or 0 < value < math.inf, f"{name} must be above 0.")

    def require_share(self, *settings: str) -> None:
        for name in settings:
            self.require(0 <= getattr(self, name) < 1, f"{name} must be at least 0 and below 1.")

    @abstractmethod
    def build_model(self, checkpoint: str) -> Any:
        """The untrained sentence-transformers model."""

    @abstractmethod
    def objective(self, encoder: Encoder[Any]) -> Objective: ...

    @abstractmethod
    def build_store(self, encoded: list[Any]) -> StoreT: ...

    @abstractmethod
    def load_store(self, folder: Path) -> StoreT: ...

    @abstractmethod
    def search(self, store: StoreT, encoded: list[Any], k: int) -> tuple[np.ndarray, np.ndarray]:
        """For each query k rows and their scores, best first; row -1 where there is none."""

    @property
    def uses_labels(self) -> bool:
        return self.supervised

    def resume_from(self, folder: Path) -> Self:
        self._scratch = folder
        return self

    def fit(
        self,
        queries: pd.DataFrame,
        corpus: pd.DataFrame | None = None,
        matches: pd.DataFrame | None = None,
        seed: int = 0,
    ) -> Self:
        examples = Examples.gather(queries, corpus, matches if self.supervised else None, self.max_tokens)
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            encoder = self.encoder_class.pretrained(self.checkpoint, self.build_model, self.max_tokens)
            if self.trained_layers:
                encoder.train_only_top(self.trained_layers)
            if steps := self._step_count(examples, encoder):
                Training(
                    name=self.name,
                    objective=self.objective(encoder),
                    examples=examples,
                    steps=steps,
                    batch_size=self.batch_size,
                    learning_rate=self.learning_rate,
                    dropout=self.dropout,
                    dtype=compute_type(self.precision),
                    seed=seed,
                ).run(Checkpoint(self._scratch, self._run_digest(examples, seed)))
        self._use(encoder, steps)
        return self

    def encode(self, table: pd.DataFrame) -> list[Any]:
        """Each record as the index would hold it."""
        return self._fast_encoder.encode(serialise(table, self.max_tokens))

    def build_index(self, corpus: pd.DataFrame) -> NeuralIndex[StoreT]:
        corpus = in_content_order(corpus)
        texts = serialise(corpus, self.max_tokens)
        return NeuralIndex(corpus.index, _hashes(texts), self.build_store(self._fast_encoder.encode(texts)))

    def load_index(self, folder: Path) -> NeuralIndex[StoreT]:
        ids = pd.Index(read_json(folder / "index.json")["ids"], dtype="str")
        return NeuralIndex(ids, read_arrays(folder)["text_hash"], self.load_store(folder / "store"))

    def retrieve(
        self, index: NeuralIndex[StoreT], queries: pd.DataFrame, k: int, exclude_self: bool = False
    ) -> pd.DataFrame:
        # Rounding depends on a text's batch, so the texts are sorted: row order then changes nothing.
        text_of_query, texts = pd.factorize(np.array(serialise(queries, self.max_tokens), object), sort=True)
        rows, scores = self._search_texts(index, texts.tolist(), min(k + exclude_self, len(index.ids)))
        rows, scores = rows[text_of_query], scores[text_of_query]
        wanted = rows >= 0
        if exclude_self:
            wanted &= rows != index.ids.get_indexer(queries.index)[:, None]
        rank = wanted.cumsum(axis=1)
        wanted &= rank <= k
        return pd.DataFrame(
            {
                "left_id": queries.index.array.take(np.nonzero(wanted)[0]),
                "right_id": index.ids.array.take(rows[wanted]),
                "rank": rank[wanted],
                "score": scores[wanted],
            }
        )

    def _search_texts(
        self, index: NeuralIndex[StoreT], texts: list[str], k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """A text that the index holds is not encoded again, which halves the work on one table."""
        rows, scores = np.empty((len(texts), k), np.int64), np.empty((len(texts), k), np.float32)
        indexed = dict(zip(index.text_hash.tolist(), range(len(index.ids)), strict=True))
        for first in range(0, len(texts) if k else 0, TEXTS_AT_ONCE):
            block = slice(first, first + TEXTS_AT_ONCE)
            known = [indexed.get(text_hash) for text_hash in _hashes(texts[block]).tolist()]
            unknown = [text for text, row in zip(texts[block], known, strict=True) if row is None]
            fresh = iter(self._fast_encoder.encode(unknown))
            encoded = [next(fresh) if row is None else index.store.encoded(row) for row in known]
            rows[block], scores[block] = self.search(index.store, encoded, k)
        return rows, scores

    def _step_count(self, examples: Examples, encoder: Encoder[Any]) -> int:
        if len(examples) < 2:  # nothing to tell apart
            return 0
        if self.steps is not None:
            return self.steps
        anchors = self.epochs * len(examples)
        if self.token_budget:
            sample = examples.texts[:: math.ceil(len(examples) / _LENGTH_SAMPLE)].tolist()
            anchors = min(anchors, self.token_budget * len(sample) / sum(map(len, encoder.tokenise(sample))))
        return math.ceil(anchors / min(self.batch_size, len(examples)))

    def _run_digest(self, examples: Examples, seed: int) -> str:
        run = hashlib.sha256(json.dumps([self.name, self.settings(), seed]).encode())
        run.update(_hashes(examples.texts.tolist()).tobytes() + examples.entities.tobytes())
        run.update(examples.tables.tobytes())
        return run.hexdigest()

    def _use(self, encoder: Encoder[Any], steps: int) -> None:
        self.encoder, self.trained_steps = encoder, steps
        self._fast_encoder = encoder.in_precision(compute_type(self.precision))

    def _save_state(self, folder: Path) -> None:
        write_json(folder / "training.json", {"steps": self.trained_steps})
        self.encoder.save(folder / "encoder")

    def _load_state(self, folder: Path) -> None:
        steps = read_json(folder / "training.json")["steps"]
        self._use(self.encoder_class.load(folder / "encoder", self.max_tokens), steps)


def _hashes(texts: list[str]) -> np.ndarray:
    return pd.util.hash_array(np.array(texts, object), categorize=False)
