import os
import signal
import subprocess
import sys

import pytest

from er_app.cli import main
from er_core.history.store import BusyError, workspace_history

KILLED_WRITER = """
import os, pathlib, signal, sys
from er_core.history.store import workspace_history
history = workspace_history()
def half(path, text, **_):
    path.write_bytes(text[:100].encode())
    print(flush=True)
    signal.pause()
pathlib.Path.write_text = half
with history.held():
    history.add(history.runs()[0].model_copy(update={"number": 3}), pathlib.Path(sys.argv[1]))
"""


@pytest.fixture
def results(own_workspace):
    (own_workspace / "results.csv").write_text("dataset\n")
    return own_workspace / "results.csv"


@pytest.fixture
def history(results, runs_of):
    history = workspace_history()
    for run in runs_of(90, 80):
        history.add(run, results)
    return history


def test_a_writer_killed_halfway_leaves_neither_its_lock_nor_half_a_run(history, results):
    before = history.runs()
    with subprocess.Popen([sys.executable, "-c", KILLED_WRITER, results], stdout=subprocess.PIPE) as writer:
        try:
            assert writer.stdout.readline()
            with pytest.raises(BusyError), history.held():
                pass
        finally:
            os.kill(writer.pid, signal.SIGKILL)
    with history.held():
        assert history.runs() == before
        history.add(before[0].model_copy(update={"number": history.next_number()}), results)
    assert [run.number for run in history.runs()] == [1, 2, 3]
    assert not list(history.root.rglob("*.partial"))


def test_the_command_lists_compares_and_accepts(history, capsys):
    def erflow(*arguments):
        return main(["history", *arguments]), "".join(capsys.readouterr())

    status, output = erflow("compare")
    assert status == 1
    assert "m · d: matching f1 fell from 90.0 to 80.0" in output
    assert erflow("compare", "1")[0] == erflow("compare", "1", "--against", "2")[0] == 0
    assert erflow("accept", "7") == (2, "erflow: There is no run 7. The latest is 2.\n")
    assert erflow("accept", "--only", "other")[0] == 2
    assert erflow("accept") == (0, "m · d · matching f1: run 2 is now the baseline.\n")
    assert erflow("compare")[0] == 0
    assert erflow("compare", "--against", "1")[0] == 1
    assert "1 accepted" in erflow()[1].splitlines()[2]

    (history.root / "runs" / "000002.json").unlink()
    assert history.next_number() == 3


def test_an_empty_history_can_be_listed_but_not_compared(own_workspace, capsys):
    assert [main(["history", action]) for action in ("list", "compare", "accept")] == [0, 2, 2]
    assert capsys.readouterr().err.count("holds no nightly run yet") == 3


@pytest.mark.parametrize("content", ["", '{"format_version": 1}', '{"format_version": 2}', "[]"])
def test_a_damaged_run_is_named_and_never_passed_over(history, capsys, content):
    (history.root / "runs" / "000001.json").write_text(content)
    assert main(["history", "compare"]) == 2
    assert "000001.json" in capsys.readouterr().err
