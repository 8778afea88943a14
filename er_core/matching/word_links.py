"""How each word of one record is accounted for by the other: CorDEL's contrast, with near misses."""

from typing import NamedTuple, Self

import numpy as np

from er_core.compiled import inline, lean_kernel
from er_core.instructions import popcount
from er_core.matching.profile import CODE, NUMBER, WORD, Profile
from er_core.text.edit import edit_distance

UNMATCHED, SHORTENED, TYPO, CONTAINED, MOVED, SHARED = range(6)
"""Weakest first. CONTAINED is inside a longer word or split over several; MOVED is in another column."""

LOOSE_WORDS = 160
"""Near misses are sought among this many unmatched words of a record, which bounds the work for a pair."""
_PROSE_WORDS, _LOOSE_IN_PROSE = 100, 12
"""A longer cell gives only this many of them: between two such texts, nearly every word resembles another."""
_LOOSE_CHARS = 2000
_SLOTS_A_WORD = 32
_ONE = np.uint64(1)
_POSITION, _WORD, _COLUMN, _START, _LENGTH, _KIND, _LETTERS, _FIRST, _LAST, _PROSPECT = range(10)
"""What is noted of each loose word."""
_BOTH_CODES, _TYPO, _SHORTENING, _EDIT = 1, 2, 4, 8
"""A prospect is a sum of these, with `_EDIT` for each edit that a typo may have."""


def loose_scratch() -> np.ndarray:
    return np.empty((2, _PROSPECT + 1, LOOSE_WORDS + 1), np.int64)


class HeldWords(NamedTuple):
    """A hash table of one record's words, with a bit for each column that holds the word."""

    word: np.ndarray
    columns: np.ndarray
    used: np.ndarray
    """The slots in use, after their number."""

    @classmethod
    def with_room(cls, words: int) -> Self:
        slots = 1 << (_SLOTS_A_WORD * words).bit_length()
        return cls(np.zeros(slots, np.int32), np.zeros(slots, np.uint64), np.zeros(words + 1, np.uint64))


@inline
def tokens_of(profile: Profile, row: int) -> tuple[np.uint64, np.uint64]:
    words = profile.words
    return np.uint64(words.cell_start[row * words.columns]), np.uint64(
        words.cell_start[(row + 1) * words.columns]
    )


@inline
def _slot(held: HeldWords, word: int) -> np.uint64:
    mask = np.uint64(len(held.word) - 1)
    slot = np.uint64(word) & mask
    while (held.word[slot] != word) & (held.columns[slot] != 0):
        slot = (slot + _ONE) & mask
    return slot


@lean_kernel
def hold(profile: Profile, row: int, held: HeldWords) -> None:
    for at in range(held.used[0]):
        held.columns[held.used[at + _ONE]] = 0
    first, stop = tokens_of(profile, row)
    held.used[0] = stop - first
    for token in range(first, stop):
        word = profile.words.word[token]
        slot = _slot(held, word)
        held.word[slot], held.used[token - first + _ONE] = word, slot
        held.columns[slot] |= _ONE << np.uint64(profile.column[token] & 63)


