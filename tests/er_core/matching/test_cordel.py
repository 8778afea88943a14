import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from gensim.models.fasttext import FastText, save_facebook_model
from sklearn.metrics import f1_score, precision_recall_curve

from er_core.errors import UserError
from er_core.matching.cordel import CordelMatcher
from er_core.matching.registry import MATCHERS

COLOURS = ["black", "cyan", "magenta", "yellow"]


def inks(products=200):
    """Both shops sell every ink. A non-match differs from its partner only in colour."""
    rows = [
        (f"cli-{at // 4} {COLOURS[at % 4]} ink", ["canon", "epson", ""][at // 4 % 3])
        for at in range(products)
    ]
    left = pd.DataFrame(rows, columns=["title", "brand"], index=[f"a{at}" for at in range(products)])
    right = left.assign(title=left["title"] + " tank").set_axis([f"b{at}" for at in range(products)])
    pairs = pd.DataFrame(
        [(f"a{at}", f"b{at ^ shift}", int(shift == 0)) for at in range(products) for shift in range(3)],
        columns=["left_id", "right_id", "label"],
    )
    return left, right, pairs[:270], pairs[270:450], pairs[450:]


LEFT, RIGHT, TRAIN, VALID, TEST = inks()


def fit(left=LEFT, right=RIGHT, train=TRAIN, valid=VALID, seed=0, **settings):
    return CordelMatcher(**{"epochs": 3, **settings}).fit(left, right, train, valid, seed)


def scores(matcher):
    return matcher.score(LEFT, RIGHT, TEST).tolist()


def save_fasttext(path, seed):
    sentences = [title.split() for title in RIGHT["title"]]
    model = FastText(sentences, vector_size=16, min_count=1, bucket=500, workers=1, seed=seed)
    save_facebook_model(model, str(path))


@pytest.fixture(scope="module")
def matcher():
    return fit()


def test_defaults_learn_that_a_colour_is_a_difference():
    matcher = CordelMatcher().fit(LEFT, RIGHT, TRAIN, VALID)
    assert f1_score(TEST["label"], matcher.score(LEFT, RIGHT, TEST) >= matcher.threshold) > 0.95


def test_threshold_gives_the_best_f1_on_validation(matcher):
    found = matcher.score(LEFT, RIGHT, VALID)
    precision, recall, _ = precision_recall_curve(VALID["label"], found)
    best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12))
    assert f1_score(VALID["label"], found >= matcher.threshold) == pytest.approx(best)


def test_loads_as_saved(matcher, tmp_path):
    matcher.save(tmp_path)
    loaded = MATCHERS.load(tmp_path)
    assert (scores(loaded), loaded.threshold) == (scores(matcher), matcher.threshold)
    assert {path.suffix for path in tmp_path.rglob("*.*")} == {".json", ".npy"}

    (tmp_path / "arrays" / "group_biases.npy").unlink()
    with pytest.raises(UserError, match="missing or damaged"):
        MATCHERS.load(tmp_path)


def test_its_settings_are_checked_without_importing_torch():
    script = """
import sys
from er_core.matching.registry import MATCHERS
MATCHERS.create("cordel", {"epochs": 3})
assert not {"torch", "huggingface_hub", "gensim"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_seed_matters(matcher):
    assert scores(fit(seed=1)) != scores(matcher)


def test_a_score_does_not_depend_on_the_other_pairs(matcher, monkeypatch):
    together = scores(matcher)
    assert matcher.score(LEFT, RIGHT, TEST[7:8]).tolist() == together[7:8]
    assert matcher.score(LEFT, RIGHT, TEST[:0]).shape == (0,)
    monkeypatch.setattr("er_core.matching.aligned.CHUNK_CELLS", 26)
    assert scores(matcher) == together


def test_global_state_is_left_alone(tmp_path):
    def state():
        legacy = np.random.get_state()  # noqa: NPY002
        return (
            random.getstate(),
            legacy[1].tolist(),
            legacy[2],
            torch.get_rng_state().tolist(),
            torch.get_num_threads(),
        )

    before = state()
    fit().save(tmp_path)
    scores(MATCHERS.load(tmp_path))
    assert state() == before


@pytest.mark.parametrize("cells", [[""], ["黑色墨水", "чёрные чернила", "حبر أسود", "", "काली स्याही 🖨"]])
def test_one_column_of_empty_or_non_latin_cells(cells):
    left, right = (
        pd.DataFrame({"name": np.resize(cells, len(table))}, table.index) for table in (LEFT, RIGHT)
    )
    found = fit(left, right).score(left, right, TEST)
    assert ((found > 0) & (found < 1)).all()
    assert (len(set(found)) > 1) == (len(cells) > 1)


def test_without_validation_pairs_the_threshold_is_a_half():
    assert fit(valid=VALID[:0]).threshold == 0.5


def test_columns_pair_up_by_name(matcher):
    right = RIGHT[["brand", "title"]].assign(note="only here")
    assert fit(right=right).score(LEFT, right, TEST).tolist() == scores(matcher)
    with pytest.raises(UserError, match="'brand'"):
        matcher.score(LEFT, RIGHT[["title"]], TEST)


def test_training_needs_both_labels():
    with pytest.raises(UserError, match="both matches and non-matches"):
        fit(train=TRAIN[TRAIN["label"] == 0])


def test_paper_profile_learns_on_fasttext_and_refuses_a_changed_checkpoint(tmp_path):
    save_fasttext(tmp_path / "tiny.bin", seed=0)
    settings = {"checkpoint": str(tmp_path / "tiny.bin"), "learning_rate": 0.01, "epochs": 40}
    matcher = MATCHERS.create("cordel", settings, "paper").fit(LEFT, RIGHT, TRAIN, VALID)
    assert f1_score(TEST["label"], np.array(scores(matcher)) >= matcher.threshold) > 0.9
    assert matcher.parameter_count == 4 * (16 + 1) * 64 + (4 * 64 + 1) * 256 + (256 + 1) * 2
    matcher.save(tmp_path / "model")
    assert scores(MATCHERS.load(tmp_path / "model")) == scores(matcher)

    save_fasttext(tmp_path / "tiny.bin", seed=1)
    with pytest.raises(UserError, match=r"tiny\.bin' has changed"):
        MATCHERS.load(tmp_path / "model")


def test_settings_name_the_checkpoint_in_use():
    assert MATCHERS.create("cordel", {}, "paper").settings()["checkpoint"] == "facebook/fasttext-en-vectors"


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("embeddings", "glove"),
        ("learning_rate", 0),
        ("dropout", 1),
        ("batch_size", 0),
        ("epochs", 0),
        ("patience", 0),
    ],
)
def test_a_bad_setting_is_named(setting, value):
    with pytest.raises(UserError, match=setting):
        MATCHERS.create("cordel", {setting: value})


@pytest.mark.parametrize(
    ("module", "embeddings", "extra"),
    [("torch", "subword", "neural"), ("gensim", "fasttext", "fasttext")],
)
def test_a_missing_extra_gives_the_install_command(module, embeddings, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UserError, match=rf"{extra} extra, run: .* install .*'{module}>="):
        MATCHERS.create("cordel", {"embeddings": embeddings})
