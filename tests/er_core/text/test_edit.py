import random

import numba
import numpy as np
import pytest
from rapidfuzz.distance import OSA

from er_core.text.edit import EDIT_LIMIT, edit_distance, edit_scratch


@numba.njit
def compiled_distance(chars, a_length, b_length, scratch):
    return edit_distance(chars, 0, a_length, a_length, b_length, scratch)


def distance(a, b, scratch):
    return compiled_distance(np.array([*map(ord, a + b)], np.uint32), len(a), len(b), scratch)


@pytest.mark.parametrize("alphabet", ["ab", "abcdefgh", "aéж東𠮷"])
@pytest.mark.parametrize("longest", [6, EDIT_LIMIT + 10])
def test_equals_optimal_string_alignment_up_to_the_limit(alphabet, longest):
    rng, scratch = random.Random(0), edit_scratch()
    for _ in range(1000):
        a, b = ("".join(rng.choices(alphabet, k=rng.randint(0, longest))) for _ in range(2))
        assert distance(a, b, scratch) == OSA.distance(a[:EDIT_LIMIT], b[:EDIT_LIMIT]), (a, b)
    assert not scratch.any()


def test_a_swap_of_neighbours_is_one_edit():
    assert distance("martha", "marhta", edit_scratch()) == 1
