import json

import numpy as np
import pytest
from gensim.models.fasttext import FastText, save_facebook_model
from safetensors.numpy import save_file

from er_core.errors import UserError
from er_core.matching.neural.embeddings import DEFAULT_CHECKPOINTS, SHAPE_WIDTH, load_embeddings

PIECES = ["[UNK]", "ink", "a", "##1", "##2", "7"]


@pytest.fixture
def folder(tmp_path):
    model = {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {piece: number for number, piece in enumerate(PIECES)},
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps({"version": "1.0", "model": model}))
    table = np.eye(len(PIECES), dtype=np.float16)
    save_file({"bert.embeddings.word_embeddings.weight": table}, tmp_path / "model.safetensors")
    return tmp_path


@pytest.fixture
def fasttext(tmp_path):
    model = FastText([["black", "ink", "tank"]] * 5, vector_size=6, min_count=1, bucket=50, workers=1)
    save_facebook_model(model, str(tmp_path / "model.bin"))
    return model


def test_a_word_is_the_weighted_mean_of_its_pieces(folder):
    vectors = load_embeddings("subword", str(folder)).vectors(["ink", "a21"])[:, :-SHAPE_WIDTH]
    weights = np.array([0, 0, 1, 3**-0.5, 2**-0.5, 0])
    assert np.allclose(vectors, [[0, 8, 0, 0, 0, 0], 8 * weights / weights.sum()])


def test_shape_tells_kind_and_length_alone(folder):
    words = ["ink", "cyan", "printer", "777", "a12"]
    shapes = load_embeddings("subword", str(folder)).vectors(words)[:, -SHAPE_WIDTH:]
    assert (shapes[0] == shapes[1]).all()
    assert len(np.unique(shapes, axis=0)) == 4


def test_default_model_tells_codes_apart_and_needs_no_network_once_cached(monkeypatch):
    words = ["4546b001", "4547b001", "a12b34", "a34b12", "black", "white", "printer"]
    vectors = load_embeddings("subword", DEFAULT_CHECKPOINTS["subword"]).vectors(words)
    assert len(np.unique(vectors.round(2), axis=0)) == len(words)
    black, white, printer = vectors[-3:, :-SHAPE_WIDTH]
    assert black @ white > black @ printer

    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: pytest.fail("asked the hub"))
    assert (load_embeddings("subword", DEFAULT_CHECKPOINTS["subword"]).vectors(words) == vectors).all()


@pytest.mark.parametrize("file_name", ["", "model.bin"])
def test_fasttext_gives_the_trained_vectors_for_known_and_new_words(fasttext, tmp_path, file_name):
    embeddings = load_embeddings("fasttext", str(tmp_path / file_name))
    assert np.allclose(embeddings.vectors(["ink", "inkjet"]), fasttext.wv[["ink", "inkjet"]], atol=1e-6)
    assert embeddings.vectors([]).shape == (0, 6)


@pytest.mark.parametrize("kind", DEFAULT_CHECKPOINTS)
def test_a_missing_checkpoint_is_named(kind, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for checkpoint in ("erflow/no-such-model", str(tmp_path / "absent"), str(tmp_path)):
        with pytest.raises(UserError) as raised:
            load_embeddings(kind, checkpoint)
        assert repr(checkpoint) in str(raised.value)


@pytest.mark.parametrize(
    ("kind", "file_name"),
    [("subword", "tokenizer.json"), ("subword", "model.safetensors"), ("fasttext", "model.bin")],
)
@pytest.mark.parametrize("kept", [slice(3), slice(None, None, -1), slice(95), slice(-130)])
def test_a_damaged_checkpoint_is_named(folder, fasttext, kind, file_name, kept):
    path = folder / file_name
    path.write_bytes(path.read_bytes()[kept])
    with pytest.raises(UserError) as raised:
        load_embeddings(kind, str(folder))
    assert repr(str(folder)) in str(raised.value)
