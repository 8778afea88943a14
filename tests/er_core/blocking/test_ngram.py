import math
import string
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from er_core.blocking.ngram import NgramBlocker
from er_core.errors import UserError
from er_core.evaluation.pairs import among

_rng = np.random.default_rng(0)
WORDS = ["".join(_rng.choice(list(string.ascii_lowercase), _rng.integers(4, 9))) for _ in range(4000)]


def texts(rng, rows, length, words=WORDS, between=" "):
    return [between.join(row) for row in rng.choice(words, (rows, length))]


def table(**columns):
    return pd.DataFrame(columns).rename(index=str)


def same_rows(records):
    return pd.DataFrame({"left_id": records.index, "right_id": records.index})


def recall(left, right, matches, k=5, blocker=None):
    blocker = blocker or NgramBlocker().fit(left, right)
    return among(matches, blocker.retrieve(blocker.build_index(right), left, k)).mean()


def weighted_terms(records, weights):
    for _, record in records.iterrows():
        terms = {}
        for column, cell in record.items():
            for word in cell.split():
                for term in [("word", word), *(f" {word} "[at : at + 3] for at in range(len(word)))]:
                    terms[term] = max(terms.get(term, 0), weights[column])
        yield terms


def cosines(queries, corpus, blocker):
    indexed = list(weighted_terms(corpus, blocker.corpus_weights))
    frequency = Counter(term for terms in indexed for term in terms)

    def unit(terms):
        vector = {t: w * math.log((len(corpus) + 1) / (frequency[t] + 0.5)) for t, w in terms.items()}
        return {term: value / math.hypot(*vector.values()) for term, value in vector.items()}

    asked, indexed = map(unit, weighted_terms(queries, blocker.query_weights)), list(map(unit, indexed))
    return np.array([[sum(a[term] * b.get(term, 0) for term in a) for b in indexed] for a in asked])


@pytest.mark.parametrize("competition", [0, 2])
@pytest.mark.parametrize("shard_size", [7, 1000])
def test_scores_are_tfidf_cosines_over_words_and_trigrams(competition, shard_size):
    rng, words = np.random.default_rng(1), [*WORDS[:40], "a", "ab", "abc", "abcd"]
    corpus = table(name=texts(rng, 30, 3, words), note=["", *texts(rng, 29, 2, words)])
    queries = table(title=["", *texts(rng, 19, 4, [*words, *WORDS[40:60]])])
    blocker = NgramBlocker(competition=competition, shard_size=shard_size)
    blocker.query_weights, blocker.corpus_weights = {"title": 0.7}, {"name": 1, "note": 0.4}
    expected = cosines(queries, corpus, blocker)
    expected *= (expected / expected.max(axis=0)) ** competition
    found = blocker.retrieve(blocker.build_index(corpus), queries, 5)
    chosen = expected[found["left_id"].astype(int), found["right_id"].astype(int)]
    np.testing.assert_allclose(found["score"], chosen, atol=1e-5)
    np.testing.assert_allclose(found["score"], -np.sort(-expected)[:, :5].ravel(), atol=1e-5)


def test_without_competition_a_query_is_answered_the_same_alone(generated):
    blocker = NgramBlocker(competition=0).fit(generated.left, generated.right)
    index = blocker.build_index(generated.right)
    together = blocker.retrieve(index, generated.left, 5)
    pd.testing.assert_frame_equal(blocker.retrieve(index, generated.left[:1], 5), together[:5])


USELESS_COLUMNS = {
    "long": lambda rng, rows: texts(rng, rows, 200),
    "noisy": lambda rng, rows: texts(rng, rows, 4),
    "random keys": lambda rng, rows: [rng.bytes(16).hex() for _ in range(rows)],
    "constant": lambda rng, rows: texts(rng, 1, 60) * rows,
    "boilerplate": lambda rng, rows: rng.choice(texts(rng, 150, 40), rows),
}


@pytest.mark.parametrize("shape", USELESS_COLUMNS)
def test_recall_holds_beside_a_useless_column(generated, shape):
    left, right, matches = generated.left, generated.right, generated.matches
    cells = USELESS_COLUMNS[shape](np.random.default_rng(2), len(left) + len(right))
    burdened = recall(left.assign(extra=cells[: len(left)]), right.assign(extra=cells[len(left) :]), matches)
    assert burdened >= recall(left, right, matches) - 0.01
    assert burdened > 0.96


