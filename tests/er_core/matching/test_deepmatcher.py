import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from er_core.errors import UserError
from er_core.matching.aligned import RecordPairs
from er_core.matching.neural.deepmatcher_layers import BiGru, SoftAlignment, both
from er_core.matching.neural.word_sequences import SifStatistics, word_sequences
from er_core.matching.registry import MATCHERS

NAMES = [name for name in MATCHERS.names() if name.startswith("deepmatcher")]
LEFT = pd.DataFrame({"name": ["red ink ink", "blue pen", ""], "brand": ["acme", "", "ox co"]}).rename(
    index=str
)
RIGHT = pd.DataFrame({"name": ["ink", "a blue pen set", "pad"], "brand": ["acme", "ox", ""]}).rename(
    index=str
)
PAIRS = pd.DataFrame(
    [(a, b, int(a == b)) for a in "012" for b in "012"], columns=["left_id", "right_id", "label"]
)


class Spelling:
    dimension = 4

    def vectors(self, words):
        return np.array([np.random.default_rng(list(word.encode())).normal(size=4) for word in words], "f4")


@pytest.fixture
def small_embeddings(monkeypatch):
    monkeypatch.setattr("er_core.matching.neural.base.load_embeddings", lambda *_: Spelling())


def test_the_two_grus_are_torchs_bidirectional_one_on_packed_sequences():
    ours, oracle = BiGru(3, 8), torch.nn.GRU(3, 4, batch_first=True, bidirectional=True)
    backward = {f"{name}_reverse": weights for name, weights in ours.back.state_dict().items()}
    oracle.load_state_dict(ours.onward.state_dict() | backward)
    words, lengths = torch.randn(3, 5, 3), torch.tensor([5, 3, 1])
    real = torch.arange(5) < lengths[:, None]
    states, last = ours(words, real)
    packed, expected_last = oracle(pack_padded_sequence(words, lengths, batch_first=True))
    torch.testing.assert_close(states[real], pad_packed_sequence(packed, batch_first=True)[0][real])
    torch.testing.assert_close(last, torch.cat(list(expected_last), dim=1))


def test_alignment_is_attention_over_the_partners_words_alone():
    layer, words, lengths = SoftAlignment(6, 6, 4, both), torch.randn(4, 5, 6), [5, 2, 1, 3]
    found = layer(words, words, torch.arange(5) < torch.tensor(lengths)[:, None])
    for cell, partner in enumerate([2, 3, 0, 1]):
        own, other = words[cell, : lengths[cell]], words[partner, : lengths[partner]]
        attend = torch.nn.functional.scaled_dot_product_attention
        aligned = attend(layer.keys(own), layer.keys(other), other, scale=1)
        torch.testing.assert_close(found[cell, : len(own)], layer.comparison(torch.hstack([own, aligned])))
        assert not found[cell, len(own) :].any()


def test_a_batch_holds_each_cells_first_words_in_order():
    vectors, names, brands = word_sequences(RecordPairs(LEFT, RIGHT), Spelling(), 3).take(np.array([2, 1]))
    assert (names.shape, brands.shape, len(vectors)) == ((4, 4), (4, 3), 7)
    assert not vectors[names[0]].any()
    assert (vectors[names[3]] == [*Spelling().vectors(["a", "blue", "pen"]), np.zeros(4)]).all()


def test_sif_follows_its_formula():
    cells = [cell.split() for cell in [*LEFT["name"], *RIGHT["name"]]]
    every = [word for cell in cells for word in cell]
    sums = np.zeros((6, 4))
    for row, cell in enumerate(cells):
        for word in cell:
            weight = 1e-3 / (1e-3 + every.count(word) / len(every)) / len(cell) ** 0.5
            sums[row] += weight * Spelling().vectors([word])[0]
    first = np.linalg.svd(sums)[2][0]
    found = SifStatistics.of(RecordPairs(LEFT, RIGHT), Spelling()).summed(LEFT, RIGHT, Spelling())
    expected = sums - np.outer(sums @ first, first)
    np.testing.assert_allclose(np.vstack([found[:, 0], found[:, 2]]), expected, atol=1e-7)


@pytest.mark.parametrize("name", NAMES)
def test_the_paper_profile_trains_and_loads(name, small_embeddings, tmp_path):
    matcher = MATCHERS.create(name, {"epochs": 1}, "paper").fit(LEFT, RIGHT, PAIRS, PAIRS)
    assert matcher.settings()["checkpoint"] == "facebook/fasttext-en-vectors"
    matcher.save(tmp_path)
    scores = matcher.score(LEFT, RIGHT, PAIRS)
    assert len(set(scores)) == len(PAIRS)
    assert (MATCHERS.load(tmp_path).score(LEFT, RIGHT, PAIRS) == scores).all()


@pytest.mark.parametrize("name", NAMES)
def test_runs_under_mixed_precision(name, small_embeddings, monkeypatch):
    def scores():
        return MATCHERS.create(name, {"epochs": 1}).fit(LEFT, RIGHT, PAIRS, PAIRS).score(LEFT, RIGHT, PAIRS)

    full = scores()
    monkeypatch.setattr("er_core.matching.neural.training.mixed_precision", lambda _: torch.autocast("cpu"))
    assert 0 < np.abs(scores() - full).max() < 0.1


def test_resumes_only_the_same_data_settings_and_seed(small_embeddings, tmp_path, monkeypatch, caplog):
    def resumes(left=LEFT, seed=0, **settings):
        caplog.clear()
        matcher = MATCHERS.create("deepmatcher-sif", {"epochs": 1, **settings}).resume_from(tmp_path)
        matcher.fit(left, RIGHT, PAIRS, PAIRS, seed)
        return "Resuming" in caplog.text

    monkeypatch.setattr("er_core.neural.resume.SAVE_EVERY_SECONDS", 0)
    caplog.set_level("INFO", "erflow.training")
    for change in ({"left": LEFT.assign(brand="x")}, {"seed": 1}, {"decay": 0.5}):
        assert [resumes(), resumes(), resumes(**change)] == [False, True, False]


@pytest.mark.parametrize(
    "setting", ["max_steps", "decay", "hidden_size", "word_size", "summary_size", "max_words"]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(UserError, match=setting):
        MATCHERS.create("deepmatcher-hybrid", {setting: -1})


def test_imports_without_the_products_other_dependencies():
    script = """
import sys
sys.modules.update(dict.fromkeys(["pyarrow", "pydantic", "prefect", "lightgbm", "rapidfuzz", "sqlalchemy"]))
import er_core.matching.cordel, er_core.matching.deepmatcher, er_core.matching.registry
from er_core.matching.neural import cordel_network, deepmatcher_networks, training
"""
    subprocess.run([sys.executable, "-c", script], check=True)
