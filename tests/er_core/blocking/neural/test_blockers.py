"""Encoding, settings and checkpoints of the five neural blockers."""

import json
import shutil
import subprocess
import sys
from importlib import metadata

import numpy as np
import pandas as pd
import pytest
import torch
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from er_core.blocking.neural.precision import compute_type
from er_core.blocking.neural.serialisation import serialise
from er_core.blocking.registry import BLOCKERS
from er_core.errors import UserError


def library_scores(blocker, queries, corpus):
    """All pairs, through sentence-transformers' own encoding and similarity."""
    model = blocker.encoder.model
    return model.similarity(*(model.encode(serialise(table, 128)) for table in (queries, corpus))).numpy()


def test_candidates_are_the_best_by_sentence_transformers_own_scores(name, tiny, people):
    blocker = tiny(name, steps=2).fit(people.left)
    queries, corpus = people.left[:10], people.right[:30].rename(columns=str.upper).iloc[:, 1:]
    found = blocker.retrieve(blocker.build_index(corpus), queries, 3)
    expected = library_scores(blocker, queries, corpus)
    pairs = queries.index.get_indexer(found["left_id"]), corpus.index.get_indexer(found["right_id"])
    np.testing.assert_allclose(found["score"], expected[pairs], rtol=1e-3)
    np.testing.assert_allclose(found["score"], -np.sort(-expected)[:, :3].ravel(), rtol=1e-3)


def test_markers_are_single_tokens_and_a_text_ends_at_the_limit(name, tiny, people, tmp_path):
    tiny(name).fit(people.left).save(tmp_path)
    encoder = BLOCKERS.load(tmp_path).encoder
    short, long = encoder.tokenise(serialise(pd.DataFrame({"t": ["a", "abcd " * 500]}), 128))
    assert encoder.model.tokenizer.convert_ids_to_tokens(short) == [
        "[CLS]",
        "[COL]",
        "t",
        "[VAL]",
        "a",
        "[SEP]",
    ]
    assert len(long) == 128


def test_half_precision_stays_close_to_float32(tiny, people):
    blocker = tiny("deepblocker").fit(people.left)
    half = blocker.encoder.in_precision(torch.bfloat16).encode(serialise(people.left, 128))
    assert 0 < np.abs(np.array(half) - blocker.encode(people.left)).max() < 0.02


@pytest.mark.parametrize(
    ("cuda", "native", "expected"),
    [(1, 1, torch.bfloat16), (1, 0, torch.float16), (0, 1, torch.bfloat16), (0, 0, torch.float32)],
)
def test_mixed_precision_follows_the_hardware(cuda, native, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: native)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    assert (compute_type("mixed"), compute_type("float32")) == (expected, torch.float32)


def test_encoding_out_of_memory_retries_with_smaller_batches(tiny, people, caplog):
    def cramped(_, arguments):
        if len(arguments[0]["input_ids"]) > 2:
            raise torch.OutOfMemoryError

    blocker = tiny("deepblocker").fit(people.left)
    expected = blocker.encode(people.left[:20])
    blocker.encoder.model[0].register_forward_pre_hook(cramped)
    np.testing.assert_allclose(blocker.encode(people.left[:20]), expected, atol=1e-5)
    assert "Out of memory" in caplog.text


def test_one_table_is_encoded_once(name, tiny, people):
    blocker, table, encoded = tiny(name).fit(people.left), people.left[:20], []
    blocker.encoder.model[0].register_forward_pre_hook(lambda _, given: encoded.extend(given[0]["input_ids"]))
    found = blocker.retrieve(blocker.build_index(table), table, 1, exclude_self=True)
    assert len(encoded) == 20
    expected = np.where(np.eye(20), -np.inf, library_scores(blocker, table, table)).max(axis=1)
    np.testing.assert_allclose(found["score"], expected, rtol=1e-3)


