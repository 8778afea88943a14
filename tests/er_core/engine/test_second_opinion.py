from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import er_core
from er_core import engine
from er_core.engine.second_opinion import trained_weights


def learned(table):
    job = engine.Job.prepare([table], [(name,) for name in table], link=False)
    candidates = engine.retrieve(job)
    return job, candidates, engine.learn(job, candidates)


@pytest.mark.parametrize("kind", ["people", "products"])
def test_the_compiled_network_equals_the_one_that_is_trained(generated, kind, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    from train_second_opinion import heard_together, lesson_of, network

    table, entity = generated(120, kind)
    lesson = lesson_of(table, entity, size=10**9)
    weights = {name: torch.from_numpy(values) for name, values in trained_weights().items()}
    expected = heard_together(lesson, network(weights, *map(torch.from_numpy, lesson.inputs)).numpy())

    job, candidates, model = learned(table)
    np.testing.assert_allclose(model.odds(job, candidates.left, candidates.right), expected, atol=1e-3)


def test_it_makes_no_difference_which_record_is_on_the_left(generated):
    job, candidates, model = learned(generated(200, "products")[0])
    ways = (candidates.left, candidates.right), (candidates.right, candidates.left)
    np.testing.assert_allclose(*(model.odds(job, *pairs) for pairs in ways), atol=1e-3)


def test_it_improves_on_the_mixture_where_a_title_says_everything(generated):
    table, entity = generated(400, "products")
    job, candidates, model = learned(table[["title"]])
    entity_of_row = pd.Series(entity).groupby(job.row_of).first().to_numpy()
    is_match = entity_of_row[candidates.left] == entity_of_row[candidates.right]
    heard, alone = (
        f1_score(is_match, mixture.pair_odds(job, candidates.left, candidates.right) > 0)
        for mixture in (model.mixture, replace(model.mixture, second_opinion=None))
    )
    assert heard > alone + 0.15


def test_a_saved_model_keeps_its_network_when_the_weights_change(generated, tmp_path, monkeypatch):
    table = generated(200)[0].reset_index()
    result = er_core.dedupe(table)
    result.save(tmp_path / "result")
    monkeypatch.setitem(trained_weights(), "output", -trained_weights()["output"])

    assert not er_core.dedupe(table).matches.equals(result.matches)
    again = er_core.dedupe(table, model=tmp_path / "result" / "model")
    pd.testing.assert_frame_equal(again.matches, result.matches)
