"""Claims: files that show a process to be alive, by a lock that the operating system drops when it dies."""

import fcntl
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def claim(folder: Path) -> Iterator[Path]:
    """Hold a new claim in a folder. A holder that is killed, or fails, leaves it abandoned."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / uuid.uuid4().hex
    with draft.open("x") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        path = draft.rename(draft.with_suffix(".claim"))  # so that it is never seen before it is held
        yield path
        path.unlink(missing_ok=True)


def claims(folder: Path) -> tuple[list[Path], list[Path]]:
    """The claims in a folder that are held, and those that are abandoned."""
    held, abandoned = [], []
    for path in folder.glob("*.claim"):
        try:
            with path.open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            abandoned.append(path)
        except BlockingIOError:
            held.append(path)
        except FileNotFoundError:
            continue
    return held, abandoned


def outwait(path: Path) -> None:
    """Return once a claim is no longer held."""
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH)
    except FileNotFoundError:
        return
