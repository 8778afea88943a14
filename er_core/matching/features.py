"""The evidence on a pair of records, for each column and for the records as wholes."""

from enum import IntEnum, auto
from typing import Any, NamedTuple

import numpy as np

from er_core.compiled import inline, lean_kernel, map_ranges
from er_core.matching.profile import CODE, NUMBER, REPEATED_IN_CELL, Profile
from er_core.matching.word_links import (
    CONTAINED,
    LOOSE_WORDS,
    MOVED,
    SHARED,
    SHORTENED,
    TYPO,
    UNMATCHED,
    link_acronyms,
    link_exact,
    link_loose,
    mark_columns,
)
from er_core.text.edit import EDIT_LIMIT, edit_distance, edit_scratch

_FEATURES_AT_ONCE = 2_000_000
_MEASURES_COMPARED = 16


class F(IntEnum):
    """Mass is the summed rarity of words. A `_RIGHT` feature directly follows its `_LEFT` twin."""

    MASS_LEFT = 0
    MASS_RIGHT = auto()
    COVERED_LEFT = auto()
    """The share of the mass that the other record accounts for, in any column."""
    COVERED_RIGHT = auto()
    ONLY_LEFT = auto()
    """The mass that it does not."""
    ONLY_RIGHT = auto()
    RAREST_LEFT = auto()
    RAREST_RIGHT = auto()
    WORDS_LEFT = auto()
    """How many words the other record does not account for."""
    WORDS_RIGHT = auto()
    NUMBERS_LEFT = auto()
    NUMBERS_RIGHT = auto()
    CODES_LEFT = auto()
    """The rarest code that the other record does not hold."""
    CODES_RIGHT = auto()
    KNOWN_LEFT = auto()
    """The rarest word that the other record lacks though others hold it, so that it is hardly a slip."""
    KNOWN_RIGHT = auto()
    OWN_CODE_LEFT = auto()
    """The rarest code that the other record lacks in this column, though it may mention it elsewhere."""
    OWN_CODE_RIGHT = auto()
    SHARED_MASS = auto()
    SHARED_RAREST = auto()
    SHARED_NUMBERS = auto()
    SHARED_CODE = auto()
    MOVED_MASS = auto()
    CONTAINED_MASS = auto()
    TYPO_MASS = auto()
    SHORTENED_MASS = auto()
    CODE_LIKENESS = auto()
    MEASURES_AGREE = auto()
    MEASURES_DIFFER = auto()
    OVERLAP = auto()
    EDIT_LIKENESS = auto()
    GAP = auto()
    """Relative between numbers, in days between dates."""


FEATURES = len(F)
LEFT_SIDE, RIGHT_SIDE = np.s_[0 : F.SHARED_MASS : 2], np.s_[1 : F.SHARED_MASS : 2]
FAMILIES: dict[str, Any] = {
    "columns": np.s_[:, :-1],
    "whole_record": np.s_[:, -1],
    "codes": np.s_[
        ..., [F.CODES_LEFT, F.CODES_RIGHT, F.OWN_CODE_LEFT, F.OWN_CODE_RIGHT, F.SHARED_CODE, F.CODE_LIKENESS]
    ],
    "numbers": np.s_[..., [F.NUMBERS_LEFT, F.NUMBERS_RIGHT, F.SHARED_NUMBERS, F.GAP]],
    "known": np.s_[..., [F.KNOWN_LEFT, F.KNOWN_RIGHT]],
    "units": np.s_[..., [F.MEASURES_AGREE, F.MEASURES_DIFFER]],
    "spelling": np.s_[..., [F.CONTAINED_MASS, F.TYPO_MASS, F.SHORTENED_MASS, F.EDIT_LIKENESS]],
}
"""Where each family of features lies in the array."""


