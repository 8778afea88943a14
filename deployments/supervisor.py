"""Keeping the workspace's Prefect server running, on a socket that outlasts the server's process."""

import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException

from deployments.environment import prefect_home, server_settings, use_api
from deployments.loopback import HOST, listen, local_url
from er_core.disk import room_needed
from er_core.errors import UserError
from er_core.workspace import home

START_SECONDS = 180
STOP_SECONDS = 20
SHORT_LIFE_SECONDS = 60
MOST_SHORT_LIVES = 5


class Server:
    """A killed server is started again. Requests wait in the socket's queue meanwhile, so no run notices."""

    def __init__(self, listener: socket.socket, with_ui: bool) -> None:
        self.url = local_url(*listener.getsockname()[:2])
        self.api_url = f"{self.url}/api"
        self.failed = False
        use_api(self.api_url, ours=True)
        self._listener, self._with_ui = listener, with_ui
        self._environment = os.environ | server_settings(with_ui)
        self._stopping, self._turn = False, threading.Lock()
        self._process = self._start()
        self._keeper = threading.Thread(target=self._keep_running, daemon=True)
        self._keeper.start()

    def wait_until_ready(self) -> None:
        """The socket already listens, so a request waits for the server, and fails if that dies."""
        for _ in range(MOST_SHORT_LIVES):
            try:
                with closing(HTTPConnection(self.url.removeprefix("http://"), timeout=START_SECONDS)) as link:
                    link.request("GET", "/api/health")
                    link.getresponse().read()
                return
            except TimeoutError:
                break
            except (OSError, HTTPException):
                continue
        self.failed = True
        raise ConnectionError(f"No answer from {self.url}.")

    def stop(self) -> None:
        with self._turn:
            self._stopping = True
        try:
            self._process.terminate()
            self._keeper.join(STOP_SECONDS)
        finally:
            self._process.kill()
            self._process.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        arguments = [str(self._listener.fileno()), *(["--ui"] if self._with_ui else [])]
        with (prefect_home() / "server.log").open("ab") as log:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", "deployments.server_app", *arguments],
                cwd=prefect_home(),
                env=self._environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[self._listener.fileno()],
                start_new_session=True,  # outlives Ctrl-C for long enough to record the interrupted run
            )

    def _keep_running(self) -> None:
        short_lives = 0
        with self._listener:  # closed, it turns away those who wait
            while True:
                born = time.monotonic()
                status = self._process.wait()
                short_lives = short_lives + 1 if time.monotonic() - born < SHORT_LIFE_SECONDS else 0
                with self._turn:
                    if self._stopping:
                        return
                    # An error of its own, unlike a signal, would only come again.
                    if status > 0 or short_lives >= MOST_SHORT_LIVES:
                        self.failed = True
                        return
                    self._process = self._start()


@contextmanager
def running_server(port: int, with_ui: bool, host: str = HOST) -> Iterator[Server]:
    """Start a server on the workspace's database, and point this process at it. Port 0 is any free one."""
    server = Server(listen(port, host), with_ui)
    try:
        with room_needed(home()):
            yield server
    except Exception as error:
        if server.failed and not isinstance(error, UserError):
            raise UserError(f"The Prefect server failed. See {prefect_home() / 'server.log'}.") from error
        raise
    finally:
        server.stop()
