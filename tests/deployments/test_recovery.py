"""Real processes, killed while a stage is held open. benchmarks/faults.py kills them at random moments."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pandas as pd
import psutil
import pytest
from prefect.states import Cancelling, Pending, Running

from deployments.recovery import MOST_CRASHES, recovering
from er_core.data.dataset import load_dataset
from er_core.data.locating import fetch_dataset
from er_core.stages.pruning import prune

GATED = f"""
import os, sys, time
from dataclasses import dataclass
sys.path.append({str(Path(__file__).parents[1] / "toys")!r})
from toy_methods import OverlapBlocker
from er_core.workspace import home

@dataclass
class Gated(OverlapBlocker):
    name = "gated"

    def build_index(self, corpus):
        with open(home() / "entries", "a") as entries:
            print(os.getpid(), file=entries)
        while (home() / "gate").exists():
            time.sleep(0.05)
        return super().build_index(corpus.head(20))
"""
SWEEP = {"datasets": ["generated_people"], "blockers": ["gated"], "matchers": [], "seeds": 1}
PASSWORD = "correct horse"


def until(condition):
    deadline = time.monotonic() + 400
    while not (outcome := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return outcome


def living(processes):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(lives, processes))


def nothing_listens(url):
    """Not by binding the port, which another test may have been given for a connection of its own."""
    port = int(url.rpartition(":")[2])
    return all(found.status != "LISTEN" or found.laddr.port != port for found in psutil.net_connections())


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def child(process, module):
    return next(child for child in psutil.Process(process.pid).children() if module in child.cmdline())


class Workspace:
    """Its one blocker counts how often it starts on an index, and waits there while the gate is shut."""

    def __init__(self, folder):
        self.folder, self.home, self.sweeps = folder, folder / "workspace", []
        (self.home / "methods").mkdir(parents=True)
        (self.home / "methods" / "gated.py").write_text(GATED)

    def shut(self):
        for stage in ("train-blocker", "build-index", "retrieve", "evaluate-blocking"):
            shutil.rmtree(self.home / "stages" / "v1" / stage, ignore_errors=True)
        (self.home / "gate").touch()
        (self.home / "entries").write_text("")

    def open(self):
        (self.home / "gate").unlink()

    def entries(self):
        return len((self.home / "entries").read_text().split())

    def sweep(self, out):
        options = ["--datasets=generated_people", "--blockers=gated", "--matchers=none", "--seeds=1"]
        command = [Path(sys.executable).with_name("erflow"), "sweep", *options, f"--out={self.folder / out}"]
        env = os.environ | {"ERFLOW_HOME": str(self.home)}
        process = subprocess.Popen(
            command, env=env, stderr=subprocess.PIPE, text=True, start_new_session=True
        )
        self.sweeps.append(process)
        return process

    def results(self, out):
        return pd.read_csv(self.folder / out / "results.csv").query("not metric.str.endswith('_seconds')")

    def states(self, table):
        with closing(sqlite3.connect(self.home / "prefect" / "prefect.db", timeout=60)) as database:
            query = f"select state_type from {table} where state_type != 'SCHEDULED' order by created"
            return [state for (state,) in database.execute(query)]


@pytest.fixture(scope="module")
def shared_workspace(tmp_path_factory):
    """Shared, so that Prefect's database is made, and the data set validated, only once."""
    return Workspace(tmp_path_factory.mktemp("gated"))


@pytest.fixture
def workspace(shared_workspace):
    shared_workspace.shut()
    yield shared_workspace
    for process in shared_workspace.sweeps:
        process.kill()


def submit(served, out):
    headers = {"Authorization": "Basic Y29ycmVjdCBob3JzZQ=="}
    with httpx.Client(base_url=f"{served.url}/api", headers=headers, timeout=300) as api:
        deployment = api.get("/deployments/name/benchmark-sweep/default").json()["id"]
        body = {"parameters": SWEEP | {"out": str(served.folder / out)}}
        until(lambda: api.post(f"/deployments/{deployment}/create_flow_run", json=body).status_code == 201)


