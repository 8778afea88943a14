"""How each word of one record is accounted for by the other: CorDEL's contrast, with near misses."""

import numpy as np

from er_core.compiled import inline, popcount
from er_core.matching.profile import CODE, NUMBER, WORD, Profile
from er_core.text.edit import edit_distance

UNMATCHED, SHORTENED, TYPO, CONTAINED, MOVED, SHARED = range(6)
"""Weakest first. CONTAINED is inside a longer word or split over several; MOVED is in another column."""

LOOSE_WORDS = 160
"""Near misses are sought among this many unmatched words of a record, which bounds the work for a pair."""
_LOOSE_CHARS = 2000


@inline
def mark_columns(profile: Profile, row: int, held_in: np.ndarray, held: bool) -> None:
    """Set or clear, for each word of a record, a bit for each column that holds it."""
    words = profile.words
    for column in range(words.columns):
        cell = row * words.columns + column
        for token in range(words.cell_start[cell], words.cell_start[cell + 1]):
            word = words.word[token]
            held_in[word] = held_in[word] | np.uint64(1) << np.uint64(column & 63) if held else np.uint64(0)


@inline
def link_exact(
    profile: Profile, row: int, other: int, other_holds: np.ndarray, links: np.ndarray, loose: np.ndarray
) -> int:
    """Fill `links` for a record's tokens. List those not held exactly in `loose`: position, word, column."""
    words = profile.words
    first, count = words.cell_start[row * words.columns], 0
    for column in range(words.columns):
        cell = row * words.columns + column
        for token in range(words.cell_start[cell], words.cell_start[cell + 1]):
            word, link = words.word[token], UNMATCHED
            if other_holds[word]:
                link = SHARED if other_holds[word] >> np.uint64(column & 63) & np.uint64(1) else MOVED
            elif count < LOOSE_WORDS:
                loose[count, 0], loose[count, 1], loose[count, 2] = token - first, word, column
                count += 1
                if _is_contained(profile, word, other):
                    link = CONTAINED
            links[token - first] = link
    return count


@inline
def _is_contained(profile: Profile, word: int, other: int) -> bool:
    words = profile.words
    chars, start, length = words.chars, words.word_start[word], words.word_length[word]
    found = False
    if length >= (3 if profile.kind[word] == CODE else 4):
        for cell in range(other * words.columns, (other + 1) * words.columns):
            if profile.trigrams[word] & ~profile.cell_trigrams[cell]:
                continue
            begin = words.char_start[cell]
            for at in range(begin, min(words.char_start[cell + 1], begin + _LOOSE_CHARS) - length + 1):
                same = 0
                while same < length and chars[at + same] == chars[start + same]:
                    same += 1
                found |= same == length
    return found


@inline
def link_loose(
    profile: Profile,
    loose: np.ndarray,
    counts: np.ndarray,
    links: np.ndarray,
    code_likeness: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Link the two records' loose words by typos and abbreviations; note how alike their loose codes are."""
    words = profile.words
    for i in range(counts[0]):
        a, a_column = loose[0, i, 1], loose[0, i, 2]
        a_start, a_length, a_kind = words.word_start[a], words.word_length[a], profile.kind[a]
        for j in range(counts[1]):
            b, b_column = loose[1, j, 1], loose[1, j, 2]
            b_start, b_length, b_kind = words.word_start[b], words.word_length[b], profile.kind[b]
            longer, link = max(a_length, b_length), UNMATCHED
            has_room = longer >= (
                5 if profile.letters[a] == profile.letters[b] else 7
            )  # letters out of order
            allowed = 2 if has_room and a_kind == WORD else 1 if longer >= 4 else 0
            both_codes = a_kind == CODE and b_kind == CODE
            if both_codes or (
                allowed > 0
                and abs(a_length - b_length) <= allowed
                and popcount(profile.letters[a] ^ profile.letters[b]) <= 2 * allowed
            ):
                distance = edit_distance(words.chars, a_start, a_length, b_start, b_length, scratch)
                if distance <= allowed:
                    link = TYPO
                if both_codes:
                    code_likeness[a_column] = max(code_likeness[a_column], 1 - distance / longer)
                    code_likeness[b_column] = max(code_likeness[b_column], 1 - distance / longer)
            if link == UNMATCHED and a_length != b_length:
                shorter = min(a_length, b_length)
                starts_alike = words.chars[a_start] == words.chars[b_start] and (
                    a_column == b_column or shorter >= 3
                )
                ends_alike = (
                    shorter >= (3 if a_column == b_column else 4)
                    and words.chars[a_start + a_length - 1] == words.chars[b_start + b_length - 1]
                )
                short, long = (a, b) if a_length < b_length else (b, a)
                if (starts_alike or ends_alike) and _shortens(profile, short, long):
                    if profile.kind[short] == WORD and profile.kind[long] == CODE:
                        # `xw` is in `xw2872`, but a whole family of codes starts so.
                        side, position = (0, loose[0, i, 0]) if short == a else (1, loose[1, j, 0])
                        links[side, position] = max(links[side, position], SHORTENED)
                    else:
                        link = SHORTENED
            links[0, loose[0, i, 0]] = max(links[0, loose[0, i, 0]], link)
            links[1, loose[1, j, 0]] = max(links[1, loose[1, j, 0]], link)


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


@inline
def link_acronyms(
    profile: Profile, other: int, side: int, loose: np.ndarray, count: int, links: np.ndarray
) -> None:
    """`vldb` for `very large data bases` in the same column."""
    words = profile.words
    first = words.cell_start[other * words.columns]
    for i in range(count):
        position, word, cell = loose[side, i, 0], loose[side, i, 1], other * words.columns + loose[side, i, 2]
        start, length = words.word_start[word], words.word_length[word]
        if links[side, position] >= TYPO or profile.kind[word] != WORD or not 2 <= length <= 6:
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
