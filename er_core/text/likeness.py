"""How alike the values of two columns are, whether or not they describe the same records."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from er_core.compiled import kernel
from er_core.text.dates import with_iso_dates
from er_core.text.terms import trigram_terms
from er_core.text.words import HASH_SEED, gather_spans, hash_step, split_words

_CELLS_A_TABLE = 3000
_CELLS_A_COLUMN = (100, 1000)
_CELL_LENGTH = 150
_BUCKETS = 1 << 13
_LETTERS, _DIGIT = re.compile(r"[^\W\d_]+(?:\W+[^\W\d_]+)*"), re.compile(r"\d")


class ColumnSketch(NamedTuple):
    """Distributions, each as its square roots: a dot product is then a Bhattacharyya coefficient."""

    words: np.ndarray
    trigrams: np.ndarray
    characters: np.ndarray
    shapes: np.ndarray
    lengths: np.ndarray
    repeats: np.ndarray


_WEIGHTS = (0.25, 0.35, 0.15, 0.05, 0.1, 0.1)
_FLOOR = 0.03


def sketch_columns(table: pd.DataFrame) -> dict[str, ColumnSketch]:
    """From a bounded sample of each column's filled cells, chosen by content and not by position."""
    size = int(np.clip(_CELLS_A_TABLE // max(table.shape[1], 1), *_CELLS_A_COLUMN))
    return {str(name): _sketch(_sample(values, size)) for name, values in table.items()}


def likeness(left: list[ColumnSketch], right: list[ColumnSketch]) -> np.ndarray:
    """From 0 to 1 for each left and right column. A geometric mean, so that every aspect must agree."""
    aspects = zip(zip(*left, strict=True), zip(*right, strict=True), _WEIGHTS, strict=True)
    overlaps = [(np.array(a) @ np.array(b).T).clip(_FLOOR, 1) ** weight for a, b, weight in aspects]
    return np.prod(overlaps, axis=0)


def _sample(values: pd.Series, size: int) -> pd.Series:
    """A cell is drawn by its value and how often that has come up, so two tables draw the same values."""
    distinct, tally = pc.value_counts(pa.array(values, pa.large_string())).flatten()
    counts = np.where(pc.binary_length(distinct).to_numpy() > 0, tally.to_numpy(), 0)
    value = np.repeat(np.arange(len(counts)), counts)
    occurrence = np.arange(len(value)) - (np.cumsum(counts) - counts)[value]
    keys = pd.util.hash_array(_cell_hashes(distinct)[value] + occurrence.astype(np.uint64))
    drawn = np.argpartition(keys, size)[:size] if len(keys) > size else np.arange(len(keys))
    return pd.Series(distinct.take(value[drawn[np.argsort(keys[drawn])]]), dtype="str")


def _sketch(values: pd.Series) -> ColumnSketch:
    sample = with_iso_dates(values.str.slice(0, _CELL_LENGTH).to_frame("cells"))
    words = split_words(sample, join_punctuation=False)
    terms = trigram_terms(words)
    shapes = [_DIGIT.sub("9", _LETTERS.sub("a", cell))[:12] for cell in sample["cells"].tolist()]
    codes = sample["cells"].factorize()[0]
    _, entries = gather_spans(terms.start, words.word)
    return ColumnSketch(
        words=_distribution(words.word_hash[words.word]),
        trigrams=_distribution(terms.term_hash[terms.term[entries]]),
        characters=_distribution(words.chars),
        shapes=_distribution(np.array(shapes, object)),
        lengths=_blurred(2 * np.log2(np.diff(words.char_start) + 1)),
        repeats=_blurred(np.log2(np.bincount(codes)[codes]) / 2),
    )


def _distribution(items: np.ndarray) -> np.ndarray:
    """Hashed into buckets with random signs, so that collisions cancel out.

    Two samples of one column overlap only as far as its items recur. Scaling by that share keeps a short
    table, or a column of unique values, from looking unlike its own kind.
    """
    hashes, counts = np.unique(pd.util.hash_array(items), return_counts=True)
    shares = counts / max(len(items), 1)
    signed = np.sqrt(shares) * np.where(hashes >> 63, 1, -1)
    buckets = np.append(np.bincount((hashes % _BUCKETS).astype(np.int64), signed, _BUCKETS), np.sqrt(_FLOOR))
    return (buckets / np.sqrt(shares[counts > 1].sum() + _FLOOR)).astype(np.float32)


def _blurred(levels: np.ndarray) -> np.ndarray:
    """Neighbouring levels overlap, so that a small shift costs little."""
    density = np.exp(-0.5 * (levels[:, None] - np.arange(-2, 20)) ** 2).sum(axis=0)
    return np.sqrt(density / max(density.sum(), 1e-9))


def _cell_hashes(cells: pa.LargeStringArray) -> np.ndarray:
    _, offsets, text = cells.buffers()
    starts = np.frombuffer(offsets, np.int64)[cells.offset : cells.offset + len(cells) + 1]
    return _hash_bytes(np.frombuffer(text, np.uint8), starts)


@kernel
def _hash_bytes(text: np.ndarray, starts: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(starts) - 1, np.uint64)
    for cell in range(len(hashes)):
        state = HASH_SEED
        for at in range(starts[cell], starts[cell + 1]):
            state = hash_step(state, text[at])
        hashes[cell] = state
    return hashes
