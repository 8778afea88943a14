"""What every registered blocker and matcher must do. Nothing here knows one method from another.

Run as a script, this file fits and loads every method again, for the test of another process.
"""

import gc
import os
import subprocess
import sys
import zipfile
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from er_core.blocking.registry import BLOCKERS
from er_core.data.dataset import load_dataset
from er_core.data.generator import generate
from er_core.evaluation.pairs import PAIR, among, pair_metrics
from er_core.matching.registry import MATCHERS

K = 5
QUICK = {"steps": 2, "epochs": 1, "rounds": 60, "batch_size": 32}
QUICK |= {"hidden_size": 32, "word_size": 16, "summary_size": 16}
"""Given to each method that has such a setting, beside a tiny `checkpoint`."""
each_blocker = pytest.mark.parametrize("name", BLOCKERS.names())
each_matcher = pytest.mark.parametrize("name", MATCHERS.names())
each_method = pytest.mark.parametrize("name", BLOCKERS.names() + MATCHERS.names())


@dataclass(frozen=True, eq=False)
class Task:
    left: pd.DataFrame
    right: pd.DataFrame
    train: pd.DataFrame
    valid: pd.DataFrame
    test: pd.DataFrame
    checkpoint: Path

    @classmethod
    def read(cls, folder):
        """Records with equal cells are left out: only their ids could break a tie between them."""
        data = load_dataset(folder / "data", "generated")
        left, right = data.left.drop_duplicates(), data.right.drop_duplicates()
        splits = {
            split: pairs[pairs["left_id"].isin(left.index) & pairs["right_id"].isin(right.index)]
            for split, pairs in data.splits.items()
        }
        return cls(left, right, **splits, checkpoint=folder / "checkpoint")

    def suited_to(self, name):
        """A blocker's time goes on encoding, so it gets only the records of the test matches."""
        if name in MATCHERS.names():
            return self
        test = self.test[self.test["label"] == 1]
        left, right = self.left.loc[test["left_id"].unique()], self.right.loc[test["right_id"].unique()]
        return replace(self, left=left, right=right, train=test, valid=test, test=test)

    def with_tables(self, change):
        return replace(self, left=change(self.left), right=change(self.right))

    def with_pairs(self, change):
        return replace(self, train=change(self.train), valid=change(self.valid), test=change(self.test))


def matches(pairs):
    return pairs.loc[pairs["label"] == 1, PAIR]


def registry(name):
    return MATCHERS if name in MATCHERS.names() else BLOCKERS


def create(name, task, **changed):
    known = {field.name for field in fields(registry(name).lookup(name))}
    quick = QUICK | {"checkpoint": str(task.checkpoint)} | changed
    return registry(name).create(name, {setting: quick[setting] for setting in known & set(quick)})


def fit(name, task, **changed):
    if name in MATCHERS.names():
        return create(name, task, **changed).fit(task.left, task.right, task.train, task.valid, seed=1)
    blocker = create(name, task, **changed)
    return blocker.fit(task.left, task.right, matches(task.train) if blocker.uses_labels else None, seed=1)


def load(name, folder):
    return registry(name).load(folder)


def output(method, task):
    if method.name in MATCHERS.names():
        scores = method.score(task.left, task.right, task.test)
        return task.test[PAIR].assign(score=scores, accepted=scores >= method.threshold)
    return method.retrieve(method.build_index(task.right), task.left, K)


def assert_same(found, expected):
    found, expected = (pairs.sort_values(PAIR, ignore_index=True) for pairs in (found, expected))
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def assert_sound(found, task):
    assert len(found)
    assert np.isfinite(found["score"]).all()
    assert found["left_id"].isin(task.left.index).all()
    assert found["right_id"].isin(task.right.index).all()
    if "rank" in found:
        assert not found.duplicated(PAIR).any()
        assert (found["rank"] == found.groupby("left_id").cumcount() + 1).all()
        assert not (found.groupby("left_id")["score"].diff() > 0).any()
    else:
        assert found["score"].between(0, 1).all()


def quality(found, task):
    """A blocker's recall, or a matcher's F1."""
    if "rank" in found:
        return among(matches(task.test), found).mean()
    return pair_metrics(found[found["accepted"]], matches(task.test))["f1"]


def chance(found, task):
    """The quality of random candidates, or of accepting every pair."""
    return K / len(task.right) if "rank" in found else quality(found.assign(accepted=True), task)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, tiny_checkpoint):
    folder = tmp_path_factory.mktemp("contract")
    (folder / "checkpoint").symlink_to(tiny_checkpoint)
    generate(folder / "data", 600, kind="people", tables=2, seed=3)
    return folder


@pytest.fixture(scope="module")
def whole_task(folder):
    return Task.read(folder)


@pytest.fixture
def task(name, whole_task):
    return whole_task.suited_to(name)


@pytest.fixture(scope="module")
def fitted(folder, whole_task):
    """A method by name, fitted once and saved under `folder`."""

    @cache
    def fit_and_save(name):
        task = whole_task.suited_to(name)
        method = fit(name, task)
        method.save(folder / name)
        if name in BLOCKERS.names():
            method.build_index(task.right).save(folder / name / "index")
        return method

    return fit_and_save


@pytest.fixture(scope="module")
def expected(fitted, whole_task):
    """The output of a fitted method, by name."""

    @cache
    def varied_output(name):
        found = output(fitted(name), whole_task.suited_to(name))
        assert found["score"].nunique() > 3  # or any two runs would agree
        return found

    return varied_output


