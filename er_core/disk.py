"""A full disk: saying so plainly, and keeping earlier files whole when it happens."""

import re
import shutil
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from er_core.errors import UserError

# By message, since NumPy, SQLite and safetensors each drop the error number.
NO_ROOM = re.compile(
    r"No space left on device|[Dd]is[ck] quota exceeded|File too large|database or disk is full"
    r"|Not enough free space|\d+ requested and \d+ written"
)
NEARLY_FULL_BYTES = 1 << 20


class DiskFullError(UserError):
    """Stops a whole run, as nothing that follows could be kept."""


@contextmanager
def room_needed(folder: Path | None = None) -> Iterator[None]:
    """Turn a failure for want of space into a message, which names the folder if that is known."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        if not (NO_ROOM.search("".join(traceback.format_exception(error))) or _nearly_full(folder)):
            raise
        raise DiskFullError(
            f"There is no room left to write{f' in {folder}' if folder else ''}. Free some space and run "
            "again. `erflow workspace` shows what erflow keeps."
        ) from error


@contextmanager
def replacing_files(folder: Path) -> Iterator[Path]:
    """Give a folder to write in. Its files replace those of `folder` only once all are written."""
    with room_needed(folder), TemporaryDirectory(dir=folder, prefix=".erflow-draft-") as draft:
        yield Path(draft)
        for path in list(Path(draft).iterdir()):
            path.replace(folder / path.name)


def _nearly_full(folder: Path | None) -> bool:
    """The write that failed may have been another process's, such as the server's."""
    return folder is not None and folder.is_dir() and shutil.disk_usage(folder).free < NEARLY_FULL_BYTES
