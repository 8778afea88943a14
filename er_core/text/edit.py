"""Edit distance between two spans of code points."""

import numpy as np

from er_core.compiled import lean_kernel
from er_core.instructions import popcount

EDIT_LIMIT = 64
"""Only this many characters of each span are compared: one machine word holds a column of the table."""


def edit_scratch() -> np.ndarray:
    return np.zeros(1 << 16, np.uint64)


@lean_kernel
def edit_distance(
    chars: np.ndarray, a: int, a_length: int, b: int, b_length: int, scratch: np.ndarray
) -> int:
    """Insertions, deletions, replacements and swaps of neighbours, by Hyyrö's bit-vector method."""
    pattern, text = chars[a : a + min(a_length, EDIT_LIMIT)], chars[b : b + min(b_length, EDIT_LIMIT)]
    one, none = np.uint64(1), np.uint64(0)
    bit = one
    for character in pattern:
        scratch[np.uint16(character)] |= bit
        bit <<= one
    rises, falls, diagonal, previous_equal = ~none, none, none, none
    for character in text:
        equal = scratch[np.uint16(character)]
        swapped = ((~diagonal & equal) << one) & previous_equal
        diagonal = (((equal & rises) + rises) ^ rises) | equal | falls | swapped
        grows, shrinks = ((falls | ~(diagonal | rises)) << one) | one, (diagonal & rises) << one
        rises, falls, previous_equal = shrinks | ~(diagonal | grows), grows & diagonal, equal
    for character in pattern:
        scratch[np.uint16(character)] = none
    return len(text) + popcount(rises & (bit - one)) - popcount(falls & (bit - one))