def test_two_sweeps_with_no_server_share_a_stage_and_outlive_pruning_and_damage(workspace):
    (workspace.home / "prefect").mkdir(exist_ok=True)
    (
        workspace.home / "prefect" / "database-unfinished"
    ).touch()  # as a server killed in its first start leaves it
    (workspace.home / "prefect" / "prefect.db").write_text("half a database")
    sweeps = [workspace.sweep("first"), workspace.sweep("second")]
    until(lambda: workspace.entries() and workspace.states("flow_run") == ["RUNNING", "RUNNING"])
    assert prune(workspace.home / "stages").in_use >= 3
    assert workspace.entries() == 1
    (table,) = workspace.home.glob("stages/v1/validate/*/files/left.parquet")
    table.write_bytes(table.read_bytes()[:100])
    children = [process for sweep in sweeps for process in descendants(sweep)]
    workspace.open()

    messages = [sweep.communicate(timeout=400)[1] for sweep in sweeps]
    assert [sweep.returncode for sweep in sweeps] == [0, 0], messages
    assert "was changed or deleted" in "".join(messages)
    assert workspace.entries() == 2  # the index that was being built from the damaged output was not kept
    assert len(workspace.results("first")) and workspace.results("first").equals(workspace.results("second"))
    assert not living(children)


def test_a_served_run_outlives_its_server_its_process_and_its_runner(
    workspace, serving, monkeypatch, toy_methods
):
    monkeypatch.setenv("ERFLOW_PASSWORD", PASSWORD)
    with serving(workspace.folder) as served:
        submit(served, "disturbed")
        until(workspace.entries)
        (model,) = workspace.home.glob("stages/v1/train-blocker/*/manifest.json")
        trained_at = model.stat().st_mtime_ns

        flow = child(served.process, "prefect.engine")
        workers = descendants(flow)
        child(served.process, "deployments.server_app").kill()
        flow.kill()
        until(lambda: not living(workers) and workspace.entries() == 2)

        children = descendants(served.process)
        served.process.kill()
        until(lambda: not living(children) and nothing_listens(served.url))
        assert workspace.states("flow_run")[-1] == "RUNNING"

    workspace.open()
    with serving(workspace.folder) as served:
        until((workspace.folder / "disturbed" / "report.html").exists)
        until(lambda: workspace.states("flow_run")[-1] == "COMPLETED")
        until(lambda: "RUNNING" not in workspace.states("task_run"))
        assert model.stat().st_mtime_ns == trained_at
        data = load_dataset(fetch_dataset("generated_people"), "generated_people")
        blocker = toy_methods.OverlapBlocker()
        undisturbed = blocker.retrieve(blocker.build_index(data.right.head(20)), data.left, 20)
        (found,) = workspace.home.glob("stages/v1/retrieve/*/files/candidates.parquet")
        assert pd.read_parquet(found).equals(undisturbed) and len(workspace.results("disturbed"))

        workspace.shut()
        sweep = workspace.sweep("interrupted")
        until(workspace.entries)
        workers = descendants(sweep)
        os.killpg(sweep.pid, signal.SIGINT)  # Ctrl-C reaches the whole process group
        assert sweep.wait(300) == 130
        assert workers and not living(workers)
        assert workspace.states("flow_run")[-1] == "CRASHED"

        workspace.shut()
        submit(served, "cancelled")
        until(workspace.entries)
        stranded = workspace.sweep("stranded")
        until(lambda: workspace.states("flow_run")[-2:] == ["RUNNING", "RUNNING"])
        children = descendants(served.process)
        os.killpg(served.process.pid, signal.SIGINT)  # which it takes as SIGTERM
        assert served.process.wait(300) == 0
    until(lambda: not living(children))  # the gate is shut, so none would end by itself
    assert workspace.states("flow_run")[-2] == "CANCELLED"
    assert "erflow serve has stopped" in stranded.communicate(timeout=300)[1] and stranded.returncode == 2
    assert not (workspace.folder / "user-prefect" / "profiles.toml").exists()


def test_dead_runs_free_their_slot_and_one_that_keeps_crashing_is_given_up(prefect_client):
    client = prefect_client
    deployment = client.create_deployment(client.create_flow_from_name("deadly"), "one", concurrency_limit=1)
    run = client.create_flow_run_from_deployment(deployment)

    def after_a_restart(*states):
        for state in states:
            assert client.set_flow_run_state(run.id, state).state.type == state.type
        with recovering([deployment], lambda: False):
            assert client.read_deployment(deployment).global_concurrency_limit.active_slots == 0
            return client.read_flow_run(run.id).state_name

    outcomes = [after_a_restart(Pending(), Running()) for _ in range(MOST_CRASHES)]
    assert outcomes == ["AwaitingRetry"] * (MOST_CRASHES - 1) + ["Failed"]
    run = client.create_flow_run_from_deployment(deployment)
    assert after_a_restart(Pending(), Running(), Cancelling()) == "Cancelled"
