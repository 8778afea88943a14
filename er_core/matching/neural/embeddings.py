"""Frozen word vectors, for any word at all."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from er_core.errors import UserError, import_extra
from er_core.matching.neural.checkpoints import checkpoint_file

EmbeddingKind = Literal["subword", "fasttext"]


class Embeddings(Protocol):
    dimension: int

    def vectors(self, words: Sequence[str]) -> np.ndarray:
        """One float32 row for each word, whichever words come with it."""


class SubwordEmbeddings:
    def __init__(self, checkpoint: str) -> None:
        tokenizers = import_extra("tokenizers", "neural")
        safetensors = import_extra("safetensors", "neural")
        tokenizer = tokenizers.Tokenizer.from_file(str(checkpoint_file(checkpoint, "tokenizer.json")))
        tokenizer.padding = None
        self._tokenizer = tokenizer.compile()
        with safetensors.safe_open(checkpoint_file(checkpoint, "model.safetensors"), "np") as weights:
            self._table = weights.get_tensor("embeddings.word_embeddings.weight")
        self.dimension = self._table.shape[1]

    def vectors(self, words: Sequence[str]) -> np.ndarray:
        vectors = np.zeros((len(words), self.dimension), np.float32)
        for row, pieces in enumerate(self._tokenizer.encode_batch(words, add_special_tokens=False)):
            if pieces.ids:
                vectors[row] = self._table[pieces.ids].mean(axis=0)
        return vectors


class FastTextEmbeddings:
    def __init__(self, checkpoint: str) -> None:
        fasttext = import_extra("gensim.models.fasttext", "fasttext")
        path = Path(checkpoint) if Path(checkpoint).is_file() else checkpoint_file(checkpoint, "model.bin")
        try:
            self._model = fasttext.load_facebook_vectors(str(path))
        except Exception as error:
            raise UserError(f"The checkpoint {checkpoint!r} is not a fastText .bin model.") from error
        self.dimension = self._model.vector_size

    def vectors(self, words: Sequence[str]) -> np.ndarray:
        return np.array([self._model[word] for word in words], np.float32).reshape(-1, self.dimension)


def load_embeddings(kind: EmbeddingKind, checkpoint: str) -> Embeddings:
    return SubwordEmbeddings(checkpoint) if kind == "subword" else FastTextEmbeddings(checkpoint)
