"""Finding the Prefect server that a command should use. Prefect loads only once it is set up."""

import os
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from urllib.parse import urlsplit

from deployments.environment import prefect_home, use_api
from deployments.loopback import HOST
from deployments.supervisor import STOP_SECONDS, running_server
from er_core.claims import claim, claims, outwait
from er_core.disk import room_needed
from er_core.errors import UserError
from er_core.workspace import home


@contextmanager
def announced(api_url: str) -> Iterator[Path]:
    """Let sweeps in this workspace find a server, and give the claim that ends with this process."""
    for path in claims(prefect_home() / "served")[1]:
        path.unlink()
    with claim(prefect_home() / "served") as path:
        path.write_text(api_url)
        yield path


def served_api() -> str | None:
    """The address of this workspace's `erflow serve`, if it is running."""
    for path in claims(prefect_home() / "served")[0]:
        with suppress(FileNotFoundError):
            return path.read_text() or None
    return None


@contextmanager
def any_server() -> Iterator[Callable[[], None]]:
    """Use the server that PREFECT_API_URL names, or the workspace's, or else a temporary one.

    Gives a function that waits until it is ready, so that the caller can import Prefect meanwhile.
    """
    named, served = os.environ.get("PREFECT_API_URL"), served_api()
    if api_url := named if named and not _stopped(named) else served:
        use_api(api_url, ours=api_url == served)
        watch = _ending_with_serve() if api_url == served else nullcontext()
        with watch, _explaining_refusals(api_url), room_needed(home()):
            yield lambda: None
    else:
        with running_server(0, with_ui=False) as server:
            try:
                yield server.wait_until_ready
            finally:
                _send_what_is_queued()


@contextmanager
def _ending_with_serve() -> Iterator[None]:
    """End this process if `erflow serve` ends first: at once, or Prefect would call it for minutes.

    That is as safe as being killed. The workers end too, and the next run settles this one.
    """
    from rich.console import Console

    done = threading.Event()

    def watch() -> None:
        for path in claims(prefect_home() / "served")[0]:
            outwait(path)
        if not done.is_set():
            console = Console(file=sys.__stderr__, highlight=False, soft_wrap=True)
            console.print("\nerflow: erflow serve has stopped. Run again: the finished stages are kept.")
            console.show_cursor()
            os._exit(2)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


@contextmanager
def _explaining_refusals(api_url: str) -> Iterator[None]:
    import httpx

    try:
        yield
    except Exception as error:
        cause = error.__cause__ if isinstance(error, RuntimeError) else error  # Prefect wraps its first call
        if isinstance(cause, httpx.HTTPStatusError) and cause.response.status_code == 401:
            raise UserError(
                f"The Prefect server at {api_url} needs its password: in ERFLOW_PASSWORD for this "
                "workspace's own, or else in PREFECT_API_AUTH_STRING."
            ) from error
        if isinstance(cause, httpx.TransportError):
            raise UserError(
                f"The Prefect server at {api_url} does not answer. The stages that had finished are kept."
            ) from error
        raise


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
