"""The first stage of `contrast`: a logistic regression on the pair features and on the words themselves.

It is cheap enough to score every rival of a pair. There is one model for each fold, and a pair is always
scored by the model that did not see its fold, so no score ever reflects the pair's own label.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from er_core.compiled import kernel, map_ranges
from er_core.matching.linear import linear_inputs
from er_core.matching.records import Records
from er_core.text.terms import record_terms, word_terms

FOLDS = 5
_WORD_SCALE = 0.4
"""Words are many and each is seen seldom, so they enter small, which holds their weights back."""


def folds_of(records: Records, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """By content, so that neither ids nor row order decide, and identical pairs share a fold."""
    return ((records.content_hash[left] + records.content_hash[right]) >> np.uint64(20)).astype(
        np.int64
    ) % FOLDS


@dataclass
class Screen:
    feature_weights: np.ndarray
    """Shape (folds, columns + 1, inputs)."""
    centre: np.ndarray
    """The inputs' means, which contributions are measured from."""
    intercept: np.ndarray
    word_hash: np.ndarray
    word_weights: np.ndarray
    """Shape (2 * words, folds): each word's weight when shared, then when on one side only."""

    @classmethod
    def fit(
        cls,
        records: Records,
        left: np.ndarray,
        right: np.ndarray,
        features: np.ndarray,
        labels: np.ndarray,
        learn_words: bool,
    ) -> Self:
        from sklearn.linear_model import LogisticRegression

        inputs = linear_inputs(features, records.slot_cosines(left, right))
        centre = inputs.mean(axis=0)
        bags, vocabulary = (
            word_bags(records, records.profile.words.word_hash),
            records.profile.words.word_hash,
        )
        used = np.bincount(bags[np.concatenate([left, right])].indices, minlength=len(vocabulary))
        kept = np.flatnonzero(used >= 2) if learn_words else np.arange(0)
        dense = (inputs - centre).reshape(len(labels), -1)
        design = sparse.hstack([dense, _contrast(bags[:, kept], left, right)], format="csr")
        folds = folds_of(records, left, right)

        def fit_fold(fold: int, _: int) -> np.ndarray:
            seen = training_rows(folds, fold, labels)
            model = LogisticRegression(solver="newton-cg").fit(design[seen], labels[seen])
            return np.append(model.coef_[0], model.intercept_).astype(np.float32)

        fitted = np.array(map_ranges(fit_fold, FOLDS, 1))
        weights = fitted[:, : centre.size].reshape(FOLDS, *centre.shape)
        return cls(weights, centre, fitted[:, -1], vocabulary[kept], fitted[:, centre.size : -1].T.copy())

    def contributions(
        self,
        records: Records,
        bags: sparse.csr_array,
        left: np.ndarray,
        right: np.ndarray,
        features: np.ndarray,
    ) -> np.ndarray:
        """Log odds for each pair from each column, the whole record, and the intercept."""
        folds = folds_of(records, left, right)
        inputs = linear_inputs(features, records.slot_cosines(left, right))
        parts = np.column_stack(
            [_weigh(inputs, self.centre, self.feature_weights, folds), self.intercept[folds]]
        )
        parts[:, -2] += (_contrast(bags, left, right) @ self.word_weights)[np.arange(len(left)), folds]
        return parts

    @property
    def parameter_count(self) -> int:
        return self.feature_weights.size + self.intercept.size + self.word_weights.size


def training_rows(folds: np.ndarray, fold: int, labels: np.ndarray) -> np.ndarray:
    """The pairs outside a fold; or all of them, if those hold just one class."""
    seen = folds != fold
    return seen if 0 < labels[seen].sum() < seen.sum() else np.ones(len(folds), bool)


def word_bags(records: Records, word_hash: np.ndarray) -> sparse.csr_array:
    """Which of these words each record holds."""
    words = records.profile.words
    bags = record_terms(words, word_terms(words).renumbered(word_hash), np.ones(words.columns), add_up=False)
    return sparse.csr_array(
        (bags.value, bags.index, bags.start), shape=(words.rows, len(word_hash))
    ).sorted_indices()


def _contrast(bags: sparse.csr_array, left: np.ndarray, right: np.ndarray) -> sparse.csr_array:
    a, b = bags[left], bags[right]
    return _WORD_SCALE * sparse.hstack([a.multiply(b), abs(a - b)], format="csr")


@kernel
def _weigh(inputs: np.ndarray, centre: np.ndarray, weights: np.ndarray, folds: np.ndarray) -> np.ndarray:
    parts = np.empty(inputs.shape[:2], np.float32)
    for pair in range(len(inputs)):
        for slot in range(inputs.shape[1]):
            total = np.float32(0)
            for at in range(inputs.shape[2]):
                total += (inputs[pair, slot, at] - centre[slot, at]) * weights[folds[pair], slot, at]
            parts[pair, slot] = total
    return parts
