"""Altered copies of a record, which stand in for its matches. None of them loses every word."""

import numpy as np
from numpy.random import Generator

from er_core.blocking.neural.serialisation import Field, Record

_LONGEST_SPAN = 4


def drop_words(record: Record, share: float, rng: Generator) -> Record:
    """Without `share` of its words, rounded down."""
    count = _word_count(record)
    return _keep(record, rng.permutation(count) >= int(share * count))


def crop(record: Record, share: float, rng: Generator) -> Record:
    """A run of `share` of its words, rounded up, each still under its column's name."""
    count = _word_count(record)
    return _keep(record, _span(count, int(np.ceil(share * count)), rng))


def delete_span(record: Record, rng: Generator) -> Record:
    count = _word_count(record)
    return _keep(record, ~_span(count, min(int(rng.integers(1, _LONGEST_SPAN + 1)), count // 2), rng))


def shuffle_span(record: Record, rng: Generator) -> Record:
    if not record:
        return record
    at = int(rng.integers(len(record)))
    name, words = record[at]
    order = np.arange(len(words))
    span = _span(len(words), min(int(rng.integers(2, _LONGEST_SPAN + 1)), len(words)), rng)
    order[span] = rng.permutation(order[span])
    return [*record[:at], Field(name, [words[word] for word in order]), *record[at + 1 :]]


def drop_column(record: Record, rng: Generator) -> Record:
    if len(record) < 2:
        return record
    at = int(rng.integers(len(record)))
    return record[:at] + record[at + 1 :]


def move_column(record: Record, rng: Generator) -> Record:
    moved = list(record)
    if len(record) > 1:
        source, target = rng.choice(len(record), 2, replace=False)
        moved.insert(target, moved.pop(source))
    return moved


def _word_count(record: Record) -> int:
    return sum(len(field.words) for field in record)


def _span(count: int, length: int, rng: Generator) -> np.ndarray:
    offset = np.arange(count) - rng.integers(count - length + 1)
    return (offset >= 0) & (offset < length)


def _keep(record: Record, kept: np.ndarray) -> Record:
    flags = iter(kept)
    return [Field(name, [word for word in words if next(flags)]) for name, words in record]
