"""Cells side by side: in this machine's workers, and on a real Dask cluster."""

import os
import re
import shutil
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
import psutil
import pytest
from prefect import flow
from prefect.client.schemas.filters import FlowRunFilter
from prefect.settings import PREFECT_API_URL, temporary_settings

from er_core.errors import UserError
from er_core.sweep.assignment import assignment
from er_core.sweep.config import SweepConfig
from er_core.workers.store import workspace_store
from flows.benchmark_sweep import benchmark_sweep
from flows.machines import machines
from tasks.stage import stage_task

pytestmark = pytest.mark.usefixtures("prefect_client", "own_workspace")
TOYS = Path(__file__).parents[1] / "toys"


@pytest.fixture(scope="module")
def method_sources():
    toys = (TOYS / "toy_methods.py").read_text()
    probe = toys + re.sub("from toy_methods import .*", "", (TOYS / "probe.py").read_text())
    network = probe.replace('"probe"', '"network"') + "\ndef never_called():\n    import torch\n"
    return {"probe": probe, "network": network, "gauge": probe}


@pytest.fixture
def home(own_workspace, shop, method_sources, monkeypatch):
    """A workspace with methods of its own. `network` imports torch, as far as its source shows."""
    from er_core.blocking.registry import BLOCKERS
    from er_core.matching.registry import MATCHERS

    (own_workspace / "home" / "methods").mkdir(parents=True)
    for name, source in method_sources.items():
        (own_workspace / "home" / "methods" / f"{name}.py").write_text(source)
    yield own_workspace / "home"
    for name in method_sources:
        for registry in (BLOCKERS, MATCHERS):
            registry.entries.pop(name, None)


@pytest.fixture
def sweep(home):
    def run(blockers=("probe",), matchers=(), seeds=1, scheduler=None, **config):
        out, config = home / "out", SweepConfig(label_free=False, **config)
        arguments = ["shop"], list(blockers), list(matchers), seeds, "cpu", config, str(out), scheduler
        state = benchmark_sweep(*arguments, return_state=True)
        results = pd.read_csv(out / "results.csv")
        return state, results[~results["metric"].str.endswith("_seconds")]

    return run


def forget_cells(home):
    """Keep the validated data, whose library is slow to load."""
    (home / "fits").unlink()
    for stage in (home / "stages" / "v1").iterdir():
        if stage.name not in ("validate", "settings", "charts"):
            shutil.rmtree(stage)


def fitted_by(home, name):
    """For each fit, the process whose worker made it."""
    return [int(line.split()[1]) for line in (home / "fits").read_text().splitlines() if name in line]


def eventually(condition):
    deadline = time.monotonic() + 400
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def hung_processes(home):
    """Once a stage hangs: its process, and the Dask worker that started it."""
    hung = home / "hung"
    return [*map(int, eventually(lambda: hung.exists() and hung.read_text().split()))]


def in_a_flow(work, scheduler):
    @flow(name="on-machines", persist_result=False)
    def run():
        with machines(scheduler) as on:
            return work(on)

    return run()


def test_side_by_side_gives_the_results_of_in_turn_and_outlasts_a_hang(
    sweep, home, monkeypatch, timing_only_hangs
):
    methods = {"blockers": ["probe"], "matchers": ["gauge"], "seeds": 2}
    _, in_turn = sweep(**methods)
    forget_cells(home)
    for name, value in {"ERFLOW_WORKERS": 2, "NUMBA_NUM_THREADS": 2, "ERFLOW_STAGE_TIMEOUT": 1}.items():
        monkeypatch.setenv(name, str(value))
    state, results = sweep(**methods, variants={"stuck": {"method": "probe", "hangs_once": True}})

    assert state.message.count("Train stuck") == 1
    assert "without progress" in (home / "out" / "report.html").read_text()
    unaffected = results[(results["method"] != "stuck") & (results["blocker"] != "stuck")]
    assert unaffected.reset_index(drop=True).equals(in_turn.reset_index(drop=True))
    assert fitted_by(home, "probe") == [os.getpid()] * 4
    assert not psutil.pid_exists(hung_processes(home)[0])


