"""An installed wheel, used from a folder that holds the user's own `tasks.py` and `flows.py`."""

import os
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
import venv
from contextlib import closing
from pathlib import Path

import httpx
import pandas as pd
import pytest

CHECKOUT = Path(__file__).parents[2]
SWEEP = ["sweep", "--datasets", "generated_customers", "--blockers", "bm25", "--matchers", "none"]


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    """The commands of a new environment that holds the wheel, and sees the libraries of this one."""
    root = tmp_path_factory.mktemp("wheel")
    venv.create(root / "env", symlinks=True)
    python = root / "env" / "bin" / "python"
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", root, CHECKOUT], check=True
    )
    install = ["install", "--no-deps", "--no-index", "--disable-pip-version-check", *root.glob("*.whl")]
    subprocess.run([sys.executable, "-m", "pip", "--python", python, *install], check=True)
    # Python reads no .pth file in a folder added this way, so the editable checkout stays out of sight.
    [packages] = (root / "env").glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    shutil.copy(Path(sys.executable).with_name("prefect"), python.parent)
    found = subprocess.check_output(
        [python, "-c", "import tasks; print(tasks.__file__)"], cwd=root, text=True
    )
    assert Path(found.strip()).is_relative_to(packages)
    return python.parent


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    for name in ("tasks.py", "flows.py", "deployments.py"):
        (folder / name).write_text("raise SystemExit('the user\\'s own module was imported')")
    return folder


def test_a_sweep_starts_its_own_server_and_records_every_task(commands, folder):
    env = os.environ | {"ERFLOW_HOME": "workspace"}
    done = subprocess.run([commands / "erflow", *SWEEP], cwd=folder, env=env, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    report = Path(done.stdout.splitlines()[-1].removeprefix("Report: "))
    assert report.is_relative_to(folder / "workspace")
    assert "generated_customers" in report.read_text()
    assert "bm25 · generated_customers" in done.stderr
    assert "Error" not in done.stderr
    with closing(sqlite3.connect(folder / "workspace" / "prefect" / "prefect.db")) as database:
        assert database.execute("select state_type from task_run").fetchall() == [("COMPLETED",)] * 7


def test_a_second_terminal_runs_a_deployment_and_a_sweep_on_the_server(commands, folder, serving):
    with serving(folder, commands) as served:
        parameters = [
            'datasets=["generated_customers"]',
            'blockers=["bm25"]',
            'config={"k": 20}',
            "out=asked",
        ]
        options = [f"--param={parameter}" for parameter in parameters]
        deployed = served.run("prefect", "deployment", "run", "benchmark-sweep/default", "--watch", *options)
        assert deployed.returncode == 0, deployed.stdout + deployed.stderr
        results = pd.read_csv(folder / "workspace" / "runs" / "asked" / "results.csv")
        assert results.query("metric == 'recall_full'")["value"].max() > 0.9

        direct = served.run("erflow", *SWEEP)
        assert direct.returncode == 0, direct.stderr
        assert "Stages: 0 computed, 5 reused." in direct.stderr
        completed = {"flow_runs": {"state": {"type": {"any_": ["COMPLETED"]}}}}
        assert httpx.post(f"{served.url}/api/flow_runs/count", json=completed).json() >= 2
