"""What pair features need to know about each word and cell, worked out once."""

from typing import NamedTuple

import numpy as np

from er_core.compiled import inline, kernel
from er_core.instructions import prefetch
from er_core.text.words import HASH_SEED, Words, hash_step

WORD, NUMBER, CODE = range(3)
"""Kinds of word: letters only, a plain number, or a code such as a model or serial number."""
TEXT, QUANTITY, DATE = "text", "number", "date"
"""Kinds of column."""
REPEATED_IN_RECORD, REPEATED_IN_CELL = 1, 2

_ZERO, _NINE, _FULL_STOP = ord("0"), ord("9"), ord(".")
_LONGEST_UNIT = 6
_SERIAL_DIGITS = 5
_TYPICAL_SHARE = 0.8


class Profile(NamedTuple):
    words: Words
    rarity: np.ndarray
    """Per word: 1 if a single record holds it, 0 if all do, on a logarithmic scale."""
    is_known: np.ndarray
    """Per side and word: whether a record that this side could be matched with holds it."""
    kind: np.ndarray
    amount: np.ndarray
    """Per word: the number that it is or that stands before its unit, or NaN."""
    letters: np.ndarray
    """Per word: a bit for each character, to rule out typos cheaply."""
    trigrams: np.ndarray
    """Per word: a bit for each 3-gram, to rule out containment cheaply."""
    column: np.ndarray
    """Per token, so that one flat loop covers a record."""
    repeated: np.ndarray
    """Per token: whether the word came earlier in its record or cell."""
    unit: np.ndarray
    """Per token: a hash of the unit in `16gb` or `16 gb`, or 0."""
    cell_trigrams: np.ndarray
    cell_hash: np.ndarray
    """0 for an empty cell."""
    cell_amount: np.ndarray
    """Per cell of a number or date column: the number, or a count of days. Otherwise NaN."""
    is_date: np.ndarray


def build_profile(words: Words, split: int, kinds: list[str] | None = None) -> tuple[Profile, list[str]]:
    """The profile and each column's kind, inferred unless given. The right table starts at row `split`."""
    kind, amount, word_unit, letters, trigrams = _describe_words(words)
    frequency, token_column, repeated, unit, cell_trigrams, cell_hash, cell_amount = _describe_cells(
        words, kind, amount, word_unit
    )
    amounts = cell_amount.reshape(-1, words.columns)
    filled = (cell_hash != 0).reshape(-1, words.columns).sum(axis=0)
    kinds = kinds or [_infer_kind(amounts[:, column], filled[column]) for column in range(words.columns)]
    for column, column_kind in enumerate(kinds):
        if column_kind != QUANTITY:
            amounts[:, column] = _days(amounts[:, column]) if column_kind == DATE else np.nan
    size = words.rows + 1
    rarity = (np.log(size / np.maximum(frequency, 1)) / np.log(max(size, 2))).astype(np.float32)
    is_known = np.tile(frequency > 1, (2, 1))
    if split < words.rows:
        for side, tokens in enumerate(
            reversed(np.split(words.word, [words.cell_start[split * words.columns]]))
        ):
            is_known[side] = np.bincount(tokens, minlength=len(frequency)) > 0
    is_date = np.array([column_kind == DATE for column_kind in kinds])
    profile = Profile(
        words, rarity, is_known, kind, amount, letters, trigrams, token_column, repeated, unit, cell_trigrams,
        cell_hash, cell_amount, is_date,
    )  # fmt: skip
    return profile, kinds


def _infer_kind(amounts: np.ndarray, filled: int) -> str:
    if np.isfinite(_days(amounts)).sum() > _TYPICAL_SHARE * filled:
        return DATE
    return QUANTITY if np.isfinite(amounts).sum() > _TYPICAL_SHARE * filled else TEXT


@np.errstate(invalid="ignore")  # a word of over 308 digits is an infinite amount
def _days(amounts: np.ndarray) -> np.ndarray:
    """An ISO date is the single word yyyymmdd. Months of equal length are exact enough for a gap."""
    year, month, day = np.floor(amounts / 10_000), np.floor(amounts / 100), amounts
    month, day = month - 100 * year, day - 100 * month
    valid = (year >= 1000) & (year < 2200) & (month <= 12) & (day <= 31)
    return np.where(valid, 365.25 * year + 30.44 * month + day, np.nan)