def test_an_empty_corpus_gives_no_candidates(name, tiny, people):
    assert tiny(name).block(people.left[:3], people.right[:0], 5).empty


def test_a_checkpoint_that_cannot_be_had_is_named(name, tiny, people, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match="'nobody/nothing' could not be loaded"):
        tiny(name, checkpoint="nobody/nothing").fit(people.left)


@pytest.mark.parametrize("lost", ["model.safetensors", "tokenizer.json", "config.json"])
def test_a_damaged_checkpoint_or_model_is_named(lost, tiny, tiny_checkpoint, people, tmp_path):
    (shutil.copytree(tiny_checkpoint, tmp_path / "copy") / lost).unlink()
    with pytest.raises(UserError, match="copy' could not be loaded"):
        tiny("deepblocker", checkpoint=str(tmp_path / "copy")).fit(people.left)
    tiny("deepblocker").fit(people.left).save(tmp_path / "model")
    (tmp_path / "model" / "encoder" / lost).unlink()
    with pytest.raises(UserError, match="missing or damaged"):
        BLOCKERS.load(tmp_path / "model")


def test_splade_refuses_a_checkpoint_without_its_head(tiny, people, tmp_path):
    tiny("deepblocker").fit(people.left).encoder.save(tmp_path)
    with pytest.raises(UserError, match="no masked-language-model head"):
        tiny("splade", checkpoint=str(tmp_path)).fit(people.left)


@pytest.mark.parametrize(
    "settings",
    [{"steps": -1}, {"batch_size": 1}, {"learning_rate": 0}, {"precision": "int4"}, {"epochs": "nan"}],
)
def test_bad_settings_are_refused(name, settings):
    with pytest.raises(UserError, match=next(iter(settings))):
        BLOCKERS.create(name, settings)


def test_the_paper_profile_trains_all_of_another_checkpoint(name):
    cpu, paper = (BLOCKERS.create(name, profile=profile) for profile in ("cpu", "paper"))
    assert paper.checkpoint != cpu.checkpoint
    assert (paper.trained_layers, paper.token_budget, paper.max_tokens) == (None, None, 128)


BARE_MACHINE = """
import gc, json, sys
gc.disable()
sys.modules.update(dict.fromkeys(json.loads(sys.argv[1])))
from er_core.blocking.registry import BLOCKERS
from er_core.errors import UserError
import pandas as pd
for name in ["deepblocker", "sudowoodo", "contriever", "colbert"]:
    try:
        BLOCKERS.create(name)
    except UserError as error:
        print(error)
splade = BLOCKERS.lookup("splade")(checkpoint=sys.argv[2], steps=1)
table = pd.DataFrame({"t": ["ab cd", "ef", "gh"]})
print(len(splade.fit(table).encode(table)))
"""


@pytest.mark.skipif(torch.cuda.is_available(), reason="with CUDA, a missing FAISS is no error")
def test_torch_sentence_transformers_pandas_and_numba_are_enough(tiny_checkpoint):
    allowed, waiting = set(), ["torch", "sentence-transformers", "pandas", "numba"]
    while waiting:
        if (package := canonicalize_name(waiting.pop())) not in allowed:
            allowed.add(package)
            needs = map(Requirement, metadata.requires(package) or [])
            waiting += [need.name for need in needs if not need.marker or need.marker.evaluate()]
    absent = [
        module
        for module, packages in metadata.packages_distributions().items()
        if not (allowed | {"erflow"}) & set(map(canonicalize_name, packages))
    ]
    assert {"faiss", "pyarrow", "prefect", "lightgbm"} <= set(absent)
    command = [sys.executable, "-c", BARE_MACHINE, json.dumps(absent), tiny_checkpoint]
    *refusals, encoded = subprocess.check_output(command, text=True).splitlines()
    assert [" 'faiss-cpu>=" in refusal for refusal in refusals] == [True] * 4
    assert encoded == "3"
