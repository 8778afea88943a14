import tracemalloc

import pandas as pd
import pytest

import er_core
from er_core.blocking.base import MAX_K
from er_core.blocking.registry import BLOCKERS
from er_core.errors import UserError

sparse_blockers = pytest.mark.parametrize("name", ["ngram", "bm25"])


def table(cells):
    return pd.DataFrame({"text": cells}, dtype="str").rename(index=str)


def numbered(rows):
    return table([f"item {row} of batch {row % 97}" for row in range(rows)])


def block_within(megabytes, name, left, right, k):
    blocker = BLOCKERS.create(name)
    blocker.block(left[:3], None if right is None else right[:3], k)  # compiling is not counted
    tracemalloc.start()
    try:
        found = blocker.block(left, right, k)
        assert tracemalloc.get_traced_memory()[1] < megabytes * 1e6
    finally:
        tracemalloc.stop()
    return found


@sparse_blockers
@pytest.mark.parametrize("one_table", [False, True])
def test_one_call_equals_the_three_stages(generated, name, one_table):
    left, right = generated.left, None if one_table else generated.right
    blocker = BLOCKERS.create(name).fit(left, right)
    staged = blocker.retrieve(
        blocker.build_index(left if one_table else right), left, 6, exclude_self=one_table
    )
    pd.testing.assert_frame_equal(BLOCKERS.create(name).block(left, right, 6), staged)
    pd.testing.assert_frame_equal(er_core.block(left, right, k=6, blocker=name), staged)


def test_ids_come_back_in_their_own_type():
    frame = pd.DataFrame({"id": [7, 3, 5, 1], "name": ["ann lee", "bob ray", "anne lee", "bob rey"]})
    found = er_core.block(frame, k=1)
    assert found[["left_id", "right_id"]].to_numpy().tolist() == [[7, 5], [3, 1], [5, 7], [1, 3]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must be"),
        ({"k": MAX_K + 1}, "k must be"),
        ({"blocker": "magic"}, "Choose from: ngram"),
        ({"settings": {"effort": 0}}, "effort"),
        ({"settings": {"competition": -1}}, "competition"),
        ({"blocker": "bm25", "settings": {"b": 2}}, "b must be"),
    ],
)
def test_bad_settings_fail_before_anything_is_read(options, message):
    with pytest.raises(UserError, match=message):
        er_core.block("missing.csv", **options)


@sparse_blockers
def test_the_largest_k(name):
    found = block_within(60, name, numbered(300), numbered(3000), MAX_K)
    assert len(found.drop_duplicates(["left_id", "right_id"])) == len(found) == 300 * MAX_K


@sparse_blockers
def test_a_tiny_table_against_a_huge_one_and_back(name):
    huge = numbered(50_000)
    found = block_within(80, name, huge[20_000:20_003], huge, 1)
    assert found["right_id"].tolist() == found["left_id"].tolist()
    found = block_within(80, name, huge, huge[20_000:20_003], 1).set_index("left_id")
    assert len(found) == len(huge)
    assert found.loc["20001", "right_id"] == "20001"


@sparse_blockers
def test_thousands_of_identical_rows(name):
    records = table(["ann lee 12 high street"] * 5000 + ["bob ray", "bob ray junior"])
    found = block_within(40, name, records, None, 3)
    assert len(found) == 3 * len(records)
    assert (found["left_id"] != found["right_id"]).all()
    assert found.query("left_id == '5000'")["right_id"].iloc[0] == "5001"


@sparse_blockers
@pytest.mark.parametrize("right", [None, table([""] * 50), numbered(50)])
def test_records_without_words_get_candidates_that_score_zero(name, right):
    found = block_within(40, name, table(["", "?"] * 2500), right, 3)
    assert len(found) == 15_000
    assert (found["score"] == 0).all()


@sparse_blockers
@pytest.mark.parametrize(("left", "right"), [(0, 4), (4, 0), (0, None), (1, None)])
def test_nothing_to_ask_or_to_offer(name, left, right):
    found = BLOCKERS.create(name).block(numbered(left), None if right is None else numbered(right), 3)
    assert found.empty
    assert list(found.columns) == ["left_id", "right_id", "rank", "score"]