@inline
def _trigram_bits(chars: np.ndarray, start: int, stop: int) -> np.uint64:
    bits = np.uint64(0)
    for at in range(start, stop - 2):
        bits |= np.uint64(1) << np.uint64((chars[at] * 37 + chars[at + 1] * 11 + chars[at + 2]) & 63)
    return bits


@kernel
def _describe_words(words: Words) -> tuple[np.ndarray, ...]:
    count, chars = len(words.word_hash), words.chars
    kind, amount = np.zeros(count, np.uint8), np.full(count, np.nan)
    unit, letters, trigrams = (
        np.zeros(count, np.uint64),
        np.zeros(count, np.uint64),
        np.zeros(count, np.uint64),
    )
    for word in range(count):
        prefetch(chars, words.word_start[min(word + 8, count - 1)])
        start, stop = words.word_start[word], words.word_start[word] + words.word_length[word]
        trigrams[word] = _trigram_bits(chars, start, stop)
        value, scale, digits, others, unit_hash, unit_only = 0.0, 0.0, 0, 0, HASH_SEED, True
        for at in range(start, stop):
            is_digit = _ZERO <= chars[at] <= _NINE
            letters[word] |= np.uint64(1) << np.uint64((chars[at] + (0 if is_digit else 32)) & 63)
            if is_digit:
                value, scale = value * 10 + (chars[at] - _ZERO), scale * 10
                digits, unit_only = digits + 1, unit_only and others == 0
            elif chars[at] == _FULL_STOP:
                scale = 1.0
            else:
                others, unit_hash = others + 1, hash_step(unit_hash, chars[at])
        is_serial = scale == 0 and digits >= _SERIAL_DIGITS
        kind[word] = WORD if digits == 0 else CODE if others or is_serial else NUMBER
        if digits and unit_only and others <= _LONGEST_UNIT:
            amount[word] = value / max(scale, 1.0)
        if unit_only and 0 < others <= _LONGEST_UNIT:
            unit[word] = unit_hash
    return kind, amount, unit, letters, trigrams


@kernel
def _describe_cells(
    words: Words, kind: np.ndarray, amount: np.ndarray, word_unit: np.ndarray
) -> tuple[np.ndarray, ...]:
    cells, tokens = len(words.cell_start) - 1, len(words.word)
    frequency, last_cell = np.zeros(len(kind), np.int32), np.full(len(kind), -1, np.int64)
    repeated, unit = np.zeros(tokens, np.uint8), np.zeros(tokens, np.uint32)
    column = np.empty(tokens, np.uint16)
    trigrams, cell_hash = np.zeros(cells, np.uint64), np.zeros(cells, np.uint64)
    cell_amount = np.full(cells, np.nan)
    for cell in range(cells):
        first, stop = words.cell_start[cell], words.cell_start[cell + 1]
        amounts = 0
        for token in range(first, stop):
            coming = words.word[min(token + 16, tokens - 1)]
            prefetch(last_cell, coming)
            prefetch(frequency, coming)
            prefetch(amount, coming)
            prefetch(word_unit, coming)
            word, column[token] = words.word[token], cell % words.columns
            if last_cell[word] >= cell - column[token]:
                repeated[token] = REPEATED_IN_CELL if last_cell[word] == cell else REPEATED_IN_RECORD
            else:
                frequency[word] += 1
            last_cell[word] = cell
            if not np.isnan(amount[word]):
                amounts += 1
                cell_amount[cell] = amount[word] if amounts == 1 and stop - first <= 2 else np.nan
                follows = kind[word] == NUMBER and token + 1 < stop and kind[words.word[token + 1]] == WORD
                unit[token] = word_unit[words.word[token + 1] if follows else word] & np.uint64(0xFFFFFFFF)
        trigrams[cell] = _trigram_bits(words.chars, words.char_start[cell], words.char_start[cell + 1])
        state = HASH_SEED
        for at in range(words.char_start[cell], words.char_start[cell + 1]):
            state = hash_step(state, words.chars[at])
        cell_hash[cell] = state if stop > first else np.uint64(0)
    return frequency, column, repeated, unit, trigrams, cell_hash, cell_amount
