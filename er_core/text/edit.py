"""Edit distance between two spans of code points."""

import numpy as np

from er_core.compiled import inline

EDIT_LIMIT = 64
"""Only this many characters of each span are compared: one machine word holds a column of the table."""
_ALPHABET = 0xFFFF


def edit_scratch() -> np.ndarray:
    return np.zeros(_ALPHABET + 1, np.uint64)


@inline
def edit_distance(
    chars: np.ndarray, a: int, a_length: int, b: int, b_length: int, scratch: np.ndarray
) -> int:
    """Insertions, deletions, replacements and swaps of neighbours, by Hyyrö's bit-vector method."""
    a_length, b_length = min(a_length, EDIT_LIMIT), min(b_length, EDIT_LIMIT)
    one, none = np.uint64(1), np.uint64(0)
    for at in range(a_length):
        scratch[chars[a + at] & _ALPHABET] |= one << np.uint64(at)
    rises, falls, diagonal, previous_equal = ~none, none, none, none
    last = one << np.uint64(max(a_length - 1, 0))
    distance = a_length
    for at in range(b_length):
        equal = scratch[chars[b + at] & _ALPHABET]
        swapped = ((~diagonal & equal) << one) & previous_equal
        diagonal = (((equal & rises) + rises) ^ rises) | equal | falls | swapped
        grows, shrinks = falls | ~(diagonal | rises), diagonal & rises
        distance += int((grows & last) != none) - int((shrinks & last) != none)
        grows, shrinks = (grows << one) | one, shrinks << one
        rises, falls, previous_equal = shrinks | ~(diagonal | grows), grows & diagonal, equal
    for at in range(a_length):
        scratch[chars[a + at] & _ALPHABET] = none
    return distance if a_length else b_length