def pairs_at_once(profile: Profile) -> int:
    """A chunk whose features take a few megabytes, however many columns there are."""
    return max(_FEATURES_AT_ONCE // (FEATURES * (profile.words.columns + 1)), 64)


def pair_features(profile: Profile, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Shape (pairs, columns + 1, FEATURES); the last slot is the whole record.

    What compares two cells is NaN if either is empty, so two missing values never agree.
    """
    features = np.zeros((len(left), profile.words.columns + 1, FEATURES), np.float32)
    left, right = left.astype(np.int64), right.astype(np.int64)

    def fill(first: int, stop: int) -> None:
        a, b = left[first:stop], right[first:stop]
        _fill(profile, a, b, _scratch_for(profile, np.append(a, b)), features[first:stop])

    map_ranges(fill, len(left), pairs_at_once(profile))
    return features


def word_links(profile: Profile, left: int, right: int) -> np.ndarray:
    """For each side, how each of the record's words is accounted for by the other."""
    rows = np.array([left, right], np.int64)
    scratch = _scratch_for(profile, rows)
    _fill(
        profile, rows[:1], rows[1:], scratch, np.zeros((1, profile.words.columns + 1, FEATURES), np.float32)
    )
    return scratch.links


class _Scratch(NamedTuple):
    held_in: np.ndarray
    links: np.ndarray
    loose: np.ndarray
    counts: np.ndarray
    code_likeness: np.ndarray
    edits: np.ndarray


def _scratch_for(profile: Profile, rows: np.ndarray) -> _Scratch:
    words = profile.words
    lengths = words.cell_start[(rows + 1) * words.columns] - words.cell_start[rows * words.columns]
    return _Scratch(
        held_in=np.zeros((2, len(profile.rarity)), np.uint64),
        links=np.empty((2, lengths.max(initial=1)), np.uint8),
        loose=np.empty((2, LOOSE_WORDS, 3), np.int64),
        counts=np.empty(2, np.int64),
        code_likeness=np.empty(words.columns, np.float32),
        edits=edit_scratch(),
    )


@lean_kernel
def _fill(
    profile: Profile, left: np.ndarray, right: np.ndarray, room: _Scratch, features: np.ndarray
) -> None:
    columns = profile.words.columns
    held_in, links, loose, counts, code_likeness, scratch = room
    for pair in range(len(left)):
        rows, out = (left[pair], right[pair]), features[pair]
        code_likeness.fill(0)
        for side in range(2):
            mark_columns(profile, rows[side], held_in[side], True)
        for side in range(2):
            counts[side] = link_exact(
                profile, rows[side], rows[1 - side], held_in[1 - side], links[side], loose[side]
            )
        link_loose(profile, loose, counts, links, code_likeness, scratch)
        for side in range(2):
            link_acronyms(profile, rows[1 - side], side, loose, counts[side], links)
        for side in range(2):
            mark_columns(profile, rows[side], held_in[side], False)
            _tally_words(profile, rows[side], side, links[side], out)
        for column in range(columns):
            out[column, F.CODE_LIKENESS.value] = code_likeness[column]
            out[columns, F.CODE_LIKENESS.value] = max(
                out[columns, F.CODE_LIKENESS.value], code_likeness[column]
            )
            _compare_cells(
                profile, rows[0] * columns + column, rows[1] * columns + column, column, out, scratch
            )
        for slot in range(columns + 1):
            _finish(out, slot)


@inline
def _tally_words(profile: Profile, row: int, side: int, links: np.ndarray, out: np.ndarray) -> None:
    words = profile.words
    first = words.cell_start[row * words.columns]
    for column in range(words.columns):
        cell = row * words.columns + column
        for token in range(words.cell_start[cell], words.cell_start[cell + 1]):
            word = words.word[token]
            link, rarity, kind = links[token - first], profile.rarity[word], profile.kind[word]
            if profile.repeated[token] == REPEATED_IN_CELL:
                continue
            for whole in range(1 if profile.repeated[token] else 2):
                slot = words.columns if whole else column
                out[slot, F.MASS_LEFT.value + side] += rarity
                if link == UNMATCHED:
                    out[slot, F.ONLY_LEFT.value + side] += rarity
                    out[slot, F.RAREST_LEFT.value + side] = max(out[slot, F.RAREST_LEFT.value + side], rarity)
                    out[slot, F.WORDS_LEFT.value + side] += 1
                elif link == SHARED or (link == MOVED and whole):
                    out[slot, F.SHARED_MASS.value] += rarity / 2
                else:
                    near = (
                        F.TYPO_MASS
                        if link == TYPO
                        else F.SHORTENED_MASS
                        if link == SHORTENED
                        else F.MOVED_MASS
                    )
                    out[slot, F.CONTAINED_MASS.value if link == CONTAINED else near.value] += rarity / 2
                if link < CONTAINED and profile.is_known[side, word]:
                    out[slot, F.KNOWN_LEFT.value + side] = max(out[slot, F.KNOWN_LEFT.value + side], rarity)
                if link >= MOVED:
                    out[slot, F.SHARED_RAREST.value] = max(out[slot, F.SHARED_RAREST.value], rarity)
                held = link >= CONTAINED or link == SHORTENED
                if kind == NUMBER:
                    out[slot, F.SHARED_NUMBERS.value if held else F.NUMBERS_LEFT.value + side] += 1
                elif kind == CODE:
                    feature = F.SHARED_CODE.value if held else F.CODES_LEFT.value + side
                    out[slot, feature] = max(out[slot, feature], rarity)
                    if link == MOVED or not held:
                        feature = F.OWN_CODE_LEFT.value + side
                        out[slot, feature] = max(out[slot, feature], rarity)


@inline
def _compare_cells(
    profile: Profile, a: int, b: int, column: int, out: np.ndarray, scratch: np.ndarray
) -> None:
    words = profile.words
    a_length, b_length = (
        words.char_start[a + 1] - words.char_start[a],
        words.char_start[b + 1] - words.char_start[b],
    )
    likeness = 1.0
    if a_length == 0 or b_length == 0:
        likeness = np.nan
    elif profile.cell_hash[a] != profile.cell_hash[b]:
        distance = edit_distance(
            words.chars, words.char_start[a], a_length, words.char_start[b], b_length, scratch
        )
        likeness = min(1 - distance / min(max(a_length, b_length), EDIT_LIMIT), 0.99)
    out[column, F.EDIT_LIKENESS.value] = likeness
    x, y = profile.cell_amount[a], profile.cell_amount[b]
    out[column, F.GAP.value] = abs(x - y) / (1.0 if profile.is_date[column] else max(x, y, 1e-12))

    compared = 0
    for token in range(words.cell_start[a], words.cell_start[a + 1]):
        if profile.unit[token] and compared < _MEASURES_COMPARED:
            compared, same_unit, same_amount = compared + 1, False, False
            for other in range(words.cell_start[b], words.cell_start[b + 1]):
                if profile.unit[other] == profile.unit[token]:
                    same_unit = True
                    same_amount |= profile.amount[words.word[other]] == profile.amount[words.word[token]]
            feature = F.MEASURES_AGREE.value if same_amount else F.MEASURES_DIFFER.value
            out[column, feature] += same_unit
            out[words.columns, feature] += same_unit


@inline
def _finish(out: np.ndarray, slot: int) -> None:
    left, right = out[slot, F.MASS_LEFT.value], out[slot, F.MASS_RIGHT.value]
    out[slot, F.COVERED_LEFT.value] = 1 - out[slot, F.ONLY_LEFT.value] / left
    out[slot, F.COVERED_RIGHT.value] = 1 - out[slot, F.ONLY_RIGHT.value] / right
    shared = out[slot, F.SHARED_MASS.value]
    out[slot, F.OVERLAP.value] = shared / (left + right - shared) if left > 0 and right > 0 else np.nan
