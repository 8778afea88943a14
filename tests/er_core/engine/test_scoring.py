import numpy as np
import pytest

from er_core import engine
from er_core.engine import scoring


@pytest.mark.parametrize("link", [False, True])
def test_the_sieve_spares_most_pairs_loses_hardly_a_match_and_ignores_sharding(generated, link, monkeypatch):
    table, _ = generated(8000)
    tables = [table[:4000], table[4000:]] if link else [table]
    job = engine.Job.prepare(tables, [(name,) * len(tables) for name in table], link)
    candidates = engine.retrieve(job)
    model = engine.learn(job, candidates)
    every = engine.score(job, candidates, model).probability

    monkeypatch.setattr(scoring, "FEWEST_PAIRS", 0)
    monkeypatch.setattr(scoring, "SAMPLE_PAIRS", 15_000)
    sifted = engine.score(job, candidates, model).probability
    odds = scoring.candidate_odds(job, candidates, model)

    assert np.mean(odds == scoring.HOPELESS_ODDS) > 0.5
    assert np.sum((every > 0.5) != (sifted > 0.5)) < 0.005 * np.sum(every > 0.5)
    parts = [scoring.candidate_odds(job, candidates, model, part, 3) for part in (1, 2, 3)]
    assert np.array_equal(np.concatenate(parts), odds)
