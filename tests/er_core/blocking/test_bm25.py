import numpy as np
import pandas as pd
import pytest
from rank_bm25 import BM25Okapi

from er_core.blocking.bm25 import Bm25Blocker


def table(rng, rows, vocabulary):
    frequency = 1 / np.arange(1, vocabulary + 1)
    words = [f"w{number}" for number in range(vocabulary)]
    cells = [
        [" ".join(rng.choice(words, rng.integers(7), p=frequency / frequency.sum())) for _ in range(2)]
        for _ in range(rows)
    ]
    return pd.DataFrame(cells, columns=["a", "b"]).rename(index=str)


def tokens(records):
    return [" ".join(row).split() for row in records.to_numpy()]


@pytest.mark.parametrize(
    ("rows", "vocabulary", "k", "settings"),
    [
        (200, 80, 200, {}),
        (200, 80, 5, {"k1": 0.9, "b": 0.4, "epsilon": 0.5, "shard_size": 64}),
        (200, 80, 5, {"k1": 3, "b": 0, "epsilon": 0}),
        (50, 3, 10, {}),  # every word is in most records, so weights are negative
        (2, 6, 2, {}),
        (4000, 900, 10, {}),
    ],
)
def test_scores_and_choices_are_those_of_rank_bm25(rows, vocabulary, k, settings):
    rng = np.random.default_rng(rows)
    corpus, queries = table(rng, rows, vocabulary), table(rng, 30, vocabulary + 5)
    oracle = BM25Okapi(tokens(corpus), **{name: settings[name] for name in settings.keys() - {"shard_size"}})
    found = Bm25Blocker(**settings).block(queries, corpus, k).set_index("left_id")
    for query_id, query in zip(queries.index, tokens(queries), strict=True):
        expected, hits = oracle.get_scores(query), found.loc[query_id]
        np.testing.assert_allclose(hits["score"], expected[hits["right_id"].astype(int)], atol=1e-4)
        np.testing.assert_allclose(hits["score"], np.sort(expected)[::-1][:k], atol=1e-4)
