import os
import threading
import time

import pytest

from er_app.cli import main
from er_core.stages.store import StageStore

KEPT = [
    "runs/1/results.csv",
    "runs/1/answers.sqlite",
    "history/1.json",
    "methods/m.py",
    "stages/v1/a/notes/x",
]


@pytest.fixture
def home(own_workspace):
    for name in KEPT:
        (own_workspace / "home" / name).parent.mkdir(parents=True, exist_ok=True)
        (own_workspace / "home" / name).write_text("x" * 1000)
    return own_workspace / "home"


@pytest.fixture
def workspace(capsys):
    def run(*options, status=0):
        assert main(["workspace", *options]) == status
        return "".join(capsys.readouterr())

    return run


def fill(folder):
    (folder / "data").write_bytes(bytes(50_000))
    return {}


def stored(home, name, days_ago):
    """An output of a run that has ended."""
    folder = StageStore(home / "stages").compute(name, fill, {}).folder
    for path in [folder.parent, *folder.parent.rglob("*")]:
        os.utime(path, (time.time() - days_ago * 86_400,) * 2)
    return folder


def test_sizes_are_shown_by_part(home, workspace):
    stored(home, "a", 1)
    sizes = {words[2]: words[:2] for words in map(str.split, workspace().splitlines()[1:])}
    assert (sizes["runs"], sizes["history"]) == (["2.0", "kB"], ["1.0", "kB"])
    assert 51 < float(sizes["stages"][0]) == pytest.approx(float(sizes["total"][0]) - 4)


def test_pruning_goes_by_last_use_and_takes_only_stage_outputs(home, workspace, tmp_path):
    old, used, recent = stored(home, "a", 40), stored(home, "b", 40), stored(home, "c", 2)
    assert StageStore(home / "stages").compute("b", fill, {}).reused
    os.utime(used.parent, (used.parent.stat().st_mtime - 1,) * 2)
    (elsewhere := tmp_path / "elsewhere" / old.parent.name).mkdir(parents=True)
    os.utime(elsewhere, (0, 0))
    (home / "stages" / "v1" / "linked").symlink_to(elsewhere.parent)

    assert "Would remove 3 stage outputs, 150." in workspace("--prune", "--dry-run")
    assert "Removed 1 stage outputs" in workspace("--prune", "--unused-days", "30")
    assert [folder.exists() for folder in (old, used, recent)] == [False, True, True]
    assert "Removed 2 stage outputs" in workspace("--prune")
    assert not used.exists() and not recent.exists()
    assert elsewhere.exists() and all((home / name).stat().st_size == 1000 for name in KEPT)


def test_pruning_spares_what_a_running_sweep_has_used_or_is_making(home, workspace):
    unused, _ = stored(home, "unused", 40), stored(home, "reused", 40)
    store, begun, pruned = StageStore(home / "stages"), threading.Event(), threading.Event()
    outputs = [store.compute("reused", fill, {}), store.compute("new", fill, {})]

    def slowly(folder):
        begun.set()
        pruned.wait()
        return fill(folder)

    sweep = threading.Thread(target=lambda: outputs.append(store.compute("slow", slowly, {})), daemon=True)
    sweep.start()
    begun.wait()
    assert "Kept 3 for runs under way" in workspace("--prune")
    pruned.set()
    sweep.join()
    assert [(output.folder / "data").exists() for output in outputs] == [True] * 3
    assert not unused.exists()


def test_options_that_make_no_sense_and_a_workspace_that_is_not_there(own_workspace, workspace):
    assert "go with --prune" in workspace("--unused-days", "3", status=2)
    assert "0 or more" in workspace("--prune", "--unused-days", "nan", status=2)
    assert "Removed 0" in workspace("--prune")
    assert not (own_workspace / "home").exists()
