"""Frozen word vectors, for any word at all."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from scipy import sparse

from er_core.errors import UserError, import_extra
from er_core.matching.neural.checkpoints import checkpoint_file

EmbeddingKind = Literal["subword", "fasttext"]
DEFAULT_CHECKPOINTS = {
    "subword": "sentence-transformers/all-MiniLM-L6-v2",
    "fasttext": "facebook/fasttext-en-vectors",
}

# Adam moves a weight by about the learning rate at each step, so longer inputs are learned in fewer steps.
PIECE_LENGTH = 8.0
SHAPE_VALUE = 4.0
LENGTH_BANDS = (2, 4, 6)
SHAPE_WIDTH = 3 * (len(LENGTH_BANDS) + 1) + 1
FASTTEXT_MAGIC = 793712314


class Embeddings(Protocol):
    dimension: int

    def vectors(self, words: Sequence[str]) -> np.ndarray:
        """One float32 row for each word, whichever words come with it."""


class SubwordEmbeddings:
    """A weighted mean of a transformer's input vectors for the word's pieces, then the word's shape."""

    def __init__(self, checkpoint: str) -> None:
        tokenizers = import_extra("tokenizers", "neural")
        safetensors = import_extra("safetensors", "neural")
        tokenizer_file = checkpoint_file(checkpoint, "tokenizer.json")
        weights_file = checkpoint_file(checkpoint, "model.safetensors")
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer_file))
            self._tokenizer.no_padding()
            with safetensors.safe_open(weights_file, "np") as weights:
                names = weights.keys()
                (name,) = (name for name in names if name.endswith("word_embeddings.weight"))
                table = weights.get_tensor(name).astype(np.float32)
        except Exception as error:  # tokenizers raises no narrower type
            raise UserError(
                f"The checkpoint {checkpoint!r} is damaged, or is not a BERT-like model "
                "with one float32 or float16 `word_embeddings.weight`."
            ) from error
        self._table = table * (PIECE_LENGTH / np.sqrt(np.square(table).sum(axis=1).mean()))
        self.dimension = table.shape[1] + SHAPE_WIDTH

    def vectors(self, words: Sequence[str]) -> np.ndarray:
        encodings = self._tokenizer.encode_batch(words, add_special_tokens=False)
        counts = np.array([len(encoding) for encoding in encodings], np.int64)
        pieces = np.array([piece for encoding in encodings for piece in encoding.ids], np.int64)
        starts = np.append(0, counts.cumsum())
        owners = np.repeat(np.arange(len(words)), counts)
        # Later pieces count for less, so that codes made of the same pieces in another order differ.
        weights = (np.arange(len(pieces)) - starts[owners] + 1) ** -0.5
        weights /= np.bincount(owners, weights)[owners]
        mixture = sparse.csr_array((weights, pieces, starts), (len(words), len(self._table)), np.float32)
        return np.hstack([mixture @ self._table, _shapes(words)])


def _shapes(words: Sequence[str]) -> np.ndarray:
    """Flags that a sum turns into counts: of words by kind and length, and of all words."""
    kinds = np.array([_kind(word) for word in words], np.int64)
    bands = np.searchsorted(LENGTH_BANDS, [len(word) for word in words])
    shapes = np.zeros((len(words), SHAPE_WIDTH), np.float32)
    shapes[np.arange(len(words)), kinds * (len(LENGTH_BANDS) + 1) + bands] = SHAPE_VALUE
    shapes[:, -1] = SHAPE_VALUE
    return shapes


def _kind(word: str) -> int:
    """0 for a plain word, 1 for a number, 2 for a code of letters and digits."""
    return 1 + any(map(str.isalpha, word)) if any(map(str.isdigit, word)) else 0


class FastTextEmbeddings:
    """The vectors of a fastText model, unchanged: a `.bin` file, or `model.bin` in a folder or on the hub."""

    def __init__(self, checkpoint: str) -> None:
        fasttext = import_extra("gensim.models.fasttext", "fasttext")
        if not (path := Path(checkpoint).expanduser()).is_file():
            path = checkpoint_file(checkpoint, "model.bin")
        unusable = UserError(
            f"The checkpoint {checkpoint!r} is not a whole, unsupervised fastText .bin model."
        )
        if not _looks_like_fasttext(path):
            raise unusable
        try:
            self._model = fasttext.load_facebook_vectors(str(path))
        except (AssertionError, NotImplementedError, ValueError, struct.error) as error:
            raise unusable from error
        self.dimension = self._model.vector_size

    def vectors(self, words: Sequence[str]) -> np.ndarray:
        return np.array([self._model[word] for word in words], np.float32).reshape(-1, self.dimension)


def _looks_like_fasttext(path: Path) -> bool:
    """Check the header and size, since gensim never returns from a file that ends inside its vocabulary."""
    with path.open("rb") as file:
        magic, dimension, buckets = struct.unpack("<i4xi28xi", file.read(44).ljust(44))
    return magic == FASTTEXT_MAGIC and path.stat().st_size > 4 * dimension * buckets


def load_embeddings(kind: EmbeddingKind, checkpoint: str) -> Embeddings:
    return SubwordEmbeddings(checkpoint) if kind == "subword" else FastTextEmbeddings(checkpoint)


def fingerprint(embeddings: Embeddings) -> np.ndarray:
    """A few words' vectors, by which a saved model knows whether its checkpoint has changed."""
    return embeddings.vectors(["the", "entity", "lx350h", "2007"])
