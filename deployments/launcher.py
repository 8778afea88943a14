"""What `erflow serve` runs: a Prefect server, the deployments, and a runner for them."""

import os

from deployments.profile import lent_profile, user_profiles_path
from deployments.server import announced, running_server, served_api
from er_core.errors import UserError
from er_core.workspace import data_folder, home

POLL_SECONDS = 1


def serve(port: int) -> None:
    """Serve until SIGTERM or Ctrl-C."""
    if api_url := served_api():
        raise UserError(f"This workspace is already served at {api_url.removesuffix('/api')}.")
    profiles = user_profiles_path()
    folders = {"ERFLOW_HOME": home(), "ERFLOW_DATA": data_folder()}
    os.environ.update({name: str(path) for name, path in folders.items() if path})  # runs start elsewhere
    print("Starting the Prefect server.", flush=True)
    with running_server(port, with_ui=True) as server:
        import asyncio

        from prefect.runner import Runner

        from deployments.definitions import deployments
        from er_core.sweep.report import runs_folder

        # Prefect puts a run's working folder first on sys.path, where a user's tasks.py would hide ours.
        os.chdir(runs_folder())
        server.wait_until_ready()
        runner = Runner(name="erflow", query_seconds=POLL_SECONDS, limit=1)  # a run uses every core
        for deployment in deployments():
            runner.add_deployment(deployment)
        with announced(server), lent_profile(profiles, f"{server.url}/api") as lent:
            print(_instructions(server.url, lent), flush=True)
            asyncio.run(runner.start())


def _instructions(url: str, profile_lent: bool) -> str:
    lines = [f"Serving at {url}. Stop with Ctrl-C. To run a sweep, from another terminal:", ""]
    if not profile_lent:
        lines.append(f"    export PREFECT_API_URL={url}/api  # your own Prefect profile is left as it is")
    return "\n".join([*lines, "    prefect deployment run benchmark-sweep/default", ""])
