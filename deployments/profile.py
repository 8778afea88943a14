"""Letting a plain `prefect` command in another terminal find the server."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deployments.environment import NO_TELEMETRY

HEADER = "# Written by `erflow serve`, which removes this file when it stops.\n"


def user_profiles_path() -> Path:
    """Where the user's `prefect` command looks. Ask before erflow changes the environment."""
    prefect_home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect")
    return (
        Path(os.environ.get("PREFECT_PROFILES_PATH") or prefect_home / "profiles.toml")
        .expanduser()
        .absolute()
    )


@contextmanager
def lent_profile(path: Path, api_url: str) -> Iterator[bool]:
    """Give a user who has no Prefect profiles one for this server, and say whether that was done.

    A file that holds anything of the user's is never touched. One that a killed server left is taken over.
    """
    if path.exists() and not _wholly_ours(path):
        yield False
        return
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.write_bytes(_profile(api_url))
    try:
        yield True
    finally:
        if path.exists() and path.read_bytes() == _profile(api_url):
            path.unlink()


def _profile(api_url: str) -> bytes:
    settings = "".join(
        f'{key} = "{value}"\n' for key, value in {"PREFECT_API_URL": api_url, **NO_TELEMETRY}.items()
    )
    return f'{HEADER}active = "erflow"\n\n[profiles.erflow]\n{settings}'.encode()


def _wholly_ours(path: Path) -> bool:
    return re.sub(rb"http://[\w.:\[\]]+:\d+/api", b"", path.read_bytes()) == _profile("")