def test_a_cluster_spreads_cells_routes_gpu_work_and_outlives_a_worker(
    sweep, home, dask_cluster, prefect_client, monkeypatch
):
    methods = {"blockers": ["probe", "network"], "matchers": ["gauge"], "seeds": 2}
    _, expected = sweep(**methods)
    forget_cells(home)
    pids = {name: process.pid for name, process in dask_cluster.workers.items()}
    (home / "awaited").write_text(str(pids["cpu"]))  # or a quick worker could take every fit
    state, results = sweep(**methods, scheduler=dask_cluster.address)
    (home / "awaited").unlink()

    assert state.is_completed()
    assert results.equals(expected)
    assert set(fitted_by(home, "network")) == {pids["gpu"]}
    assert pids["cpu"] in fitted_by(home, "probe") + fitted_by(home, "gauge")
    of_run = FlowRunFilter(id={"any_": [state.state_details.flow_run_id]})
    eventually(
        lambda: (
            ("Train network · shop · seed 1", "Completed")
            in {(run.name, run.state_name) for run in prefect_client.read_task_runs(flow_run_filter=of_run)}
        )
    )

    def kill_the_gpu_worker():
        stage, worker = hung_processes(home)
        dask_cluster.kill_worker("gpu")
        return stage, worker

    forget_cells(home)
    monkeypatch.setenv("ERFLOW_SCHEDULER", dask_cluster.address)
    with ThreadPoolExecutor() as thread:
        killed = thread.submit(kill_the_gpu_worker)
        state, results = sweep(**methods | {"seeds": 1}, methods={"network": {"hangs_once": True}})

    assert state.is_completed()
    assert results["value"].tolist() == expected.query("seed == 0")["value"].tolist()
    assert fitted_by(home, "network") == [pids["gpu"], pids["cpu"]]
    assert not psutil.pid_exists(killed.result()[0])


def test_each_keeps_the_order_and_raises_the_first_fault(dask_cluster, tmp_path):
    @stage_task("Square {number}")
    def square(number, begun=None, workers=0):
        if number < 0:
            raise UserError("No roots here.")
        if begun:  # wait for every worker to begin, or a quick one could take all
            (begun / str(os.getpid())).touch()
            deadline = time.monotonic() + 120
            while len(list(begun.iterdir())) < workers and time.monotonic() < deadline:
                time.sleep(0.02)
        time.sleep(0.02 * (8 - number))
        return number**2, os.getpid()

    def squares(on):
        with pytest.raises(UserError, match="No roots"):
            on.each(square, [(1,), (-1,)])
        (begun := tmp_path / f"{on.worker_count} workers").mkdir()
        calls = [(number, begun, on.worker_count) for number in range(8)]
        return on.worker_count, *zip(*on.each(square, calls), strict=True)

    workers = {process.pid for process in dask_cluster.workers.values()}
    for scheduler, processes in [(None, {os.getpid()}), (dask_cluster.address, workers)]:
        count, values, pids = in_a_flow(squares, scheduler)
        assert (count, values, set(pids)) == (len(processes), (0, 1, 4, 9, 16, 25, 36, 49), processes)


def test_a_stage_on_the_cluster_ends_with_its_flow(dask_cluster, home):
    @stage_task("Hang or fail")
    def hang_or_fail(store, hangs):
        def hang(_):
            (home / "hung").write_text(f"{os.getpid()}\n")
            time.sleep(600)

        if hangs:
            store.compute("hang", hang, {})
        while not ((home / "hung").exists() and (home / "hung").read_text()):
            time.sleep(0.05)
        raise UserError("The flow ends here.")

    calls = [(workspace_store(), hangs) for hangs in (True, False)]
    with pytest.raises(UserError, match="ends here"):
        in_a_flow(lambda on: on.each(hang_or_fail, calls), dask_cluster.address)
    [stage] = hung_processes(home)
    eventually(lambda: not psutil.pid_exists(stage))


@contextmanager
def closed_port():
    """A port of our own, on which nothing listens."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


def test_an_unfit_cluster_is_refused_before_any_work(dask_cluster, own_workspace, monkeypatch):
    from flows import cluster

    def refusal(scheduler=dask_cluster.address, **changes):
        @contextmanager
        def changed(methods):
            with assignment(methods) as assigned:
                yield replace(assigned, **changes)

        monkeypatch.setattr(cluster, "assignment", changed)
        with pytest.raises(UserError) as caught:
            in_a_flow(pytest.fail, scheduler)
        return str(caught.value)

    (own_workspace / "unlocked").touch()
    assert "every worker has at the same path" in refusal(lock=own_workspace / "elsewhere" / "lock")
    assert "does not see the flow's locks" in refusal(lock=own_workspace / "unlocked")
    assert "another version of erflow" in refusal(versions={"erflow": "of another release"})
    assert "does not see model" in refusal(files=[Path("model")])
    with closed_port() as port:
        with temporary_settings({PREFECT_API_URL: f"http://127.0.0.1:{port}/api"}):
            context = cluster.serialize_context()
        monkeypatch.setattr(cluster, "serialize_context", lambda: context)
        assert "cannot reach Prefect" in refusal()
        monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
        assert "Cannot reach a Dask scheduler" in refusal(f"tcp://127.0.0.1:{port}")
    monkeypatch.setitem(sys.modules, "prefect_dask", None)
    assert "dask extra, run: " in refusal()
