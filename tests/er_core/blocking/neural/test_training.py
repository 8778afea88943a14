"""The shared loop, and what each objective adds to it."""

import logging
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file, save_file

from er_core.blocking.neural.encoder import Encoder
from er_core.blocking.neural.examples import Examples
from er_core.blocking.neural.training import Training
from er_core.errors import UserError
from er_core.evaluation.pairs import among


def weights(blocker):
    return torch.cat([weight.flatten() for weight in blocker.encoder.parameters()])


def objective_and_batch(blocker, table):
    objective = blocker.objective(blocker.encoder)
    return objective, Examples.gather(table, None, None, 128).batch(np.arange(12), np.random.default_rng(0))


def test_supervision_teaches_matches_that_share_nothing(name, tiny, tiny_checkpoint, tmp_path):
    # SPLADE has no gradient between records without a common term, so its head starts with more of them.
    checkpoint = shutil.copytree(tiny_checkpoint, tmp_path / "wordy")
    tensors = load_file(tiny_checkpoint / "model.safetensors")
    save_file(
        tensors | {"cls.predictions.bias": tensors["cls.predictions.bias"] / 4},
        checkpoint / "model.safetensors",
    )
    extra = {"checkpoint": str(checkpoint), "start_terms": 200} if name == "splade" else {}
    rng = np.random.default_rng(0)
    left, right = (
        pd.DataFrame({"t": ["".join(rng.choice(list(letters), 6)) for _ in range(16)]}, index=list(ids))
        for letters, ids in [("abcdefghijklm", "abcdefghijklmnop"), ("nopqrstuvwxyz", "ABCDEFGHIJKLMNOP")]
    )
    matches = pd.DataFrame({"left_id": left.index, "right_id": right.index})

    def recall(supervised):
        settings = {"steps": 30, "batch_size": 32, "learning_rate": 0.01, "trained_layers": None}
        blocker = tiny(name, supervised=supervised, **settings, **extra).fit(left, right, matches)
        assert blocker.uses_labels == supervised
        return among(matches, blocker.retrieve(blocker.build_index(right), left, 2)).mean()

    assert recall(True) > 0.7 > 0.4 > recall(False)


def test_a_crashed_run_resumes_and_ends_as_an_unbroken_one(name, tiny, people, tmp_path, monkeypatch):
    def fit(folder, seed=0):
        blocker = tiny(name, steps=5, dropout=True)
        return weights(blocker.resume_from(tmp_path / folder).fit(people.left, seed=seed))

    def crashing_once(self, step, *arguments):
        steps.append(step)
        if steps == [0, 1, 2, 3]:
            raise KeyboardInterrupt
        return backward(self, step, *arguments)

    unbroken, backward, steps = fit("unbroken"), Training._backward, []
    monkeypatch.setattr("er_core.neural.resume.SAVE_EVERY_SECONDS", 0)
    monkeypatch.setattr(Training, "_backward", crashing_once)
    with pytest.raises(KeyboardInterrupt):
        fit("crashed")
    assert torch.equal(fit("crashed"), unbroken)
    assert steps == [0, 1, 2, 3, 3, 4]
    assert not torch.equal(fit("crashed", seed=1), unbroken)
    assert steps[6:] == [0, 1, 2, 3, 4]


def test_progress_is_logged(tiny, people, monkeypatch, caplog):
    monkeypatch.setattr("er_core.neural.progress.REPORT_EVERY_SECONDS", 0)
    with caplog.at_level(logging.INFO, "erflow.training"):
        tiny("deepblocker", steps=2).fit(people.left)
    assert "deepblocker: step 2 of 2, loss" in caplog.text


def test_training_out_of_memory_retries_with_smaller_batches(name, tiny, people, monkeypatch):
    def cramped(self, texts, *arguments):
        if len(texts) > room:
            raise torch.OutOfMemoryError
        return forward(self, texts, *arguments)

    forward, room = Encoder.forward, 8
    monkeypatch.setattr(Encoder, "forward", cramped)
    trained = tiny(name, steps=2, batch_size=32).fit(people.left)
    assert not torch.equal(weights(trained), weights(tiny(name).fit(people.left)))
    room = 1
    with pytest.raises(UserError, match="memory"):
        tiny(name, steps=2).fit(people.left)


def test_steps_scale_with_the_data_up_to_the_budget(tiny):
    def steps(rows, **settings):
        table = pd.DataFrame({"t": [f"{number + 1000}" for number in range(rows)]})  # 7 tokens each
        return tiny("deepblocker", steps=None, epochs=2, **settings).fit(table).trained_steps

    assert [steps(rows, token_budget=7 * 8 * 5) for rows in (1, 4, 16, 400)] == [0, 2, 4, 5]
    assert steps(32, token_budget=None) == 8


def test_only_the_top_layers_learn_and_torchs_generator_is_left_alone(tiny, people):
    state = torch.get_rng_state()
    before, after = (
        tiny("deepblocker", steps=steps, trained_layers=1).fit(people.left).encoder.backbone.state_dict()
        for steps in (0, 2)
    )
    assert {key[:15] for key in before if not torch.equal(before[key], after[key])} == {"encoder.layer.1"}
    assert torch.equal(torch.get_rng_state(), state)


def test_divergence_is_an_error(tiny, people):
    with pytest.raises(UserError, match="diverged"):
        tiny("deepblocker", steps=4, learning_rate=1e30).fit(people.left)


def test_contrievers_keys_trail_its_weights_and_queue_up(tiny, people):
    blocker = tiny("contriever", momentum=0.75, queue_size=20, min_crop=0.999, word_drop=0).fit(people.left)
    objective, batch = objective_and_batch(blocker, people.left)
    first = objective(batch, 1, np.random.default_rng(0))
    objective.after_step()
    # Every key is now there twice. An anchor's own copy as a negative would cost log 2 or more.
    doubled = objective(batch, 1, np.random.default_rng(0))
    assert first < doubled < first + np.log(2) - 0.01
    weight = next(iter(objective.learning.values()))
    weight.data += 1
    objective.after_step()
    torch.testing.assert_close(objective.average_0, weight.data - 0.75)
    assert torch.equal(objective.queued_origins, batch.origins.repeat(2, 1)[:20])


def test_sudowoodo_cuts_one_span_and_groups_like_records(tiny, people):
    objective, _ = objective_and_batch(
        tiny("sudowoodo", cutoff=0.2, clusters=2).fit(people.left), people.left
    )
    mask = (torch.arange(30) < 21).long().repeat(200, 1)
    cut = objective.cut_off(torch.ones(200, 30, 1), mask)[..., 0] == 0
    assert {tuple(row.nonzero()[:, 0].tolist()) for row in cut} == {
        tuple(range(n, n + 4)) for n in range(1, 18)
    }
    texts = np.array(["red ink pen", "usb hub cable", "red ink pens", "usb hub cables"], object)
    groups = objective.groups(texts, np.random.default_rng(0))
    assert groups[0] == groups[2] != groups[1] == groups[3]


def test_the_flops_penalty_makes_splade_sparser(tiny, people):
    def terms(flops_weight):
        settings = {"steps": 15, "learning_rate": 0.01, "cosine": False, "flops_weight": flops_weight}
        blocker = tiny("splade", **settings).fit(people.left)
        return sum(len(record.terms) for record in blocker.encode(people.left))

    assert terms(10) < 0.8 * terms(1e-9)
