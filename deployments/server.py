"""Starting, finding and stopping the workspace's Prefect server. Prefect loads only once it is set up."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from deployments.environment import prefect_home, server_settings, use_api
from deployments.loopback import HOST, listen
from er_core.errors import UserError

START_SECONDS = 180
STOP_SECONDS = 20


@dataclass(frozen=True)
class Server:
    port: int
    starting: FileLock

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    def wait_until_ready(self) -> None:
        """The socket already listens, so one request waits for the server, and fails if that dies."""
        try:
            with closing(HTTPConnection(HOST, self.port, timeout=START_SECONDS)) as connection:
                connection.request("GET", "/api/health")
                connection.getresponse().read()
        except OSError as error:
            raise UserError(
                f"The Prefect server did not start. See {prefect_home() / 'server.log'}."
            ) from error
        finally:
            self.starting.release()


@contextmanager
def running_server(port: int, with_ui: bool) -> Iterator[Server]:
    """Start a server on the workspace's database, and point this process at it. Port 0 is any free one."""
    starting = FileLock(prefect_home() / "starting.lock")  # two servers must not migrate one database at once
    with starting:
        with listen(port) as listener, (prefect_home() / "server.log").open("ab") as log:
            server = Server(listener.getsockname()[1], starting)
            use_api(f"{server.url}/api")
            arguments = [str(listener.fileno()), *(["--ui"] if with_ui else [])]
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "deployments.server_app", *arguments],
                cwd=prefect_home(),
                env=os.environ | server_settings(with_ui),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                start_new_session=True,  # outlives Ctrl-C for long enough to record the interrupted run
            )
        try:
            yield server
        finally:
            _stop(process)


@contextmanager
def announced(server: Server) -> Iterator[None]:
    """Let sweeps in this workspace find the server. The lock, unlike the file, ends with its holder."""
    (prefect_home() / "served-api").write_text(f"{server.url}/api")
    with FileLock(prefect_home() / "served.lock"):
        yield


def served_api() -> str | None:
    """The address of this workspace's `erflow serve`, if it is running."""
    try:
        with FileLock(prefect_home() / "served.lock", timeout=0.1):
            return None
    except Timeout:
        return (prefect_home() / "served-api").read_text()


@contextmanager
def any_server() -> Iterator[Callable[[], None]]:
    """Use the server that PREFECT_API_URL names, or the workspace's, or else a temporary one.

    Gives a function that waits until it is ready, so that the caller can import Prefect meanwhile.
    """
    named = os.environ.get("PREFECT_API_URL")
    if api_url := named if named and not _stopped(named) else served_api():
        use_api(api_url)
        yield lambda: None
    else:
        with running_server(0, with_ui=False) as server:
            try:
                yield server.wait_until_ready
            finally:
                _send_what_is_queued()


def _send_what_is_queued() -> None:
    """Prefect would otherwise send its last logs and task states at exit, when the server has gone."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=STOP_SECONDS)
    EventsWorker.drain_all(timeout=STOP_SECONDS)


def _stopped(api_url: str) -> bool:
    """Whether the address is that of an `erflow serve` that has since been stopped."""
    address = urlsplit(api_url)
    if address.hostname not in (HOST, "localhost"):
        return False
    with socket.socket() as probe:
        return probe.connect_ex((HOST, address.port or 80)) != 0


def _stop(process: subprocess.Popen[bytes]) -> None:
    try:
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=STOP_SECONDS)  # closes its input, which it takes as the sign to stop
    finally:
        process.kill()
        process.wait()
