import numpy as np
import pandas as pd
import pytest

from er_core.matching.features import F, pair_features
from er_core.matching.profile import build_profile
from er_core.text.words import split_words


def profile_of(rows):
    words = split_words(pd.DataFrame(rows, dtype="str"))
    return build_profile(words, words.rows)


def features(left, right):
    filler = [[f"other{'x' * number}"] * len(left) for number in range(5)]
    return pair_features(profile_of([left, right, *filler])[0], np.array([0]), np.array([1]))[0]


@pytest.mark.parametrize(
    ("left", "right", "feature"),
    [
        ("jonathan", "jonahtan", F.TYPO_MASS),
        ("j smith", "john smith", F.SHORTENED_MASS),
        ("mgmt", "management", F.SHORTENED_MASS),
        ("vldb", "very large data bases", F.SHORTENED_MASS),
        ("laserjet", "laser jet", F.CONTAINED_MASS),
        ("PS-LX350H", "pslx350h", F.SHARED_CODE),
        ("lp34977", "34977", F.SHARED_CODE),
        ("16 GB", "16gb", F.MEASURES_AGREE),
    ],
)
def test_a_respelling_accounts_for_the_word(left, right, feature):
    cell = features([left], [right])[0]
    assert cell[feature] > 0
    assert cell[F.ONLY_RIGHT] == 0


def test_a_small_difference_in_a_code_or_measure_is_kept():
    cell = features(["cola 8 pack 4546b001"], ["cola 6 pack 4547b001"])[0]
    assert (cell[[F.NUMBERS_LEFT, F.NUMBERS_RIGHT, F.MEASURES_DIFFER]] == 1).all()
    assert cell[F.CODES_LEFT] > 0
    assert cell[F.SHARED_CODE] == 0
    assert cell[F.CODE_LIKENESS] == pytest.approx(7 / 8)


def test_a_value_in_the_wrong_column_counts():
    slots = features(["ink tank canon", ""], ["ink tank", "canon"])
    assert slots[1, F.COVERED_RIGHT] == 1
    assert slots[-1, F.OVERLAP] == pytest.approx(1)


def test_two_missing_values_do_not_agree():
    cell = features(["ink", ""], ["ink", ""])[1]
    assert np.isnan(cell[[F.EDIT_LIKENESS, F.OVERLAP, F.COVERED_LEFT, F.GAP]]).all()
    assert np.nansum(cell) == 0


def test_kinds_come_from_the_values_and_give_the_gap():
    profile, kinds = profile_of([["red ale", "$ 10.00", "2020-01-01"], ["stout", "8", "2020-01-11"]])
    assert kinds == ["text", "number", "date"]
    gaps = pair_features(profile, np.array([0]), np.array([1]))[0, :3, F.GAP]
    assert gaps == pytest.approx([np.nan, 0.2, 10], nan_ok=True)


def test_shared_mass_equals_a_plain_set_intersection():
    generator = np.random.default_rng(0)
    vocabulary = [letter * 3 for letter in "abcdefghijklmnopqrst"]
    cells = [" ".join(generator.choice(vocabulary, generator.integers(1, 7))) for _ in range(60)]
    bags = [set(cell.split()) for cell in cells]
    rarity = {word: np.log(61 / sum(word in bag for bag in bags)) / np.log(61) for word in set().union(*bags)}
    left, right = generator.integers(0, 60, (2, 300))
    found = pair_features(profile_of([[cell] for cell in cells])[0], left, right)[:, 0, F.SHARED_MASS]
    assert found == pytest.approx(
        [sum(rarity[w] for w in bags[a] & bags[b]) for a, b in zip(left, right, strict=True)], abs=1e-5
    )


def test_a_typo_is_found_in_a_column_that_follows_long_prose():
    left, right = (" ".join(f"{side}{number}x" for number in range(300)) for side in ("left", "rite"))
    assert features([left, "kellerman"], [right, "kellermen"])[1, F.TYPO_MASS] > 0