def test_a_long_column_counts_when_it_is_the_one_that_tells():
    rng = np.random.default_rng(3)
    left = table(colour=texts(rng, 600, 1, WORDS[:5]), story=texts(rng, 600, 80))
    retold = [" ".join(story.split()[:30] + texts(rng, 30, 1)) for story in left["story"]]
    assert recall(left, left.assign(story=retold), same_rows(left), k=1) > 0.99


@pytest.mark.parametrize(("vocabulary", "length"), [(40, 10), (200, 6)])
def test_recall_holds_when_every_word_is_common(vocabulary, length):
    whole = table(text=texts(np.random.default_rng(4), 30_000, length, WORDS[:vocabulary]))
    shortened = whole.assign(text=whole["text"].str.split(n=1).str[1].astype("str"))
    assert recall(whole[:500], shortened, same_rows(whole[:500])) > 0.99


@pytest.mark.parametrize(("first", "letters"), [("一", 300), ("ァ", 80), ("ก", 40)])
def test_recall_holds_for_scripts_without_spaces(first, letters):
    alphabet = [chr(ord(first) + offset) for offset in range(letters)]
    left = table(name=texts(np.random.default_rng(5), 3000, 12, alphabet, between=""))
    right = left.assign(name=[name[8:] + name[:3] + first + name[4:7] for name in left["name"]])
    assert recall(left, right, same_rows(left), k=1) > 0.99


@pytest.mark.parametrize("one_table", [False, True])
def test_labels_improve_the_column_weights(one_table):
    """Housemates share an address and a telephone, so without labels they look like the partners."""
    rng, rows = np.random.default_rng(6), 900
    homes = table(address=texts(rng, rows, 4), phone=texts(rng, rows, 2))
    names = texts(rng, rows, 2)
    left = homes.assign(name=names)
    moved = homes.iloc[rng.permutation(rows)].set_axis(homes.index)
    right = pd.concat([moved.assign(name=names), *(homes.assign(name=texts(rng, rows, 2)) for _ in range(2))])
    right.index = [f"b{row}" for row in range(len(right))]
    matches = pd.DataFrame({"left_id": left.index, "right_id": right.index[:rows]})
    tables = (pd.concat([left, right]), None) if one_table else (left, right)
    taught = NgramBlocker(supervised=True).fit(*tables, matches[:100])
    untaught = NgramBlocker().fit(*tables)
    assert taught.query_weights["name"] > 2 * taught.query_weights["address"]
    assert (
        recall(left, right, matches[100:], 2, taught) > 0.95 > recall(left, right, matches[100:], 2, untaught)
    )


def test_labels_do_no_harm_on_ordinary_tables(generated):
    left, right, matches = generated.left, generated.right, generated.matches
    taught = NgramBlocker(supervised=True).fit(left, right, matches[::2])
    assert recall(left, right, matches[1::2], 1, taught) >= recall(left, right, matches[1::2], 1) - 0.005


def test_a_known_match_with_an_unknown_id_is_refused(generated):
    with pytest.raises(UserError, match="nobody"):
        NgramBlocker().fit(generated.left, generated.right, generated.matches.assign(right_id="nobody"))


def test_the_spelling_of_dates_changes_nothing():
    rng = np.random.default_rng(7)
    days = pd.Series(pd.to_datetime(rng.integers(10_000, size=200), unit="D"))
    plain = table(name=texts(rng, 200, 1, WORDS[:9]), born=days.dt.strftime("%Y-%m-%d"))
    respelled = plain.assign(born=days.dt.strftime("%d %b %Y").tolist())
    assert recall(respelled, plain, same_rows(plain), k=1) == 1


def test_whole_words_count_for_more_in_a_crowded_table(monkeypatch):
    corpus = table(name=["ab hjklqwrtzuiop", "cd hjklqwrtzuiox", *WORDS[:50]])
    query = table(name=["ab hjklqwrtzuioy"])

    def lead():
        blocker = NgramBlocker(competition=0)
        first, second = blocker.retrieve(blocker.build_index(corpus), query, 2)["score"]
        return first / second

    usual = lead()
    monkeypatch.setattr("er_core.blocking.ngram._UNCROWDED", 10)
    assert lead() > 1.1 * usual
