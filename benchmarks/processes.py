"""Running and watching whole processes, and `erflow serve`."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil
from common import ERFLOW

_SAMPLE_SECONDS = 0.02
_SAMPLES_PER_CENSUS = 10
"""Listing a tree reads every process of the machine, so it is done less often."""
_POLL_SECONDS = 0.25
_ATTEMPTS = 20
_START_SECONDS = 300
_CLIENT = httpx.Client(
    timeout=_START_SECONDS, limits=httpx.Limits(max_keepalive_connections=0), trust_env=False
)
"""It keeps no connection, since a benchmark may pause or kill the server."""


class FailedError(Exception):
    pass


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_gb: float


@dataclass
class Server:
    pid: int
    api_url: str

    def call(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """Prefect answers 503 while SQLite is busy, and its own client asks again too."""
        for _ in range(_ATTEMPTS):
            answer = _CLIENT.request("GET" if body is None else "POST", f"{self.api_url}/{path}", json=body)
            if answer.status_code != httpx.codes.SERVICE_UNAVAILABLE:
                break
            time.sleep(_POLL_SECONDS)
        if not answer.is_success:
            raise FailedError(f"the server answered {answer.status_code} to {path}")
        return answer.json()

    def start_run(self, flow: str, parameters: dict[str, Any]) -> str:
        """Ask for a run of a flow's default deployment, as the UI's Run button does. Gives the run's path."""
        deployment = self.call(f"deployments/name/{flow.replace('_', '-')}/default")
        created = self.call(f"deployments/{deployment['id']}/create_flow_run", {"parameters": parameters})
        return f"flow_runs/{created['id']}"

    def has_completed(self, run: str) -> bool:
        state = self.call(run)["state"]
        if state["type"] in ("FAILED", "CRASHED", "CANCELLED"):
            raise FailedError(state["message"])
        return bool(state["type"] == "COMPLETED")


def watch(roots: Sequence[int], is_done: Callable[[], object], limit: float) -> Cost:
    """Sample the trees of these processes until the work is done."""
    start, peak, samples = time.perf_counter(), 0, 0
    first: dict[psutil.Process, float] = {}
    last: dict[psutil.Process, float] = {}
    while not is_done():
        if time.perf_counter() - start > limit:
            raise FailedError(f"over {limit:g} s")
        if samples % _SAMPLES_PER_CENSUS == 0:
            tree = _trees(roots)
        resident = 0
        for process in tree:
            with suppress(psutil.NoSuchProcess):
                resident += process.memory_info().rss
                last[process] = sum(process.cpu_times()[:2])
        first, peak, samples = first or dict(last), max(peak, resident), samples + 1
        time.sleep(_SAMPLE_SECONDS)
    return Cost(time.perf_counter() - start, sum(last.values()) - sum(first.values()), peak / 1e9)


def _trees(roots: Sequence[int]) -> list[psutil.Process]:
    found = []
    for pid in roots:
        with suppress(psutil.NoSuchProcess):
            found += [root := psutil.Process(pid), *root.children(recursive=True)]
    return found


@contextmanager
def started(command: Sequence[object], log: Path) -> Iterator[subprocess.Popen]:
    """A process that is stopped at the end, with all that it started."""
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, command)), cwd=log.parent, stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(60)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def run_process(command: Sequence[object], log: Path, limit: float, server: Server | None = None) -> Cost:
    with started(command, log) as process:
        roots = [process.pid, *([server.pid] if server else [])]
        return watch(roots, lambda: _has_ended(process, log), limit)


def start_review(command: Sequence[object], log: Path, limit: float) -> Cost:
    """Until the page has its first question."""

    def has_answered() -> bool:
        if _has_ended(process, log) or not (found := re.search(r"(http://\S+)#(\S+)\n", log.read_text())):
            return False
        headers = {"Authorization": f"Bearer {found[2]}"}
        with httpx.Client(headers=headers, timeout=limit, trust_env=False) as client:
            return client.post(f"{found[1]}api/question", json={}).raise_for_status().is_success

    with started(command, log) as process:
        return watch([process.pid], has_answered, limit)


@contextmanager
def serving(log: Path) -> Iterator[Server]:
    with started([ERFLOW, "serve", "--port", 0, "--cron", "off"], log) as process:
        yield once_serving(process, log)


def once_serving(process: subprocess.Popen, log: Path) -> Server:
    def address() -> re.Match[str] | None:
        return None if _has_ended(process, log) else re.search(r"Serving at (\S+)\. ", log.read_text())

    watch([], address, _START_SECONDS)
    return Server(process.pid, f"{address()[1]}/api")


def run_deployment(server: Server, flow: str, parameters: dict[str, Any], limit: float) -> Cost:
    """From the request for a run until the server calls it completed."""
    run, polled = server.start_run(flow, parameters), 0.0

    def is_completed() -> bool:
        nonlocal polled
        if time.monotonic() - polled < _POLL_SECONDS:
            return False
        polled = time.monotonic()
        return server.has_completed(run)

    try:
        return watch([server.pid], is_completed, limit)
    except FailedError:
        server.call(f"{run}/set_state", {"state": {"type": "CANCELLING"}})  # or it holds up the next
        raise


def _has_ended(process: subprocess.Popen, log: Path) -> bool:
    if process.poll():
        raise FailedError(log.read_text().strip().rpartition("\n")[2] or f"status {process.returncode}")
    return process.returncode == 0
