"""How alike the values of two columns are, whether or not they describe the same records."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from er_core.compiled import kernel
from er_core.text.dates import with_iso_dates
from er_core.text.words import HASH_SEED, hash_step, split_words

_CELLS_A_TABLE = 5000
_CELLS_A_COLUMN = (100, 1000)
_CELL_LENGTH = 150
_BUCKETS = 1 << 15
_LETTERS, _DIGIT = re.compile(r"[^\W\d_]+(?:\W+[^\W\d_]+)*"), re.compile(r"\d")


class ColumnSketch(NamedTuple):
    """Distributions, each as its square roots: a dot product is then a Bhattacharyya coefficient."""

    words: np.ndarray
    character_pairs: np.ndarray
    shapes: np.ndarray
    lengths: np.ndarray
    repeats: np.ndarray


_WEIGHTS = (0.3, 0.3, 0.15, 0.15, 0.1)


def sketch_columns(table: pd.DataFrame) -> dict[str, ColumnSketch]:
    """From a bounded sample of each column's filled cells, chosen by content and not by position."""
    size = int(np.clip(_CELLS_A_TABLE // max(table.shape[1], 1), *_CELLS_A_COLUMN))
    keys = sum((_cell_hashes(values) for _, values in table.items()), np.zeros(len(table), np.uint64))
    sketches = {}
    for name, values in table.items():
        rows = np.flatnonzero(values != "")
        if len(rows) > size:
            rows = rows[np.argpartition(keys[rows], size)[:size]]
        sketches[str(name)] = _sketch(values.take(rows[np.argsort(keys[rows])]))
    return sketches


def likeness(left: list[ColumnSketch], right: list[ColumnSketch]) -> np.ndarray:
    """From 0 to 1 for each left and right column. A geometric mean, so that every aspect must agree."""
    aspects = zip(zip(*left, strict=True), zip(*right, strict=True), _WEIGHTS, strict=True)
    return np.prod(
        [(0.02 + 0.98 * np.array(a) @ np.array(b).T) ** weight for a, b, weight in aspects], axis=0
    )


def _sketch(values: pd.Series) -> ColumnSketch:
    sample = with_iso_dates(values.str.slice(0, _CELL_LENGTH).to_frame("cells"))
    words = split_words(sample, join_punctuation=False)
    chars = words.chars.astype(np.int64)
    shapes = [_DIGIT.sub("9", _LETTERS.sub("a", cell))[:12] for cell in sample["cells"].tolist()]
    codes = sample["cells"].factorize()[0]
    return ColumnSketch(
        words=_distribution(words.word_hash[words.word]),
        character_pairs=_distribution(chars[:-1] * 0x110000 + chars[1:]),
        shapes=_distribution(np.array(shapes, object)),
        lengths=_blurred(2 * np.log2(np.diff(words.char_start) + 1)),
        repeats=_blurred(np.log2(np.bincount(codes)[codes]) / 2),
    )


def _distribution(items: np.ndarray) -> np.ndarray:
    counts = np.bincount((pd.util.hash_array(items) % _BUCKETS).astype(np.int64), minlength=_BUCKETS)
    return np.sqrt(counts / max(len(items), 1)).astype(np.float32)


def _blurred(levels: np.ndarray) -> np.ndarray:
    """Neighbouring levels overlap, so that a small shift costs little."""
    density = np.exp(-0.5 * (levels[:, None] - np.arange(-2, 20)) ** 2).sum(axis=0)
    return np.sqrt(density / max(density.sum(), 1e-9))


def _cell_hashes(values: pd.Series) -> np.ndarray:
    cells = pa.chunked_array(pa.array(values, pa.large_string())).combine_chunks()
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
