"""The server process: Prefect's API on the socket that it is given, closed to other web origins."""

import gc
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import uvicorn
from filelock import FileLock

from deployments.environment import database, password, prefect_home
from deployments.loopback import local_only


def _end_with_parent() -> None:
    """The parent holds our input open until it dies. End at once, as the next server may want the port."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


@contextmanager
def _setting_up() -> Iterator[None]:
    """One server at a time sets the database up. Half of a new one cannot be finished, and holds no run."""
    unfinished = prefect_home() / "database-unfinished"
    with FileLock(prefect_home() / "starting.lock"):
        if unfinished.exists():
            for path in [*prefect_home().glob(f"{database().name}*"), prefect_home() / "memo_store.toml"]:
                path.unlink(missing_ok=True)
        if not database().exists():
            unfinished.touch()
        yield
        unfinished.unlink(missing_ok=True)


def main(descriptor: int, with_ui: bool) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.set_threshold(100_000)  # Prefect loads a million lasting objects
    from prefect.server.api.server import create_app

    setup = ExitStack()

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                setup.close()
                gc.freeze()

    setup.enter_context(_setting_up())
    app = local_only(create_app(ephemeral=not with_ui, final=True), any_name=password() is not None)
    config = uvicorn.Config(app, log_level="warning", lifespan="on", timeout_graceful_shutdown=3)
    Server(config).run(sockets=[socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    main(int(sys.argv[1]), with_ui="--ui" in sys.argv)
