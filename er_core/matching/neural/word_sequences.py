"""DeepMatcher's inputs: each cell's words in order, or their weighted sum."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from scipy import sparse

from er_core.errors import UserError
from er_core.matching.aligned import RecordPairs
from er_core.matching.neural.embeddings import Embeddings
from er_core.matching.neural.inputs import Inputs
from er_core.storage import read_arrays, write_arrays

if TYPE_CHECKING:
    from er_core.text.words import Words

SIF_SMOOTHING = 1e-3


def _embedded(left: pd.DataFrame, right: pd.DataFrame, embeddings: Embeddings) -> tuple["Words", np.ndarray]:
    """The words of the left records and then the right, and a vector for each distinct one."""
    from er_core.text.words import split_words  # imports numba and pyarrow

    words = split_words(pd.concat([left, right.set_axis(left.columns, axis=1)]))
    return words, embeddings.vectors([words.spell(word) for word in range(len(words.word_hash))])


def word_sequences(pairs: RecordPairs, embeddings: Embeddings, max_words: int) -> Inputs:
    """A batch is the vectors of its distinct words, then for each column the cells' positions in those.

    A column's array has the left cells' rows, then the right cells'. Position 0 is a zero vector, which
    ends every cell and pads it.
    """
    words, vectors = _embedded(pairs.left, pairs.right, embeddings)
    vectors = np.vstack([np.zeros((1, embeddings.dimension), np.float32), vectors])
    tokens = np.append(0, words.word + 1)
    starts = words.cell_start[:-1].reshape(-1, words.columns) + 1
    sizes = np.diff(words.cell_start).reshape(-1, words.columns).clip(max=max_words)

    def take(rows: np.ndarray) -> list[np.ndarray]:
        both = np.append(rows, rows + len(pairs))
        columns = []
        for start, size in zip(starts[both].T, sizes[both].T, strict=True):
            places = np.arange(size.max() + 1)
            columns.append(tokens[np.where(places < size[:, None], start[:, None] + places, 0)])
        distinct = np.unique(np.hstack(columns))
        return [vectors[distinct], *(np.searchsorted(distinct, column) for column in columns)]

    return Inputs(len(pairs), take, np.maximum(sizes[: len(pairs)], sizes[len(pairs) :]).sum(axis=1))


@dataclass
class SifStatistics:
    """Smooth inverse frequency: a cell is its words' vectors, each times a / (a + its share of the column).

    The sum is divided by the root of the cell's length, and loses the direction that most cells share.
    """

    word_hash: np.ndarray
    shares: np.ndarray
    """By column and word of the training pairs."""
    directions: np.ndarray
    """Each column's first principal component."""

    @classmethod
    def of(cls, train: RecordPairs, embeddings: Embeddings) -> Self:
        words, vectors = _embedded(train.left, train.right, embeddings)
        counts = np.zeros((words.columns, len(words.word_hash)))
        np.add.at(counts, (words.token_cells() % words.columns, words.word), 1)
        shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
        statistics = cls(words.word_hash, shares, np.zeros((words.columns, embeddings.dimension), np.float32))
        weights = statistics._weights(words)
        for column in range(words.columns):
            sums = weights[column :: words.columns] @ vectors
            # Rounded to single precision, as the last digits follow the number of threads.
            statistics.directions[column] = np.linalg.eigh(sums.T @ sums)[1][:, -1]
        return statistics

    def summed(
        self, left: pd.DataFrame, right: pd.DataFrame, embeddings: Embeddings, length: float | None = None
    ) -> np.ndarray:
        """Pairs by 2m cells (the left record's, then the right's) by dimension, at a `length` if given."""
        words, vectors = _embedded(left, right, embeddings)
        sums = (self._weights(words) @ vectors).reshape(-1, *self.directions.shape)
        sums -= (sums * self.directions).sum(axis=2, keepdims=True) * self.directions
        if length:
            sums *= length / np.linalg.norm(sums, axis=2, keepdims=True).clip(1e-9)
        return np.hstack(np.split(sums, 2))

    def _weights(self, words: "Words") -> sparse.csr_array:
        """By cell and word."""
        cells, sizes = words.token_cells(), np.diff(words.cell_start)
        place = pd.Index(self.word_hash).get_indexer(pd.Index(words.word_hash))[words.word]
        shares, seen = np.zeros(len(place)), place >= 0
        shares[seen] = self.shares[cells[seen] % words.columns, place[seen]]
        weights = SIF_SMOOTHING / (SIF_SMOOTHING + shares) / np.sqrt(sizes[cells])
        return sparse.csr_array((weights, words.word, words.cell_start), (len(sizes), len(words.word_hash)))

    def save(self, folder: Path) -> None:
        write_arrays(folder, vars(self))

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls(**read_arrays(folder))
        except TypeError as error:
            raise UserError(f"{folder} is missing or damaged.") from error
