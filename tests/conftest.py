"""Keeps every test away from the user's workspace and Prefect profile, and starts the shared server."""

import gc
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

COMMANDS = Path(sys.executable).parent


def pytest_configure(config):
    """Prefect reads its settings on import, which happens while tests are collected."""
    gc.set_threshold(100_000)  # the libraries load millions of lasting objects
    # A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    scratch = Path(tempfile.mkdtemp(prefix="erflow-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))
    for name in [name for name in os.environ if name.startswith(("PREFECT_", "ERFLOW_"))]:
        del os.environ[name]
    os.environ.update(
        ERFLOW_HOME=str(scratch / "erflow"), PREFECT_HOME=str(scratch / "prefect"), DO_NOT_TRACK="1"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """For `--dist loadgroup`: a file has one worker, as do all that share the server. Slow ones go first."""
    sharing = {item.path for item in items if "served" in item.fixturenames}
    for item in items:
        item.add_marker(pytest.mark.xdist_group("served" if item.path in sharing else item.path.stem))
    slow = {item.path for item in items if {"serving", "tiny_checkpoint"} & set(item.fixturenames)}
    items.sort(key=lambda item: (item.path not in sharing, item.path not in slow))


@pytest.fixture
def own_workspace(tmp_path, monkeypatch):
    """An empty ERFLOW_HOME, and an empty ERFLOW_DATA beside it."""
    (tmp_path / "data").mkdir()
    monkeypatch.setenv("ERFLOW_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("ERFLOW_DATA", str(tmp_path / "data"))
    return tmp_path


@pytest.fixture
def shop(own_workspace):
    """The folder of a small two-table data set, `shop`, with labelled splits and the full truth."""
    from er_core.data.generator import generate

    generate(own_workspace / "data" / "shop", 400, kind="products", tables=2, seed=5)
    return own_workspace / "data" / "shop"


@pytest.fixture
def toy_methods(monkeypatch):
    """Register the quick methods in tests/toys, and give their module."""
    from er_core.blocking.registry import BLOCKERS
    from er_core.matching.registry import MATCHERS
    from er_core.method_registry import Entry

    monkeypatch.syspath_prepend(Path(__file__).parent / "toys")
    monkeypatch.setitem(BLOCKERS.entries, "overlap", Entry("toy_methods", "OverlapBlocker"))
    monkeypatch.setitem(BLOCKERS.entries, "trained", Entry("toy_methods", "TrainedBlocker"))
    monkeypatch.setitem(MATCHERS.entries, "jaccard", Entry("toy_methods", "JaccardMatcher"))
    import toy_methods

    toy_methods.FITS.clear()
    return toy_methods


@pytest.fixture
def timing_only_hangs(monkeypatch):
    """The stage timeout holds only once a stage has logged "about to hang", so a healthy one may be slow."""
    from er_core.workers.process import Worker

    next_message, hung = Worker._next_message, set()

    def patiently(worker, timeout):
        kind, content = next_message(worker, timeout if worker in hung else 0)
        if kind == "log" and "about to hang" in content:
            hung.add(worker)
        return kind, content

    monkeypatch.setattr(Worker, "_next_message", patiently)


@pytest.fixture
def download_server(monkeypatch):
    """A loopback server at `url` that answers with its `status` and `body`, and counts `requests`."""
    state = SimpleNamespace(status=200, body=b"", requests=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            self.send_response(state.status)
            self.end_headers()
            self.wfile.write(state.body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield state
        server.shutdown()


@dataclass
class Served:
    process: subprocess.Popen
    url: str
    env: dict[str, str]
    output: str
    commands: Path
    folder: Path

    def run(self, command, *arguments, **env):
        """Run `erflow` or `prefect` as in a second terminal."""
        return subprocess.run(
            [self.commands / command, *arguments],
            cwd=self.folder,
            env=self.env | env,
            capture_output=True,
            text=True,
            timeout=600,
        )

    def request(self, method, path, **options):
        """Ask the API once, with none of the retries and checks of Prefect's client."""
        import httpx

        return httpx.request(method, f"{self.url}/api{path}", timeout=300, trust_env=False, **options)


@contextmanager
def _serving(folder, commands=COMMANDS):
    env = os.environ | {"ERFLOW_HOME": "workspace", "PREFECT_HOME": str(folder / "user-prefect")}
    env.pop("ERFLOW_DATA", None)
    log = folder / "serve.log"
    # Where it is day, or a nightly run could start among the tests.
    zone = "UTC" if 8 <= datetime.now(UTC).hour < 20 else "Pacific/Honolulu"
    with log.open("w") as output:
        command = [commands / "erflow", "serve", "--port", "0", "--timezone", zone]
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdout=output, stderr=output, start_new_session=True
        )
    try:
        while "prefect deployment run" not in log.read_text():
            with pytest.raises(subprocess.TimeoutExpired):
                print(process.wait(0.2), log.read_text())
        url = re.search(r"http://127\.0\.0\.1:\d+", log.read_text())[0]
        yield Served(process, url, env, log.read_text(), commands, folder)
    finally:
        process.terminate()
        process.wait(120)


@pytest.fixture(scope="session")
def serving():
    """`with serving(folder) as served` runs `erflow serve` in a folder, on a free port."""
    return _serving


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    with _serving(tmp_path_factory.mktemp("served")) as served:
        yield served


@pytest.fixture
def prefect_client(served, monkeypatch):
    """Points flows that run in this process at the shared server, and keeps their stages in this process."""
    from prefect import get_client
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import PREFECT_API_URL, temporary_settings

    monkeypatch.setenv("ERFLOW_WORKERS", "0")
    with temporary_settings({PREFECT_API_URL: f"{served.url}/api"}), get_client(sync_client=True) as client:
        yield client
        APILogWorker.drain_all()
        EventsWorker.drain_all()


@pytest.fixture
def browser_page():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page()
        page.set_default_timeout(300_000)
        yield page
        browser.close()
