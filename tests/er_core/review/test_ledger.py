from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from er_core.data.tables import read_table
from er_core.evaluation.entities import entities_of
from er_core.resolve.answer_log import AnswerLog
from er_core.resolve.records import Records
from er_core.review.ledger import Conflict, Ledger, Rule, labels_of

SIZE = 8
TAGS = np.array([1, 2, 1, 0, 0, 0, 0, 0])


@pytest.fixture(scope="module")
def records():
    return Records([read_table(pd.DataFrame({"id": list("abcdefgh"), "name": list("stuvwxyz")}))], [1])


def can_hold(labels):
    matches = np.array([pair for pair, label in labels.items() if label], int).reshape(-1, 2)
    entity = entities_of(SIZE, *matches.T)
    apart = [pair for pair, label in labels.items() if not label] + [(0, 1), (1, 2)]
    return all(entity[a] != entity[b] for a, b in apart)


@pytest.mark.parametrize("seed", range(2))
def test_an_answer_is_refused_exactly_when_the_answers_named_rule_it_out(records, tmp_path, seed):
    ledger, expected = Ledger(tmp_path, records, [Rule(TAGS, "they differ")]), {}
    rng, pairs, refused = np.random.default_rng(seed), list(combinations(range(SIZE), 2)), 0
    for _ in range(50):
        pair, label = pairs[rng.integers(len(pairs))], int(rng.integers(2))
        if rng.random() < 0.25:
            ledger.withdraw([pair], label, "here")
            expected = {known: given for known, given in expected.items() if (known, given) != (pair, label)}
            continue
        possible = [
            one for one in (0, 1) if expected.get(pair, one) == one and can_hold(expected | {pair: one})
        ]
        assert ledger.verdict(pair) == (possible[0] if len(possible) == 1 else None)
        outcome = ledger.add([pair], label, "here")
        assert isinstance(outcome, Conflict) == (label not in possible)
        if label in possible:
            expected[pair] = label
        else:
            refused += 1
            named = {earlier: expected[earlier] for earlier in outcome.pairs}
            assert pair in named or not can_hold(named | {pair: label})
    assert refused
    assert ledger.labels == expected == labels_of(AnswerLog(tmp_path).answers(records))


def test_several_answers_are_saved_all_or_none(records, tmp_path):
    ledger = Ledger(tmp_path, records)
    ledger.add([(0, 2)], 1, "here")
    assert ledger.add([(0, 1), (0, 2)], 0, "here").pairs == [(0, 2)]
    assert Ledger(tmp_path, records).labels == {(0, 2): 1}


def test_of_two_reviews_that_disagree_at_once_only_one_is_saved(records, tmp_path):
    ledgers = [Ledger(tmp_path, records) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        for pair in [(0, 1), (2, 3), (4, 5), (6, 7)]:
            calls = [pool.submit(ledger.add, [pair], label, "here") for label, ledger in enumerate(ledgers)]
            assert sorted(isinstance(call.result(), Conflict) for call in calls) == [False, True]
    assert len(AnswerLog(tmp_path).rows()) == 4
