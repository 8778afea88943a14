"""Splitting every cell of a table into words, once, in compiled code."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from er_core.compiled import inline, lean_kernel, map_ranges

BREAK, LETTER, DIGIT, JOINER, POINT, ACCENT, UNSPACED = range(7)
_UNSPACED_SCRIPTS = (
    "CJK",
    "IDEOGRAPHIC",
    "HIRAGANA",
    "KATAKANA",
    "THAI",
    "LAO",
    "KHMER",
    "MYANMAR",
    "TIBETAN",
)
_VOICED_KANA = re.compile(".[\u3099\u309a]")
_FOREIGN_DIGIT = re.compile(r"[^\D0-9]")
_SPACED_THOUSANDS = r"^[-\p{Sc} ]*\d{1,3}( \d{3})+([.,]\d+)?[\p{Sc} ]*$"
_ZERO, _FULL_STOP = ord("0"), ord(".")
_ASCII = 128
_CELLS_AT_ONCE = 1 << 16
HASH_SEED = np.uint64(0xCBF29CE484222325)


class Words(NamedTuple):
    """A table's words. Cell `c = row * columns + column` holds `word[cell_start[c] : cell_start[c + 1]]`."""

    columns: int
    chars: np.ndarray
    """The folded code points of all cells, without what stood between the words."""
    char_start: np.ndarray
    """Where each cell starts in `chars`."""
    cell_start: np.ndarray
    word: np.ndarray
    """Positions in the vocabulary, which is sorted by hash and so does not depend on row order."""
    word_hash: np.ndarray
    word_start: np.ndarray
    """Where each word of the vocabulary can be read in `chars`."""
    word_length: np.ndarray

    @property
    def rows(self) -> int:
        return (len(self.cell_start) - 1) // self.columns

    def spell(self, word: int) -> str:
        start = self.word_start[word]
        return "".join(map(chr, self.chars[start : start + self.word_length[word]]))

    def token_cells(self) -> np.ndarray:
        """The cell of each entry of `word`."""
        return np.repeat(np.arange(len(self.cell_start) - 1), np.diff(self.cell_start))

    def take(self, rows: np.ndarray) -> "Words":
        """These rows' words, over the same vocabulary. `char_start` is not carried over."""
        cells = (rows[:, None].astype(np.int64) * self.columns + np.arange(self.columns)).ravel()
        cell_start, tokens = gather_spans(self.cell_start, cells)
        return self._replace(cell_start=cell_start, word=self.word[tokens], char_start=cell_start[:0])

    def between(self, first: int, stop: int) -> "Words":
        """Like `take`, for consecutive rows."""
        cell_start = self.cell_start[first * self.columns : stop * self.columns + 1]
        word = self.word[cell_start[0] : cell_start[-1]]
        return self._replace(cell_start=cell_start - cell_start[0], word=word, char_start=cell_start[:0])


