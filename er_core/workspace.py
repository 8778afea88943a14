"""Where erflow keeps its own files, and where it looks for data sets."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import mkdtemp

from er_core.errors import UserError


def home() -> Path:
    """The workspace: `ERFLOW_HOME`, or else `.erflow` in the user's home folder. It may not exist yet."""
    return _folder_from("ERFLOW_HOME") or Path.home() / ".erflow"


def data_folder() -> Path | None:
    """The folder of data sets that `ERFLOW_DATA` names, if any."""
    return _folder_from("ERFLOW_DATA")


def runs_folder() -> Path:
    folder = home() / "runs"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def output_folder(out: str | Path | None) -> Path:
    """The folder asked for, or a new one in the workspace."""
    if not out:
        return Path(mkdtemp(prefix=f"{datetime.now(UTC):%Y%m%d-%H%M%S}-", dir=runs_folder()))
    folder = Path(out).expanduser().absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot use {folder} as the output folder: {error.strerror}.") from error
    return folder


def size_of(path: Path) -> int:
    """The bytes in a file, or in all the files under a folder, some of which a run may be removing."""
    files = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    size = 0
    for file in files if path.is_dir() else [path]:
        with suppress(FileNotFoundError):
            size += file.lstat().st_size
    return size


def _folder_from(variable: str) -> Path | None:
    # Absolute, because flows and their workers may run in another directory.
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None
