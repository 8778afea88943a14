"""The evidence on a pair of records, for each column and for the records as wholes."""

from enum import IntEnum, auto
from typing import Any, NamedTuple

import numpy as np

from er_core.compiled import inline, lean_kernel, map_ranges
from er_core.instructions import LANES, prefetch, tally
from er_core.matching.profile import CODE, NUMBER, REPEATED_IN_CELL, Profile
from er_core.matching.word_links import (
    CONTAINED,
    MOVED,
    SHARED,
    SHORTENED,
    TYPO,
    UNMATCHED,
    HeldWords,
    hold,
    link_acronyms,
    link_exact,
    link_loose,
    loose_scratch,
    tokens_of,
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
assert FEATURES == LANES, "`tally` takes the features of a slot as one vector"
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
    features = empty_features(profile, len(left))
    left, right = left.astype(np.int64), right.astype(np.int64)

    def fill(first: int, stop: int) -> None:
        a, b = left[first:stop], right[first:stop]
        fill_features(profile, a, b, 0, scratch_for(profile, a, b), features[first:stop])

    map_ranges(fill, len(left), pairs_at_once(profile))
    return features


def empty_features(profile: Profile, pairs: int) -> np.ndarray:
    return np.empty((pairs, profile.words.columns + 1, FEATURES), np.float32)


def word_links(profile: Profile, left: int, right: int) -> np.ndarray:
    """For each side, how each of the record's words is accounted for by the other."""
    a, b = np.array([[left], [right]], np.int64)
    scratch = scratch_for(profile, a, b)
    fill_features(profile, a, b, 0, scratch, empty_features(profile, 1))
    return scratch.links


class Scratch(NamedTuple):
    left_words: HeldWords
    right_words: HeldWords
    links: np.ndarray
    loose: np.ndarray
    counts: np.ndarray
    code_likeness: np.ndarray
    edits: np.ndarray


def scratch_for(profile: Profile, left: np.ndarray, right: np.ndarray) -> Scratch:
    words, rows = profile.words, np.append(left, right)
    lengths = words.cell_start[(rows + 1) * words.columns] - words.cell_start[rows * words.columns]
    longest = int(lengths.max(initial=1))
    return Scratch(
        HeldWords.with_room(longest),
        HeldWords.with_room(longest),
        links=np.empty((2, longest), np.uint8),
        loose=loose_scratch(),
        counts=np.empty(2, np.int64),
        code_likeness=np.empty(words.columns, np.float32),
        edits=edit_scratch(),
    )


def _word_effect(side: int, whole: int, link: int, kind: int, is_known: int) -> np.ndarray:
    """What a word does to each feature: add a share of its rarity or a count, or lift it to its rarity."""
    effect = np.zeros((3, FEATURES), np.float32)
    mass, count, highest = effect
    mass[F.MASS_LEFT + side] = 1
    if link == UNMATCHED:
        mass[F.ONLY_LEFT + side] = highest[F.RAREST_LEFT + side] = count[F.WORDS_LEFT + side] = 1
    else:
        mass[F.SHARED_MASS if link == MOVED and whole else _MASS_OF_LINK[link]] = 0.5
    highest[F.KNOWN_LEFT + side] = link < CONTAINED and is_known
    highest[F.SHARED_RAREST] = link >= MOVED
    held = link >= CONTAINED or link == SHORTENED
    count[F.SHARED_NUMBERS if held else F.NUMBERS_LEFT + side] = kind == NUMBER
    highest[F.SHARED_CODE if held else F.CODES_LEFT + side] = kind == CODE
    highest[F.OWN_CODE_LEFT + side] = kind == CODE and (link == MOVED or not held)
    return effect


_MASS_OF_LINK = {
    SHORTENED: F.SHORTENED_MASS,
    TYPO: F.TYPO_MASS,
    CONTAINED: F.CONTAINED_MASS,
    MOVED: F.MOVED_MASS,
    SHARED: F.SHARED_MASS,
}
_CASES = (2, 2, SHARED + 1, CODE + 1, 2)
_WORD_EFFECTS = np.array([_word_effect(*case) for case in np.ndindex(_CASES)]).reshape(*_CASES, 3, FEATURES)
"""As a table, the rules cost a few vector instructions a word, and no branches."""


@lean_kernel
def fill_features(
    profile: Profile, left: np.ndarray, right: np.ndarray, first: int, room: Scratch, features: np.ndarray
) -> None:
    """Describe as many pairs from `first` on as `features` holds."""
    columns = profile.words.columns
    left_words, right_words, links, loose, counts, code_likeness, scratch = room
    for pair in range(first, first + len(features)):
        rows, out = (left[pair], right[pair]), features[pair - first]
        out.fill(0)
        _fetch_ahead(profile, right, pair)
        code_likeness.fill(0)
        if pair == first or left[pair] != left[pair - 1]:
            hold(profile, rows[0], left_words)
        hold(profile, rows[1], right_words)
        counts[0] = link_exact(profile, rows[0], rows[1], right_words, links[0], loose[0])
        counts[1] = link_exact(profile, rows[1], rows[0], left_words, links[1], loose[1])
        link_loose(profile, loose, counts, links, code_likeness, scratch)
        for side in range(2):
            link_acronyms(profile, rows[1 - side], side, loose, counts[side], links)
        for side in range(2):
            _tally_words(profile, rows[side], side, links[side], out)
        for column in range(columns):
            out[column, F.CODE_LIKENESS.value] = code_likeness[column]
            out[columns, F.CODE_LIKENESS.value] = max(
                out[columns, F.CODE_LIKENESS.value], code_likeness[column]
            )
        _compare_cells(profile, rows[0], rows[1], out, scratch)
        _compare_measures(profile, rows[0], rows[1], out)
        for slot in range(columns + 1):
            _finish(out, slot)


@lean_kernel
def _tally_words(profile: Profile, row: int, side: int, links: np.ndarray, out: np.ndarray) -> None:
    first, stop = tokens_of(profile, row)
    for token in range(first, stop):
        word, link = np.uint32(profile.words.word[token]), links[token - first]
        case = link, profile.kind[word], np.uint8(profile.is_known[side, word])
        repeated, rarity = profile.repeated[token], profile.rarity[word]
        in_cell, in_record = np.float32(repeated != REPEATED_IN_CELL), np.float32(repeated == 0)
        tally(out[profile.column[token]], _WORD_EFFECTS[side, 0][case], rarity * in_cell, in_cell)
        tally(out[profile.words.columns], _WORD_EFFECTS[side, 1][case], rarity * in_record, in_record)


@lean_kernel
def _fetch_ahead(profile: Profile, rows: np.ndarray, pair: int) -> None:
    """Partners lie anywhere in memory. Each step fetches what the step of the pair before has located."""
    words, last = profile.words, len(rows) - 1
    first = rows[min(pair + 3, last)] * words.columns
    for cell in (first, first + words.columns):
        prefetch(words.cell_start, cell)
        prefetch(words.char_start, cell)
        prefetch(profile.cell_hash, cell)
        prefetch(profile.cell_amount, cell)
        prefetch(profile.cell_trigrams, cell)
    first = rows[min(pair + 2, last)] * words.columns
    for at in range(words.char_start[first], words.char_start[first + words.columns] + 15, 16):
        prefetch(words.chars, at)
    for token in (words.cell_start[first], words.cell_start[first + words.columns]):
        prefetch(words.word, token)
        prefetch(profile.column, token)
        prefetch(profile.repeated, token)
        prefetch(profile.unit, token)
    first, stop = tokens_of(profile, rows[min(pair + 1, last)])
    for word in words.word[first:stop]:
        prefetch(words.word_start, word)
        prefetch(words.word_length, word)
        prefetch(profile.rarity, word)
        prefetch(profile.kind, word)
        prefetch(profile.letters, word)
        prefetch(profile.trigrams, word)


@lean_kernel
def _compare_cells(profile: Profile, left: int, right: int, out: np.ndarray, scratch: np.ndarray) -> None:
    words = profile.words
    for column in range(words.columns):
        a, b = left * words.columns + column, right * words.columns + column
        a_start, b_start = words.char_start[a], words.char_start[b]
        a_length, b_length = words.char_start[a + 1] - a_start, words.char_start[b + 1] - b_start
        is_filled = (a_length != 0) & (b_length != 0)
        likeness = 1.0 if is_filled else np.nan
        if is_filled & (profile.cell_hash[a] != profile.cell_hash[b]):
            distance = edit_distance(words.chars, a_start, a_length, b_start, b_length, scratch)
            likeness = min(1 - distance / min(max(a_length, b_length), EDIT_LIMIT), 0.99)
        out[column, F.EDIT_LIKENESS.value] = likeness
        x, y = profile.cell_amount[a], profile.cell_amount[b]
        out[column, F.GAP.value] = abs(x - y) / (1.0 if profile.is_date[column] else max(x, y, 1e-12))


@lean_kernel
def _compare_measures(profile: Profile, left: int, right: int, out: np.ndarray) -> None:
    words = profile.words
    first, stop = tokens_of(profile, left)
    column, compared = -1, 0
    for token in range(first, stop):
        if not profile.unit[token]:
            continue
        compared = compared + 1 if profile.column[token] == column else 1
        column, same_unit, same_amount = profile.column[token], False, False
        if compared <= _MEASURES_COMPARED:
            cell = right * words.columns + column
            for other in range(words.cell_start[cell], words.cell_start[cell + 1]):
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
