"""Serialisation, augmentation and the examples that training draws from."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from er_core.blocking.neural import augmentation
from er_core.blocking.neural.examples import Examples, plan_batches
from er_core.blocking.neural.serialisation import Field, as_record, as_text, serialise
from er_core.errors import UserError

RECORD = [Field("title", list("abcdef")), Field("maker", list("gh")), Field("list price", list("ij"))]
CELLS = [(name, word) for name, words in RECORD for word in words]
RNGS = [np.random.default_rng(seed) for seed in range(40)]


def cells(record):
    return [(name, word) for name, words in record for word in words]


def table(texts, prefix):
    return pd.DataFrame({"t": texts}, index=[f"{prefix}{at}" for at in range(len(texts))])


def test_serialisation_is_the_papers():
    row = {"Product Name": "spanish  deluxe\n2.0", "Maker": " ", "Price": "39.99"}
    text = "[COL] Product Name [VAL] spanish deluxe 2.0 [COL] Price [VAL] 39.99"
    assert serialise(pd.DataFrame([row]), 128) == [text]
    assert as_record(as_text(RECORD)) == RECORD


def test_a_marker_in_a_cell_stays_text_and_a_long_cell_is_cut():
    (text,) = serialise(pd.DataFrame({"[VAL]": ["a [COL] b [SEP] c d e"]}), 7)
    assert as_record(text) == [Field("[ VAL]", ["a", "[", "COL]", "b", "[", "SEP]", "c"])]


def test_dropping_and_cropping_keep_words_in_order_under_their_columns():
    starts = set()
    for rng in RNGS:
        kept = cells(augmentation.drop_words(RECORD, 0.39, rng))
        assert len(kept) == 7
        assert kept == [cell for cell in CELLS if cell in kept]
        run = cells(augmentation.crop(RECORD, 0.55, rng))
        starts.add(start := CELLS.index(run[0]))
        assert run == CELLS[start : start + 6]
    assert starts == set(range(5))


@pytest.mark.parametrize(
    ("operator", "lost"),
    [
        (augmentation.delete_span, {1, 2, 3, 4}),
        (augmentation.drop_column, {2, 6}),
        (augmentation.shuffle_span, {0}),
        (augmentation.move_column, {0}),
    ],
)
def test_sudowoodos_operators(operator, lost):
    copies = [cells(operator(RECORD, rng)) for rng in RNGS]
    assert {len(CELLS) - len(copy) for copy in copies} == lost
    assert all(set(copy) <= set(CELLS) for copy in copies)
    assert any(copy != CELLS for copy in copies)
    assert cells(RECORD) == CELLS
    assert all(operator([Field("t", ["a"])], rng) == [Field("t", ["a"])] for rng in RNGS)


def test_a_partner_is_of_the_anchors_entity_and_empty_records_join_nothing():
    matches = pd.DataFrame({"left_id": ["a0", "a1", "a0", "a2"], "right_id": ["b0", "b0", "b1", "b1"]})
    examples = Examples.gather(table(["p", "q", "r", "r"], "a"), table(["s", ""], "b"), matches, 9)
    assert len(examples) == 4
    batch = examples.batch(np.tile(np.arange(4), 50), RNGS[0])
    seen = {a[0].words[0] + b[0].words[0] for a, b in zip(batch.anchors, batch.partners, strict=True)}
    assert seen == {"rr", *(a + b for a in "pqs" for b in "pqs")}
    assert {text[-1] for text in examples.texts[examples.sample(3, RNGS[0])]} == set("pqs")


def test_negatives_come_from_the_anchors_own_table():
    examples = Examples.gather(table(list("pqr"), "a"), table(list("stu"), "b"), None, 9)
    assert {
        frozenset(rows) for rows in plan_batches(examples, 4, 3, lambda t, _: np.zeros(6, int), RNGS[0])
    } == {
        frozenset({0, 1, 2}),
        frozenset({3, 4, 5}),
    }
    left_out = examples.batch(np.array([0, 1, 3]), RNGS[0]).no_negatives()
    assert left_out.int().tolist() == [[1, 0, 1], [0, 1, 1], [1, 1, 1]]


def test_a_match_with_an_unknown_id_is_refused():
    with pytest.raises(UserError, match="not in the tables"):
        Examples.gather(table(["p"], "a"), None, pd.DataFrame({"left_id": ["a0"], "right_id": ["z"]}), 9)


def test_each_epoch_shows_every_record_once_in_batches_of_one_group():
    examples = Examples.gather(table([f"{g} {n}" for g in "abc" for n in range(4)], "a"), None, None, 9)
    batches = plan_batches(examples, 6, 4, lambda texts, _: np.array([ord(t[-3]) for t in texts]), RNGS[0])
    assert Counter(np.concatenate(batches)) == dict.fromkeys(range(12), 2)
    assert all(len({text[-3] for text in examples.texts[rows]}) == 1 for rows in batches)
