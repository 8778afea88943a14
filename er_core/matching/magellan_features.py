"""Magellan's automatic features: a column's type decides which similarity measures compare its cells."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from rapidfuzz import process
from rapidfuzz.distance import Jaro, JaroWinkler, Levenshtein

from er_core.compiled import kernel
from er_core.matching.aligned import RecordPairs

MAX_CHARACTERS = 1000
"""Alignment takes time by the product of two cells' lengths, so the rest of a longer cell is not read."""

Measure = Callable[[str, str], float]


def _trigrams(text: str) -> set[str]:
    padded = f"##{text}$$"
    return {padded[at : at + 3] for at in range(len(padded) - 2)}


def _words(text: str) -> set[str]:
    return set(text.split())


def _jaccard(tokens: Callable[[str], set[str]], left: str, right: str) -> float:
    first, second = tokens(left), tokens(right)
    return len(first & second) / len(first | second)


trigram_jaccard, word_jaccard = partial(_jaccard, _trigrams), partial(_jaccard, _words)


def word_cosine(left: str, right: str) -> float:
    first, second = _words(left), _words(right)
    return len(first & second) / math.sqrt(len(first) * len(second))


def monge_elkan(left: str, right: str) -> float:
    """The mean, over the left words, of the best Jaro-Winkler similarity to a right word."""
    return float(process.cdist(left.split(), right.split(), scorer=JaroWinkler.similarity).max(axis=1).mean())


def needleman_wunsch(left: str, right: str) -> float:
    """The best global alignment, at 1 for a match, 0 for a mismatch and -1 for a gap.

    A mismatch and a gap fall short of half the characters they use up by 1 and 1.5: an edit distance.
    """
    return (len(left) + len(right) - Levenshtein.distance(left, right, weights=(3, 3, 2))) / 2


def smith_waterman(left: str, right: str) -> float:
    """The best local alignment, scored as in `needleman_wunsch`. RapidFuzz has none."""
    return _best_local(*(np.frombuffer(text.encode("utf-32-le"), np.uint32) for text in (left, right)))


@kernel
def _best_local(left: np.ndarray, right: np.ndarray) -> int:
    row, best = np.zeros(len(right) + 1, np.int64), 0
    for character in left:
        diagonal = 0
        for at in range(len(right)):
            score = max(0, diagonal + (character == right[at]), row[at] - 1, row[at + 1] - 1)
            diagonal, row[at + 1], best = row[at + 1], score, max(best, score)
    return best


def same_text(left: str, right: str) -> float:
    return left == right


def same_number(left: str, right: str) -> float:
    return _number(left) == _number(right)


def absolute_norm(left: str, right: str) -> float:
    first, second = _number(left), _number(right)
    return 1.0 if first == second else 1 - abs(first - second) / max(abs(first), abs(second))


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


_EDITS: tuple[Measure, ...] = (Levenshtein.distance, Levenshtein.normalized_similarity)
MEASURES: dict[str, tuple[Measure, ...]] = {
    "boolean": (same_text,),
    "number": (same_number, absolute_norm, *_EDITS),
    "word": (*_EDITS, Jaro.similarity, JaroWinkler.similarity, same_text, trigram_jaccard),
    "short": (
        trigram_jaccard,
        word_cosine,
        word_jaccard,
        monge_elkan,
        *_EDITS,
        needleman_wunsch,
        smith_waterman,
    ),
    "medium": (trigram_jaccard, word_cosine, monge_elkan, *_EDITS),
    "long": (trigram_jaccard, word_cosine),
}


def column_types(pairs: RecordPairs) -> list[str]:
    """Text is typed by the mean number of words in its filled cells, on the side where that is higher."""
    types = []
    for column in range(pairs.left.shape[1]):
        sides = [list(filter(None, _folded(table, column))) for table in (pairs.left, pairs.right)]
        values = {*sides[0], *sides[1]}
        words = max(sum(len(cell.split()) for cell in side) / max(len(side), 1) for side in sides)
        if values and values <= {"true", "false"}:
            types.append("boolean")
        elif values and all(math.isfinite(_number(value)) for value in values):
            types.append("number")
        else:
            types.append(
                "word" if words <= 1 else "short" if words <= 5 else "medium" if words <= 10 else "long"
            )
    return types


def pair_features(pairs: RecordPairs, types: Sequence[str]) -> np.ndarray:
    """A row for each pair. A feature is NaN where either cell is empty."""
    blocks = []
    for column, kind in enumerate(types):
        cells = list(zip(_folded(pairs.left, column), _folded(pairs.right, column), strict=True))
        measures = MEASURES[kind]
        known = {
            both: [measure(*both) if all(both) else math.nan for measure in measures] for both in set(cells)
        }
        blocks.append(np.array([known[both] for both in cells], np.float64).reshape(-1, len(measures)))
    return np.hstack(blocks)


def _folded(table: pd.DataFrame, column: int) -> list[str]:
    return [cell.strip()[:MAX_CHARACTERS].casefold() for cell in table.iloc[:, column].tolist()]