@pytest.fixture(scope="module")
def from_another_process(folder, fitted):
    for name in BLOCKERS.names() + MATCHERS.names():
        fitted(name)
    hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    subprocess.run(
        [sys.executable, __file__, folder], env=os.environ | {"PYTHONHASHSEED": hash_seed}, check=True
    )
    return lambda name, how: pd.read_parquet(folder / f"{name}-{how}.parquet")


@each_method
def test_learns_something(name, whole_task):
    task = replace(whole_task.suited_to(name), right=whole_task.right)
    found = output(fit(name, task, epochs=12), task)
    assert_sound(found, task)
    assert quality(found, task) > 0.75 > chance(found, task) + 0.2


@each_method
def test_a_loaded_method_gives_the_same_output(name, fitted, expected, folder, task):
    method, loaded = fitted(name), load(name, folder / name)
    assert loaded.settings() == method.settings()
    assert_same(output(loaded, task), expected(name))


@each_blocker
def test_a_loaded_index_gives_the_same_output(name, expected, folder, task):
    before, loaded = expected(name), load(name, folder / name)
    assert_same(loaded.retrieve(loaded.load_index(folder / name / "index"), task.left, K), before)


@each_method
def test_nothing_saved_is_a_pickle(name, fitted, folder):
    fitted(name)
    files = [path for path in (folder / name).rglob("*") if path.is_file()]
    assert files
    for path in files:
        assert path.read_bytes()[:2] not in [bytes([0x80, protocol]) for protocol in range(2, 6)], path
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                assert not any(member.endswith(".pkl") for member in archive.namelist()), path
        elif path.suffix == ".npy":
            assert np.load(path, allow_pickle=False).dtype != object


@each_method
@pytest.mark.parametrize("how", ["fitted", "loaded"])
def test_another_process_gives_the_same_output(name, how, expected, from_another_process):
    assert_same(from_another_process(name, how), expected(name))


@each_method
def test_row_order_and_ids_change_nothing(name, expected, task):
    def shuffled(rows):
        return rows.sample(frac=1, random_state=0)

    def renamed(pairs):
        return pairs.assign(left_id=pairs["left_id"].map(new_id), right_id=pairs["right_id"].map(new_id))

    new_id = {old: f"x{old[::-1]}" for old in [*task.left.index, *task.right.index]}
    moved = task.with_tables(lambda table: shuffled(table).rename(index=new_id))
    moved = moved.with_pairs(lambda pairs: renamed(shuffled(pairs)))
    assert_same(output(fit(name, moved), moved), renamed(expected(name)))


def with_gaps(table):
    """Scattered empty cells, some empty records and an empty column."""
    rng = np.random.default_rng(0)
    return table.mask((rng.random(table.shape) < 0.15) | (rng.random((len(table), 1)) < 0.03), "").assign(
        void=""
    )


def as_one_column(table):
    return table.agg(" ".join, axis=1).to_frame("text")


def in_other_scripts(table):
    """Cyrillic, Devanagari and Chinese characters in place of letters, column by column."""
    firsts = [0x430, 0x915, 0x4E00]
    scripts = [{ord("a") + at: first + at for at in range(26)} for first in firsts]
    return table.assign(
        **{name: table[name].str.lower().str.translate(scripts[at % 3]) for at, name in enumerate(table)}
    )


@each_method
@pytest.mark.parametrize("reshape", [with_gaps, as_one_column, in_other_scripts])
def test_still_beats_chance_on_awkward_tables(name, reshape, task):
    task = task.with_tables(reshape)
    found = output(fit(name, task, epochs=6), task)
    assert_sound(found, task)
    assert quality(found, task) > chance(found, task) + 0.2


@each_method
def test_a_fitted_method_takes_wholly_empty_tables(name, fitted, task):
    task = task.with_tables(lambda table: table.assign(**dict.fromkeys(table.columns, "")))
    assert_sound(output(fitted(name), task), task)


@each_blocker
def test_k_above_the_size_of_the_table(name, fitted, task):
    blocker, few = fitted(name), replace(task, right=task.right[:4])
    found = blocker.retrieve(blocker.build_index(few.right), few.left, 50)
    assert_sound(found, few)
    assert found["rank"].max() == 4


@each_blocker
@pytest.mark.parametrize("k", [K, 50])
def test_a_record_is_never_its_own_candidate(name, k, task):
    table = task.left[:30]
    found = create(name, task).block(table, None, k)
    assert_sound(found, replace(task, left=table, right=table))
    assert (found["left_id"] != found["right_id"]).all()
    assert found["rank"].max() == min(k, len(table) - 1)


@each_method
def test_nothing_to_retrieve_or_score(name, fitted, task):
    nothing = replace(task, test=task.test[:0], left=task.left[: 0 if name in BLOCKERS.names() else None])
    found = output(fitted(name), nothing)
    assert found.empty
    assert {*PAIR, "score"} <= set(found.columns)


@each_matcher
def test_a_score_does_not_depend_on_the_other_pairs(name, fitted, expected, task):
    some = replace(task, test=task.test[::7])
    assert_same(output(fitted(name), some), expected(name)[::7])


def write_outputs(folder):
    whole_task = Task.read(folder)
    for name in BLOCKERS.names() + MATCHERS.names():
        task = whole_task.suited_to(name)
        output(fit(name, task), task).to_parquet(folder / f"{name}-fitted.parquet")
        output(load(name, folder / name), task).to_parquet(folder / f"{name}-loaded.parquet")


if __name__ == "__main__":
    gc.set_threshold(100_000)
    write_outputs(Path(sys.argv[1]))
