"""CorDEL's local interaction: the words that two cells share, and the words that only one of them has."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from er_core.matching.neural.embeddings import Embeddings
from er_core.matching.neural.words import split_words


def contrast_words(
    left_cells: Sequence[str], right_cells: Sequence[str]
) -> tuple[list[str], sparse.csr_array, sparse.csr_array]:
    """The words of all cells, then which are shared and which differ, with a 0/1 row for each two cells."""
    positions, cells = pd.factorize(np.array([*left_cells, *right_cells], dtype=object))
    word_sets = [sorted(set(split_words(cell))) for cell in cells]
    # Sorted, so that vectors are added in one order whatever the hash seed and the other cells.
    words = sorted({word for word_set in word_sets for word in word_set})
    numbers = {word: number for number, word in enumerate(words)}
    columns = np.array([numbers[word] for word_set in word_sets for word in word_set], np.int64)
    starts = np.cumsum([0, *map(len, word_sets)])
    has_word = sparse.csr_array((np.ones(len(columns), bool), columns, starts), (len(cells), len(words)))
    left, right = has_word[positions[: len(left_cells)]], has_word[positions[len(left_cells) :]]
    return words, left.multiply(right), left != right


def summed_vectors(left: pd.DataFrame, right: pd.DataFrame, embeddings: Embeddings) -> np.ndarray:
    """For records lined up by row and column: pairs by 2m groups (shared, differing, ...) by dimension."""
    words, shared, differing = contrast_words(
        left.to_numpy(object).ravel().tolist(), right.to_numpy(object).ravel().tolist()
    )
    vectors = embeddings.vectors(words)
    sums = np.stack([shared @ vectors, differing @ vectors], axis=1)
    return sums.reshape(len(left), 2 * left.shape[1], embeddings.dimension)
