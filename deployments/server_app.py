"""The server process: Prefect's API on a loopback socket, closed to other web origins."""

import os
import signal
import socket
import sys
import threading

import uvicorn
from prefect.server.api.server import create_app

from deployments.loopback import local_only


def _stop_with_parent() -> None:
    """The parent holds our input open, so it closes however the parent ends."""
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)


def main(descriptor: int, with_ui: bool) -> None:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    app = local_only(create_app(ephemeral=not with_ui, final=True))
    config = uvicorn.Config(app, log_level="warning", lifespan="on", timeout_graceful_shutdown=3)
    uvicorn.Server(config).run(sockets=[socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    main(int(sys.argv[1]), with_ui="--ui" in sys.argv)
