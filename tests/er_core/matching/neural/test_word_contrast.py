import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from er_core.matching.neural.word_contrast import contrast_words, summed_vectors


def contrast(left_cells, right_cells):
    words, shared, differing = contrast_words(left_cells, right_cells)
    return [
        tuple({words[at] for at in np.flatnonzero(row)} for row in rows)
        for rows in zip(shared.toarray(), differing.toarray(), strict=True)
    ]


@pytest.mark.parametrize(
    ("left", "right", "shared", "differing"),
    [
        ("Black ink tank", "Cyan ink tank", "ink tank", "black cyan"),
        ("Coca-Cola 12 fl oz 8 pack", "Coca-Cola 12 fl oz 6 pack", "cocacola coca cola 12 fl oz pack", "8 6"),
        ("Amber ale", "American red ale", "ale", "amber american red"),
        (
            "Third Base Sports Bar & Brewery",
            "Third Base Sports Bar & Brewery",
            "third base sports bar brewery",
            "",
        ),
    ],
)
def test_the_papers_examples(left, right, shared, differing):
    assert contrast([left], [right]) == [(set(shared.split()), set(differing.split()))]


def test_a_hyphenated_code_meets_both_other_spellings():
    joined, spaced = contrast(["CLI-226", "CLI-226"], ["cli226", "cli 226"])
    assert joined == ({"cli226"}, {"cli", "226"})
    assert spaced == ({"cli", "226"}, {"cli226"})


def test_empty_cells_share_nothing():
    assert contrast([""], [""]) == [(set(), set())]
    assert contrast([""], ["красный чай"]) == [(set(), contrast(["Красный чай"], ["красный чай"])[0][0])]


cell_words = st.lists(st.sampled_from(["ink", "tank", "8", "x1", "вода"]), max_size=6)


@settings(deadline=None, max_examples=40)
@given(st.lists(st.tuples(cell_words, cell_words), min_size=1, max_size=5))
def test_contrast_equals_set_operations(pairs):
    found = contrast([" ".join(left) for left, _ in pairs], [" ".join(right) for _, right in pairs])
    assert found == [(set(left) & set(right), set(left) ^ set(right)) for left, right in pairs]


class LengthAndCount:
    dimension = 2

    def vectors(self, words):
        return np.array([[len(word), 1] for word in words], np.float32)


def test_sums_are_kept_apart_by_pair_and_column():
    left = pd.DataFrame([["black ink tank", "canon"], ["ale ale", ""]])
    right = pd.DataFrame([["cyan ink tank", "canon"], ["ale", "ale"]])
    assert summed_vectors(left, right, LengthAndCount()).tolist() == [
        [[7, 2], [9, 2], [5, 1], [0, 0]],
        [[3, 1], [0, 0], [0, 0], [3, 1]],
    ]