@lean_kernel
def link_exact(
    profile: Profile, row: int, other: int, held: HeldWords, links: np.ndarray, loose: np.ndarray
) -> np.uint64:
    """Fill `links` for a record's tokens. Describe those not held exactly in `loose`, and count them."""
    words = profile.words
    first, stop = tokens_of(profile, row)
    count, room = np.uint64(0), np.uint64(LOOSE_WORDS)
    for token in range(first, stop):
        word, column = words.word[token], profile.column[token]
        if stop - first > _PROSE_WORDS and (token == first or profile.column[token - _ONE] != column):
            cell = row * words.columns + column
            is_prose = words.cell_start[cell + 1] - words.cell_start[cell] > _PROSE_WORDS
            room = np.uint64(
                np.minimum(np.int64(count) + _LOOSE_IN_PROSE, LOOSE_WORDS) if is_prose else LOOSE_WORDS
            )
        holders = held.columns[_slot(held, word)]
        links[token - first] = MOVED * (holders != 0) + (holders >> np.uint64(column & 63) & _ONE != 0)
        loose[_POSITION, count], loose[_WORD, count], loose[_COLUMN, count] = token - first, word, column
        count += np.uint64((holders == 0) & (count < room))
    for at in range(count):
        word = np.uint64(loose[_WORD, at])
        start, length = np.uint64(words.word_start[word]), words.word_length[word]
        loose[_START, at], loose[_LENGTH, at] = start, length
        loose[_KIND, at], loose[_LETTERS, at] = profile.kind[word], profile.letters[word]
        loose[_FIRST, at], loose[_LAST, at] = words.chars[start], words.chars[start + np.uint64(length - 1)]
        links[loose[_POSITION, at]] = CONTAINED * _is_contained(profile, word, other)
    return count


@lean_kernel
def _is_contained(profile: Profile, word: np.uint64, other: int) -> bool:
    words = profile.words
    length, trigrams = words.word_length[word], profile.trigrams[word]
    if length + (profile.kind[word] == CODE) < 4:
        return False
    spelled = words.chars[words.word_start[word] :]
    for cell in range(np.uint64(other * words.columns), np.uint64((other + 1) * words.columns)):
        if trigrams & ~profile.cell_trigrams[cell]:
            continue
        text = words.chars[words.char_start[cell] : words.char_start[cell + _ONE]]
        places, ends = min(len(text), _LOOSE_CHARS) - length + 1, text[length - 2 :]
        # A loop with no branch runs on vectors, and rules out nearly every cell.
        is_likely = False
        for at in range(places):
            is_likely |= _fits(text, ends, spelled, length, at)
        for at in range(places * is_likely):
            if _fits(text, ends, spelled, length, at):
                differences = 0
                for place in range(length):
                    differences += text[at + place] != spelled[place]
                if not differences:
                    return True
    return False


@inline
def _fits(text: np.ndarray, ends: np.ndarray, spelled: np.ndarray, length: int, at: int) -> bool:
    """By its first two and last two characters."""
    starts_so = (text[at] == spelled[0]) & (text[at + 1] == spelled[1])
    return starts_so & (ends[at] == spelled[length - 2]) & (ends[at + 1] == spelled[length - 1])


