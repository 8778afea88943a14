"""Digests of files and values."""

import hashlib
import json
from pathlib import Path
from typing import Any


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_folder(folder: Path) -> dict[str, str]:
    """The digest of every file in a folder, by relative path."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): digest_file(path) for path in files}


def digest_value(value: Any) -> str:
    """The digest of anything that JSON can hold, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def stamp_folder(folder: Path) -> str:
    """A digest that reads no file, and changes when one is written, replaced or removed."""
    stats = {str(path): path.stat() for path in folder.rglob("*") if path.is_file()}
    return digest_value({name: [stat.st_ino, stat.st_size, stat.st_ctime_ns] for name, stat in stats.items()})
