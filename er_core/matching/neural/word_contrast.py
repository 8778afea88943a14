"""CorDEL's local interaction: the words that two cells share, and the words that only one of them has."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from er_core.matching.neural.embeddings import Embeddings
from er_core.text.words import split_words


def contrast_words(
    left_cells: Sequence[str], right_cells: Sequence[str]
) -> tuple[list[str], sparse.csr_array, sparse.csr_array]:
    """The words of all cells, then which are shared and which differ, with a 0/1 row for each two cells."""
    positions, cells = pd.factorize(np.array([*left_cells, *right_cells], dtype=object))
    words, has_word = _word_sets(pd.DataFrame({"cell": cells}))
    left, right = has_word[positions[: len(left_cells)]], has_word[positions[len(left_cells) :]]
    return words, left.multiply(right), left != right


def _word_sets(cells: pd.DataFrame) -> tuple[list[str], sparse.csr_array]:
    """Which words each cell has. `cli-226` is `cli226`, `cli` and `226`, to meet either other spelling."""
    splits = [split_words(cells, join_punctuation) for join_punctuation in (True, False)]
    spellings = [[split.spell(word) for word in range(len(split.word_hash))] for split in splits]
    # Sorted, so that a cell's vectors are added in one order whatever the other cells hold.
    words = pd.Index(sorted(set().union(*spellings)), dtype=object)
    rows = np.concatenate([np.repeat(np.arange(len(cells)), np.diff(split.cell_start)) for split in splits])
    columns = np.concatenate(
        [
            words.get_indexer(pd.Index(spelt))[split.word]
            for split, spelt in zip(splits, spellings, strict=True)
        ]
    )
    has_word = sparse.coo_array((np.ones(len(rows), bool), (rows, columns)), (len(cells), len(words)))
    return words.tolist(), has_word.tocsr()


def summed_vectors(left: pd.DataFrame, right: pd.DataFrame, embeddings: Embeddings) -> np.ndarray:
    """For records lined up by row and column: pairs by 2m groups (shared, differing, ...) by dimension."""
    words, shared, differing = contrast_words(
        left.to_numpy(object).ravel().tolist(), right.to_numpy(object).ravel().tolist()
    )
    vectors = embeddings.vectors(words)
    sums = np.stack([shared @ vectors, differing @ vectors], axis=1)
    return sums.reshape(len(left), 2 * left.shape[1], embeddings.dimension)
