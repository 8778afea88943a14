"""What `erflow serve` runs: a Prefect server, the deployments, and a runner for them."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast
from uuid import UUID

from filelock import FileLock, Timeout

from deployments.environment import password, prefect_home
from deployments.loopback import HOST, is_loopback
from deployments.profile import lent_profile, user_profiles_path
from deployments.server import announced, served_api
from deployments.supervisor import running_server
from er_core.errors import UserError
from er_core.history.settings import NightlySettings
from er_core.lifeline import RUNNER_CLAIM
from er_core.workspace import data_folder, home

POLL_SECONDS = 1


def serve(port: int, host: str = HOST, nightly: NightlySettings | None = None) -> None:
    """Serve until SIGTERM or Ctrl-C."""
    if not password() and not is_loopback(host):
        raise UserError(f"Other machines could reach {host}. Put a password in ERFLOW_PASSWORD first.")
    profiles = user_profiles_path()
    folders = {"ERFLOW_HOME": home(), "ERFLOW_DATA": data_folder()}
    os.environ.update({name: str(path) for name, path in folders.items() if path})  # runs start elsewhere
    with _only_server(), running_server(port, with_ui=True, host=host) as server:
        print("Starting the Prefect server.", flush=True)
        import asyncio

        from prefect.runner import Runner

        from deployments.definitions import deployments
        from deployments.recovery import recovering
        from er_core.workspace import runs_folder

        # Prefect puts a run's working folder first on sys.path, where a user's tasks.py would hide ours.
        os.chdir(runs_folder())
        server.wait_until_ready()
        tempfile.tempdir = str(prefect_home())  # /tmp/runner_storage belongs to whoever served first
        runner = Runner(name="erflow", query_seconds=POLL_SECONDS, limit=1)  # a run uses every core
        tempfile.tempdir = None
        served = [cast(UUID, runner.add_deployment(deployment)) for deployment in deployments(nightly)]
        with (
            recovering(served, runner.has_slots_available),
            announced(server.api_url) as claim,
            lent_profile(profiles, server.api_url) as lent,
        ):
            os.environ[RUNNER_CLAIM] = str(claim)
            print(_instructions(server.url, lent), flush=True)
            asyncio.run(runner.start())


@contextmanager
def _only_server() -> Iterator[None]:
    lock = FileLock(prefect_home() / "served.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout as error:
        where = f" at {api_url.removesuffix('/api')}" if (api_url := served_api()) else ""
        raise UserError(f"This workspace is already served{where}.") from error
    try:
        yield
    finally:
        lock.release()


def _instructions(url: str, profile_lent: bool) -> str:
    lines = [f"Serving at {url}. Stop with Ctrl-C. To run a sweep, from another terminal:", ""]
    if not profile_lent:
        lines.append(f"    export PREFECT_API_URL={url}/api  # your own Prefect profile is left as it is")
    if password():
        lines.append("    export PREFECT_API_AUTH_STRING=...  # the password")
    return "\n".join([*lines, "    prefect deployment run benchmark-sweep/default", ""])
