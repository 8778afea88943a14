"""A wheel with no extras, used from a folder that holds the user's own `tasks.py` and `flows.py`."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
import venv
from contextlib import closing
from importlib import metadata
from pathlib import Path

import pandas as pd
import pytest
from packaging.requirements import Requirement

CHECKOUT = Path(__file__).parents[2]
SWEEP = ["sweep", "--datasets", "generated_customers", "--blockers", "bm25", "--matchers", "none"]


def base_libraries(wheel):
    """The top-level files of what the wheel requires with no extras, as installed for these tests."""
    waiting, seen, files = [(wheel, "")], set(), set()
    while waiting:
        distribution, extra = waiting.pop()
        for need in map(Requirement, distribution.requires or []):
            if not need.marker or need.marker.evaluate({"extra": extra}):
                needed = metadata.distribution(need.name)
                new = {(needed.name, wanted) for wanted in ("", *need.extras)} - seen
                seen |= new
                waiting += [(needed, wanted) for _, wanted in new]
    for name in {name for name, _ in seen}:
        record = metadata.distribution(name).read_text("RECORD")
        files |= set(re.findall(r"^[^/,]+", record, re.MULTILINE))
    return files - {"..", "__pycache__"}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """The site-packages of a new environment: the wheel, and links to the libraries that it requires."""
    root = tmp_path_factory.mktemp("wheel")
    venv.create(root / "env", symlinks=True)
    [packages] = (root / "env").glob("lib/*/site-packages")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", root, CHECKOUT]
    subprocess.run(build, check=True)
    install = ["install", "--no-deps", "--offline", "--no-cache", "-p", root / "env", *root.glob("*.whl")]
    subprocess.run([sys.executable, "-m", "uv", "pip", *install], check=True)
    [wheel] = metadata.distributions(path=[str(packages)])
    for name in base_libraries(wheel):
        (packages / name).symlink_to(Path(sysconfig.get_path("purelib"), name))
    for compiled in CHECKOUT.glob("er_core/**/*.nb[ic]"):  # spares compiling the same source again
        (folder := packages / compiled.parent.relative_to(CHECKOUT)).mkdir(exist_ok=True, parents=True)
        shutil.copy(compiled, folder)
    return packages


@pytest.fixture(scope="module")
def commands(packages):
    commands = packages.parents[2] / "bin"
    shutil.copy(Path(sys.executable).with_name("prefect"), commands)
    return commands


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    for name in ("tasks.py", "flows.py", "deployments.py"):
        (folder / name).write_text("raise SystemExit('the user\\'s own module was imported')")
    return folder


def test_it_ships_type_markers_and_the_licence(packages):
    for package in ("er_core", "tasks", "flows", "deployments", "er_app"):
        assert (packages / package / "py.typed").is_file()
    [wheel] = metadata.distributions(name="erflow", path=[str(packages)])
    assert wheel.metadata["License-Expression"] == "Apache-2.0"
    assert "Apache License" in wheel.read_text("licenses/LICENSE")


WITHOUT_NETWORK = """
import os, sys
sys.addaudithook(lambda event, _: event.startswith(("socket.", "subprocess.")) and os._exit(9))
import er_app.cli
print(er_app.cli.__file__)
for command in ("link tableA.csv tableB.csv", "dedupe tableA.csv tableB.csv"):
    assert er_app.cli.main([*command.split(), "--out", command.split()[0]]) == 0
"""


def test_link_and_dedupe_open_no_socket(commands, packages, shop):
    printed = subprocess.check_output([commands / "python", "-c", WITHOUT_NETWORK], cwd=shop, text=True)
    assert printed.startswith(str(packages))
    assert all(len(pd.read_csv(shop / out / "matches.csv")) > 50 for out in ("link", "dedupe"))


@pytest.mark.parametrize(
    ("arguments", "extra", "library"),
    [
        ("sweep --matchers cordel", "neural", "torch"),
        ("sweep --blockers splade", "neural", "sentence-transformers"),
        ("dedupe postgresql:///shop --table people --out result", "postgres", "psycopg"),
    ],
)
def test_a_missing_extra_gives_the_command_that_installs_it(commands, folder, arguments, extra, library):
    command = [commands / "erflow", *arguments.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 2
    advice = rf"{extra} extra, run: uv pip install -p {commands}/python.* '{library}"
    assert re.search(advice, done.stderr.splitlines()[-1])
    assert ("cordel is left out" in done.stderr) == ("--blockers" in arguments)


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


def test_a_second_terminal_runs_a_deployment_and_a_sweep_on_the_server(
    commands, folder, serving, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(folder))
    (folder / "runner_storage").touch()  # as if another user of the machine had served before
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
        assert served.request("POST", "/flow_runs/count", json=completed).json() >= 2
