"""Prefect's settings for erflow. Prefect reads them when it is imported, so set them first."""

import os
from pathlib import Path

from er_core.errors import UserError
from er_core.workspace import home

NO_TELEMETRY = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
SHORTEST_PASSWORD = 8


def prefect_home() -> Path:
    folder = home() / "prefect"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def database() -> Path:
    return prefect_home() / "prefect.db"


def password() -> str | None:
    """The password of the workspace's server, if it has one."""
    for name in ("ERFLOW_PASSWORD", "PREFECT_SERVER_API_AUTH_STRING"):
        if given := os.environ.get(name):
            if len(given) < SHORTEST_PASSWORD or not given.isascii():  # Prefect compares no other text
                raise UserError(
                    f"{name} must have at least {SHORTEST_PASSWORD} characters, all of them ASCII."
                )
            return given
    return None


def use_api(api_url: str, ours: bool) -> None:
    """Point this process and its children at a server, apart from the user's own Prefect profile.

    Only the workspace's own server is told the workspace's password.
    """
    os.environ.pop("PREFECT_PROFILE", None)
    if ours and (secret := password()):
        os.environ["PREFECT_API_AUTH_STRING"] = secret
    os.environ.update(
        NO_TELEMETRY,
        DO_NOT_TRACK="1",
        PREFECT_API_URL=api_url,
        PREFECT_HOME=str(prefect_home()),
        PREFECT_PROFILES_PATH=str(prefect_home() / "profiles.toml"),
    )


def server_settings(with_ui: bool) -> dict[str, str]:
    secret = password()
    return ({"PREFECT_SERVER_API_AUTH_STRING": secret} if secret else {}) | {
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{database()}",
        # In memory, a restart would lose the lease by which a concurrency slot is renewed or expires.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
        "PREFECT_SERVER_UI_API_URL": "/api",  # whichever name the browser knows this machine by
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(prefect_home() / "ui"),  # site-packages may be read-only
        # One write per task state falls behind a rerun, and the backlog is lost when the server stops.
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "200",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
        "PREFECT_API_BLOCKS_REGISTER_ON_START": str(with_ui),
    }
