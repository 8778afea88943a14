"""Removing stage outputs, without disturbing the runs that are using the store."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from er_core.claims import claim, claims
from er_core.stages.store import USERS
from er_core.workspace import size_of

SECONDS_A_DAY = 86_400
ENTRY = re.compile(r"v\d+/[^/]+/[0-9a-f]{32}(\.partial|\.scratch)?")


@dataclass
class Pruned:
    outputs: int = 0
    size: int = 0
    in_use: int = 0
    """Old enough, but spared for a run under way."""


def prune(root: Path, unused_days: float = 0, dry_run: bool = False) -> Pruned:
    """Remove the outputs, and the remains of unfinished stages, that nothing has used for so many days."""
    pruned = Pruned()
    if not root.is_dir():
        return pruned
    with claim(root / USERS) as own:  # its time is that of the disk's clock, like all the others
        now = own.stat().st_mtime
        held, abandoned = claims(root / USERS)
        first_user = min(_changed(path, now) for path in held)
        for entry in _entries(root):
            try:
                with FileLock(entry.with_suffix(".lock"), blocking=False):
                    used = max(_changed(path, now) for path in (entry, *entry.rglob("*")))
                    if not entry.exists() or (unused_days and used > now - unused_days * SECONDS_A_DAY):
                        continue
                    if used >= first_user:
                        pruned.in_use += 1
                        continue
                    pruned.outputs += 1
                    pruned.size += size_of(entry)
                    if not dry_run:
                        shutil.rmtree(entry)
            except Timeout:
                pruned.in_use += 1
        for path in [] if dry_run else abandoned:
            path.unlink(missing_ok=True)
    return pruned


def _entries(root: Path) -> Iterator[Path]:
    """Only what the store has named, and nothing that a link leads to."""
    for path in sorted(root.glob("*/*/*")):
        name = path.relative_to(root)
        if ENTRY.fullmatch(name.as_posix()) and path.is_dir() and path.resolve() == root.resolve() / name:
            yield path


def _changed(path: Path, otherwise: float) -> float:
    try:
        return path.lstat().st_mtime
    except FileNotFoundError:
        return otherwise
