"""A real Dask scheduler and its worker processes, on loopback."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

DASK = Path(sys.executable).with_name("dask")


class DaskCluster:
    """Give flows its `address`. `workers` holds each worker's process, by name."""

    def __init__(self, folder, stack):
        from distributed import Client

        self.folder, self.stack, self.workers = folder, stack, {}
        self.contact = folder / "scheduler.json"
        scheduler = self._start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")
        self.start_worker("cpu", wait=False)
        self.start_worker("gpu", "--resources", "GPU=1", wait=False)
        while not (self.contact.exists() and self.contact.read_text().endswith("}")):  # written in place
            assert scheduler.poll() is None, (folder / "dask.log").read_text()
            time.sleep(0.05)
        self.client = stack.enter_context(Client(scheduler_file=self.contact, set_as_default=False))
        self.client.wait_for_workers(2, timeout=120)
        self.address = self.client.scheduler.address

    def start_worker(self, name, *options, wait=True, **env):
        options = "--name", name, "--nthreads", "1", "--no-nanny", "--memory-limit", "0", *options
        self.workers[name] = self._start("worker", "--dashboard-address", "127.0.0.1:0", *options, **env)
        if wait:
            self.client.wait_for_workers(len(self.workers), timeout=120)

    def kill_worker(self, name):
        process = self.workers.pop(name)
        process.kill()
        process.wait()

    def _start(self, kind, *options, **env):
        command = [DASK, kind, "--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", self.contact]
        with (self.folder / "dask.log").open("a") as log:
            process = subprocess.Popen(
                [*command, *options], cwd=self.folder, env=os.environ | env, stdout=log, stderr=log
            )
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process


@contextmanager
def _dask_cluster(folder):
    pytest.importorskip("prefect_dask", reason="the dask extra is not installed")
    with ExitStack() as stack:
        yield DaskCluster(folder, stack)


@pytest.fixture(scope="session")
def shared_dask_cluster(tmp_path_factory):
    with _dask_cluster(tmp_path_factory.mktemp("dask")) as cluster:
        yield cluster


@pytest.fixture
def dask_cluster(shared_dask_cluster):
    """Two workers of one thread, `cpu` and `gpu`, of which the second declares the resource GPU.

    They serve whichever workspace a flow has. One that an earlier test killed is started again.
    """
    cluster = shared_dask_cluster
    for name, options in {"cpu": [], "gpu": ["--resources", "GPU=1"]}.items():
        if name not in cluster.workers:
            cluster.start_worker(name, *options)
    return cluster