@lean_kernel
def link_loose(
    profile: Profile,
    loose: np.ndarray,
    counts: np.ndarray,
    links: np.ndarray,
    code_likeness: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Link the two records' loose words by typos and abbreviations; note how alike their loose codes are."""
    a, b = loose[0], loose[1]
    for i in range(counts[0]):
        for j in range(counts[1] * _find_prospects(a, i, b, counts[1])):
            prospect = b[_PROSPECT, j]
            if not prospect:
                continue
            a_length, b_length, link = a[_LENGTH, i], b[_LENGTH, j], UNMATCHED
            if prospect & (_BOTH_CODES | _TYPO):
                distance = edit_distance(
                    profile.words.chars, a[_START, i], a_length, b[_START, j], b_length, scratch
                )
                link = TYPO * (distance <= prospect // _EDIT)
                if prospect & _BOTH_CODES:
                    for column in (a[_COLUMN, i], b[_COLUMN, j]):
                        code_likeness[column] = max(
                            code_likeness[column], 1 - distance / max(a_length, b_length)
                        )
            a_word, b_word = a[_WORD, i], b[_WORD, j]
            short, long = (a_word, b_word) if a_length < b_length else (b_word, a_word)
            if link == UNMATCHED and prospect & _SHORTENING and _shortens(profile, short, long):
                if profile.kind[short] == WORD and profile.kind[long] == CODE:
                    # `xw` is in `xw2872`, but a whole family of codes starts so.
                    side, position = (0, a[_POSITION, i]) if a_length < b_length else (1, b[_POSITION, j])
                    links[side, position] = max(links[side, position], SHORTENED)
                else:
                    link = SHORTENED
            links[0, a[_POSITION, i]] = max(links[0, a[_POSITION, i]], link)
            links[1, b[_POSITION, j]] = max(links[1, b[_POSITION, j]], link)


@lean_kernel
def _find_prospects(a: np.ndarray, i: int, b: np.ndarray, count: int) -> bool:
    """Note which links word i of `a` may have with each of `b`. It has no branch, to run on vectors."""
    length, kind, letters = a[_LENGTH, i], a[_KIND, i], a[_LETTERS, i]
    column, first, last = a[_COLUMN, i], a[_FIRST, i], a[_LAST, i]
    found = 0
    for j in range(count):
        shorter, longer = min(length, b[_LENGTH, j]), max(length, b[_LENGTH, j])
        unshared = letters ^ b[_LETTERS, j]
        has_room = longer >= 7 - 2 * (unshared == 0)  # letters out of order
        edits = (longer >= 4) + (has_room & (kind == WORD))
        is_typo = (edits > 0) & (longer - shorter <= edits) & (popcount(unshared) <= 2 * edits)
        same_column = column == b[_COLUMN, j]
        starts_alike = (first == b[_FIRST, j]) & (same_column | (shorter >= 3))
        ends_alike = (last == b[_LAST, j]) & (shorter >= 4 - same_column)
        a_fits = (length < longer) & ((unshared & letters == 0) | (kind == NUMBER))
        b_fits = (length > shorter) & ((unshared & ~letters == 0) | (b[_KIND, j] == NUMBER))
        prospect = _BOTH_CODES * ((kind == CODE) & (b[_KIND, j] == CODE)) + _TYPO * is_typo
        prospect += _SHORTENING * ((starts_alike | ends_alike) & (a_fits | b_fits))
        b[_PROSPECT, j] = prospect + _EDIT * edits * (prospect != 0)
        found |= prospect
    return found != 0


@inline
def _shortens(profile: Profile, short: int, long: int) -> bool:
    """`j` for `john`, `mgmt` for `management`, `16` for `16gb`, `34977` for `lp34977`."""
    words = profile.words
    start, length, matched = words.word_start[short], words.word_length[short], 0
    for at in range(words.word_start[long], words.word_start[long] + words.word_length[long]):
        if matched < length and words.chars[at] == words.chars[start + matched]:
            matched += 1
    same_amount = profile.amount[short] == profile.amount[long]
    return same_amount if profile.kind[short] == NUMBER else matched == length


@lean_kernel
def link_acronyms(
    profile: Profile, other: int, side: int, loose: np.ndarray, count: int, links: np.ndarray
) -> None:
    """`vldb` for `very large data bases` in the same column."""
    words = profile.words
    first = words.cell_start[other * words.columns]
    for i in range(count):
        position, start, length = loose[side, _POSITION, i], loose[side, _START, i], loose[side, _LENGTH, i]
        cell = other * words.columns + loose[side, _COLUMN, i]
        has_room = (length >= 2) & (length <= min(6, words.cell_start[cell + 1] - words.cell_start[cell]))
        if not (has_room & (links[side, position] < TYPO) & (loose[side, _KIND, i] == WORD)):
            continue
        begin = words.cell_start[cell]
        for token in range(begin, min(words.cell_start[cell + 1], begin + LOOSE_WORDS) - length + 1):
            same = 0
            while (
                same < length
                and links[1 - side, token + same - first] < MOVED
                and words.chars[words.word_start[words.word[token + same]]] == words.chars[start + same]
            ):
                same += 1
            if same == length:
                links[side, position] = SHORTENED
                for spelled in range(token - first, token - first + length):
                    links[1 - side, spelled] = max(links[1 - side, spelled], SHORTENED)
