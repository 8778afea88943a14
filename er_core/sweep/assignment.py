"""What a flow tells the workers of a cluster, and how a worker checks that it can serve that flow.

The flow holds a lock on a file in the workspace for as long as it lives. A worker that finds the lock taken
shares the workspace and its locks. Once it gets the lock, the flow has ended, and it kills its stages.
"""

import fcntl
import os
import platform
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from er_core.digest import digest_file, digest_value
from er_core.errors import UserError
from er_core.sweep.cell import MethodSpec
from er_core.sweep.plan import registry_of
from er_core.workers.pool import Pool
from er_core.workers.settings import stage_timeout
from er_core.workspace import home

PACKAGES = ("er_core", "tasks")

_pools: dict[Path, Pool] = {}
_joining = threading.Lock()


@dataclass(frozen=True)
class Assignment:
    workspace: Path
    lock: Path
    versions: dict[str, str]
    """Of the code that a worker imports, and so keeps until it is restarted."""
    methods: list[str]
    files: list[Path]
    timeout: int

    def join(self, cores: int) -> Pool:
        """On a worker: the processes for this flow's stages."""
        with _joining:
            if self.lock not in _pools:
                lock = self._open_lock()
                self._check_code_and_files()
                os.environ.update(ERFLOW_HOME=str(self.workspace), DO_NOT_TRACK="1")
                for name in self.methods:
                    registry_of(name)  # registers the user's own
                pool = _pools[self.lock] = Pool(cores, cores, self.timeout)
                pool.demand = cores  # Dask sends a task for each core
                threading.Thread(target=self._close_with_flow, args=(lock, pool), daemon=True).start()
            return _pools[self.lock]

    def _check_code_and_files(self) -> None:
        for name, version in self.versions.items():
            if _first_seen(name) != version or _version(name) != version:
                raise UserError(f"it has another version of {name}. Install the flow's, and restart it.")
        for path in self.files:
            if not (path.is_absolute() and path.exists()):
                raise UserError(f"it does not see {path}. Give an absolute path on the shared storage.")

    def _open_lock(self) -> BinaryIO:
        try:
            lock = self.lock.open("r+b")
        except OSError as error:
            raise UserError(
                f"it cannot write to the workspace {self.workspace} ({error.strerror}). "
                "ERFLOW_HOME must be on storage that every worker has at the same path."
            ) from error
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return lock
        lock.close()
        raise UserError(f"it does not see the flow's locks in {self.workspace}. The storage must share them.")

    def _close_with_flow(self, lock: BinaryIO, pool: Pool) -> None:
        with lock, closing(pool):
            fcntl.flock(lock, fcntl.LOCK_SH)
        self.lock.unlink(missing_ok=True)  # a killed flow leaves it
        del _pools[self.lock]


@contextmanager
def assignment(methods: Sequence[MethodSpec] = ()) -> Iterator[Assignment]:
    """In the flow: an assignment that holds until the block ends, or the process does."""
    names = [method.name for method in methods]
    own_code = [str(path) for path in (home() / "methods").glob("*.py") if path.stem in names]
    versions = {name: _version(name) for name in ("Python", "erflow", *own_code)}
    named = (method.settings[key] for method in methods for key in method.files)
    files = [path for path in map(Path, map(os.path.expanduser, named)) if path.exists()]
    (home() / "cluster").mkdir(parents=True, exist_ok=True)
    path = home() / "cluster" / f"{uuid4().hex}.lock"
    with path.open("wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            yield Assignment(home(), path, versions, names, files, stage_timeout())
        finally:
            path.unlink(missing_ok=True)


def _version(name: str) -> str:
    if name == "Python":
        return ".".join(platform.python_version_tuple()[:2])
    if name == "erflow":
        root = Path(__file__).parents[2]
        files = (path for package in PACKAGES for path in (root / package).rglob("*.py"))
        return digest_value({path.relative_to(root).as_posix(): digest_file(path) for path in files})
    return digest_file(Path(name))


_first_seen = cache(_version)