def split_words(table: pd.DataFrame, join_punctuation: bool = True) -> Words:
    """Words in lower case and without accents.

    With `join_punctuation`, `PS-LX350H` is the word `pslx350h` and `12,50` is `12.5`; without it, all
    punctuation ends a word. A script without spaces gives its characters and their overlapping pairs.
    """
    columns = [pa.chunked_array(pa.array(values, pa.large_string())) for _, values in table.items()]
    parts = map_ranges(
        lambda first, stop: _split_part([cells[first:stop] for cells in columns], join_punctuation),
        len(table),
        max(_CELLS_AT_ONCE // max(len(columns), 1), 1),
    )
    chars, char_counts, word_counts, hashes, starts, lengths = (
        list(arrays) for arrays in zip(*parts, strict=True)
    )
    del parts  # so that each part is freed as it is joined
    for part_starts, before in zip(starts[1:], np.cumsum([len(part) for part in chars]), strict=False):
        part_starts += before
    word, word_hash, example = number_hashes(_joined(hashes))
    word_start, word_length = _joined(starts)[example], _joined(lengths)[example]
    char_start, cell_start = (
        np.cumsum(_joined([np.zeros(1, np.int64), *sizes])) for sizes in (char_counts, word_counts)
    )
    return Words(
        len(columns), _joined(chars), char_start, cell_start, word, word_hash, word_start, word_length
    )


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    whole = np.concatenate(parts)
    parts.clear()
    return whole


def _split_part(columns: list[pa.ChunkedArray], join_punctuation: bool) -> tuple[np.ndarray, ...]:
    text, text_start = _code_points(columns, join_punctuation)
    classes = np.zeros(int(text.max(initial=0)) + 1, np.uint8)
    classes[:_ASCII] = classes[text[text >= _ASCII]] = 1
    present = np.flatnonzero(classes)
    classes[present] = [_character_class(point) for point in present.tolist()]
    if not join_punctuation:
        classes[(classes == JOINER) | (classes == POINT)] = BREAK
    # Room for the worst case costs nothing: pages that are never written are never allocated.
    chars, hashes = np.empty(len(text), np.uint32), np.empty(2 * len(text), np.uint64)
    starts, lengths = np.empty(2 * len(text), np.int64), np.empty(2 * len(text), np.int32)
    sizes = np.empty((2, len(text_start) - 1), np.int32)
    written, count = _split(text, text_start, len(columns), classes, chars, sizes, hashes, starts, lengths)
    return chars[:written], *sizes, hashes[:count].copy(), starts[:count].copy(), lengths[:count].copy()


def gather_spans(start: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For some spans of a ragged array: where each starts when laid end to end, and their entries."""
    sizes = start[chosen + 1] - start[chosen]
    new_start = np.concatenate([[0], np.cumsum(sizes)])
    return new_start, np.repeat(start[chosen] - new_start[:-1], sizes) + np.arange(new_start[-1])


def number_hashes(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Like `np.unique` with inverse and index, but by hash table: (numbers, sorted hashes, an occurrence)."""
    codes, distinct = pd.factorize(hashes)
    order = np.argsort(distinct)
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    numbers = rank[codes]
    example = np.empty(len(order), np.int64)
    example[numbers] = np.arange(len(numbers))
    return numbers, distinct[order], example


def _code_points(columns: list[pa.ChunkedArray], join_thousands: bool) -> tuple[np.ndarray, np.ndarray]:
    """All cells, column by column, decomposed and in lower case; and where each starts."""
    cells = pa.chunked_array([chunk for column in columns for chunk in column.chunks], pa.large_string())
    cells = cells.combine_chunks()
    foreign = pc.invert(pc.string_is_ascii(cells))
    lowered = pc.ascii_lower(cells)
    if foreign.true_count:
        # Folded as one text, with a character between the cells that ends a word as a space does.
        folded = _fold(_as_one(pc.replace_substring(cells.filter(foreign), "\0", " "), "\0"))
        lowered = pc.replace_with_mask(
            lowered, foreign, pc.split_pattern(pa.array([folded], cells.type), "\0").flatten()
        )
    if join_thousands and _has_space_between_digits(lowered):
        spaced = pc.match_substring_regex(lowered, _SPACED_THOUSANDS)
        lowered = pc.replace_with_mask(lowered, spaced, pc.replace_substring(lowered.filter(spaced), " ", ""))
    starts = np.concatenate([[0], np.cumsum(pc.utf8_length(lowered).to_numpy())])
    return np.frombuffer(_as_one(lowered, "").encode("utf-32-le"), np.uint32), starts


def _has_space_between_digits(cells: pa.Array) -> bool:
    """A look at the bytes, which spares most tables a slow pattern."""
    text = np.frombuffer(cells.buffers()[2], np.uint8)
    is_digit = text - np.uint8(_ZERO) < 10
    return bool((is_digit[:-2] & (text[1:-1] == ord(" ")) & is_digit[2:]).any())


def _as_one(cells: pa.Array, between: str) -> str:
    whole = pc.binary_join(
        pa.LargeListArray.from_arrays([0, len(cells)], cells), pa.scalar(between, cells.type)
    )
    return whole[0].as_py()


def _fold(text: str) -> str:
    # Upper case first, so that a dotless i folds as it would in a file saved in capitals.
    text = unicodedata.normalize("NFKD", text).upper().casefold()
    text = _FOREIGN_DIGIT.sub(lambda digit: str(int(digit[0])), text)
    if "\u3099" in text or "\u309a" in text:  # unlike an accent, a voicing mark makes another letter
        return _VOICED_KANA.sub(lambda kana: unicodedata.normalize("NFC", kana[0]), text)
    return text


@cache
def _character_class(point: int) -> int:
    character = chr(point)
    category = unicodedata.category(character)
    if "\u0300" <= character <= "\u036f" or category == "Cf":
        return ACCENT
    if category[0] == "N":
        return DIGIT
    if category[0] in "LM":
        return UNSPACED if unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS) else LETTER
    if character in ".,:":
        return POINT
    return JOINER if character in "-‐‑/'’_" else BREAK


@inline
def hash_step(state: np.uint64, character: int) -> np.uint64:
    state = (state ^ np.uint64(character)) * np.uint64(0x9E3779B97F4A7C15)
    return state ^ (state >> np.uint64(29))


@lean_kernel
def _split(
    text: np.ndarray,
    text_start: np.ndarray,
    columns: int,
    classes: np.ndarray,
    chars: np.ndarray,
    sizes: np.ndarray,
    hashes: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
) -> tuple[int, int]:
    """Write the cells row by row: their characters, how many characters and words each has, and each word."""
    cells = len(text_start) - 1
    written = count = 0
    for cell in range(cells):
        given = cell % columns * (cells // columns) + cell // columns
        at, end, before = text_start[given], text_start[given + 1], (written, count)
        previous = BREAK
        while at < end:
            kind = classes[text[at]]
            if kind == UNSPACED:
                chars[written] = text[at]
                written, at = written + 1, at + 1
                for length in range(2 if previous == UNSPACED else 1, 0, -1):
                    starts[count], lengths[count] = written - length, length
                    count += 1
            elif LETTER <= kind <= DIGIT:
                starts[count] = written
                at, written = _read_word(text, classes, at, end, chars, written)
                lengths[count] = written - starts[count]
                count += 1
            else:
                at += 1
            previous = previous if kind == ACCENT else kind
        sizes[0, cell], sizes[1, cell] = written - before[0], count - before[1]
    for token in range(count):
        state = HASH_SEED
        for at in range(starts[token], starts[token] + lengths[token]):
            state = hash_step(state, chars[at])
        hashes[token] = state
    return written, count


@inline
def _read_word(
    text: np.ndarray, classes: np.ndarray, at: int, end: int, chars: np.ndarray, written: int
) -> tuple[int, int]:
    """Copy one word to `chars`; return the positions after it in `text` and in `chars`."""
    mark, point_at, decimals, is_decimal = 0, 0, 0, False
    while at < end:
        kind = classes[text[at]]
        if LETTER <= kind <= DIGIT:
            if kind == DIGIT and written == point_at + decimals:
                decimals += 1
            chars[written] = text[at]
            written += 1
        elif JOINER <= kind <= POINT:
            after = at + 1
            while after < end and classes[text[after]] == ACCENT:
                after += 1
            following = classes[text[after]] if after < end else BREAK
            if following != LETTER and following != DIGIT:
                break
            if kind == POINT and following == DIGIT and classes[chars[written - 1]] == DIGIT:
                # A decimal mark stands alone, or follows thousands that another mark groups.
                is_decimal = mark == 0 or (decimals == 3 and text[at] != mark)
                mark, point_at, decimals = text[at], written, 0
            elif kind == POINT and text[at] != _FULL_STOP:
                break
        elif kind != ACCENT:
            break
        at += 1
    # Before three digits, the mark may group thousands; dropping it reads both conventions alike.
    if is_decimal and decimals != 3:
        if written == point_at + decimals:
            while written > point_at and chars[written - 1] == _ZERO:
                written -= 1
        if written > point_at:
            for position in range(written, point_at, -1):
                chars[position] = chars[position - 1]
            chars[point_at] = _FULL_STOP
            written += 1
    return at, written
