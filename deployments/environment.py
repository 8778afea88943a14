"""Prefect's settings for erflow. Prefect reads them when it is imported, so set them first."""

import os
from pathlib import Path

from er_core.workspace import home

NO_TELEMETRY = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}


def prefect_home() -> Path:
    folder = home() / "prefect"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def use_api(api_url: str) -> None:
    """Point this process and its children at a server, apart from the user's own Prefect profile."""
    os.environ.pop("PREFECT_PROFILE", None)
    os.environ.update(
        NO_TELEMETRY,
        DO_NOT_TRACK="1",
        PREFECT_API_URL=api_url,
        PREFECT_HOME=str(prefect_home()),
        PREFECT_PROFILES_PATH=str(prefect_home() / "profiles.toml"),
    )


def server_settings(with_ui: bool) -> dict[str, str]:
    return {
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{prefect_home() / 'prefect.db'}",
        "PREFECT_SERVER_UI_API_URL": "/api",  # whichever name the browser knows this machine by
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(prefect_home() / "ui"),  # site-packages may be read-only
        # One write per task state falls behind a rerun, and the backlog is lost when the server stops.
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "200",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
        "PREFECT_API_BLOCKS_REGISTER_ON_START": str(with_ui),
    }
