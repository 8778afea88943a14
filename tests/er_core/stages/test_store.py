import os
import pickle
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from er_core.stages.store import DamagedOutputError, StageStore, scratch_folder


@pytest.fixture
def store(tmp_path):
    return StageStore(tmp_path / "stages")


def greet(folder):
    (folder / "deep").mkdir()
    (folder / "deep" / "greeting.txt").write_text("hello")
    return {"at": time.time_ns()}


def test_equal_inputs_reuse_the_output_and_its_facts(store):
    first = store.compute("greet", greet, {"a": 1, "b": 2})
    again = store.compute("greet", greet, {"b": 2, "a": 1})
    assert (first.reused, again.reused) == (False, True)
    assert again.facts == first.facts
    assert (again.folder / "deep" / "greeting.txt").read_text() == "hello"


def test_another_input_or_stage_is_computed_but_equal_files_have_one_digest(store):
    outputs = [
        store.compute(stage, greet, {"a": a}) for stage, a in [("greet", 1), ("greet", 2), ("wave", 1)]
    ]
    assert not any(output.reused for output in outputs)
    assert len({output.digest() for output in outputs}) == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda files: (files / "deep" / "greeting.txt").write_text("hel"),
        lambda files: (files / "deep" / "greeting.txt").write_text("jello"),
        lambda files: (files / "deep" / "greeting.txt").unlink(),
        lambda files: shutil.rmtree(files),
        lambda files: (files.parent / "manifest.json").write_text('{"format_ver'),
        lambda files: (files.parent / "manifest.json").write_text('{"format_version": 99}'),
    ],
)
def test_a_damaged_output_is_computed_again(store, damage):
    damage(store.compute("greet", greet, {}).folder)
    output = store.compute("greet", greet, {})
    assert not output.reused
    assert (output.folder / "deep" / "greeting.txt").read_text() == "hello"


@pytest.mark.parametrize("when", ["before", "during"])
@pytest.mark.parametrize("damage", [lambda path: path.write_text("hel"), lambda path: path.unlink()])
def test_nothing_is_built_on_an_output_that_was_damaged_after_its_check(store, damage, when):
    def shout(greeting, meanwhile=lambda path: None):
        def make(folder):
            scratch_folder(folder).mkdir(exist_ok=True)
            meanwhile(greeting.folder / "deep" / "greeting.txt")
            return {"text": (greeting.folder / "deep" / "greeting.txt").read_text().upper()}

        return store.compute("shout", make, {"earlier": [greeting.digest()]})

    greeting = pickle.loads(pickle.dumps(store.compute("greet", greet, {})))  # as a worker gets it
    with pytest.raises(DamagedOutputError, match="changed or deleted"):
        if when == "before":
            damage(greeting.folder / "deep" / "greeting.txt")
        shout(greeting, damage)
    assert not list(store.root.rglob("*.scratch"))
    assert shout(store.compute("greet", greet, {})).facts == {"text": "HELLO"}


def test_an_output_that_was_only_touched_is_still_built_on(store):
    greeting = store.compute("greet", greet, {})
    (greeting.folder / "deep" / "greeting.txt").unlink()
    (greeting.folder / "deep" / "greeting.txt").write_text("hello")
    assert not store.compute("wave", greet, {"earlier": greeting.digest()}).reused


def test_a_failed_stage_publishes_nothing(store):
    def fail(folder):
        greet(folder)
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        store.compute("greet", fail, {})
    assert not list(store.root.rglob("*.txt"))
    assert not store.compute("greet", greet, {}).reused


def test_callers_that_meet_compute_once(store):
    together = threading.Barrier(4)

    def slowly(folder):
        time.sleep(0.2)
        return greet(folder)

    def call(_):
        together.wait()
        return store.compute("greet", slowly, {}).reused

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(call, range(4))) == [False, True, True, True]


PACKAGE = {
    "__init__.py": "",
    "helper.py": "WORD = 'hello'",
    "unrelated.py": "",
    "stage.py": """
import os, signal

def make(folder):
    from . import helper
    (folder / 'word').write_text(helper.WORD)
    if os.environ.get('DIE'):
        (folder / 'half').touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return {}
""",
}
SCRIPT = """
from pathlib import Path
from er_core.stages.store import StageStore
from plugin.stage import make
output = StageStore(Path('stages')).compute('stage', make, {})
print(output.reused, *output.digests)
"""


@pytest.fixture
def run_plugin(tmp_path):
    (tmp_path / "plugin").mkdir()
    for name, source in PACKAGE.items():
        (tmp_path / "plugin" / name).write_text(source)

    def run(**env):
        command = [sys.executable, "-B", "-c", SCRIPT]
        return subprocess.check_output(
            command, cwd=tmp_path, env=os.environ | env, text=True, timeout=60
        ).split()

    return run


def test_only_code_that_the_stage_reaches_is_in_its_key(run_plugin, tmp_path):
    assert run_plugin() == ["False", "word"]
    (tmp_path / "plugin" / "unrelated.py").write_text("CHANGED = True")
    assert run_plugin() == ["True", "word"]
    (tmp_path / "plugin" / "helper.py").write_text("WORD = 'bye'")
    assert run_plugin() == ["False", "word"]


def test_a_killed_holder_leaves_neither_its_lock_nor_half_an_output(run_plugin):
    with pytest.raises(subprocess.CalledProcessError, match="SIGKILL"):
        run_plugin(DIE="1")
    assert run_plugin() == ["False", "word"]
