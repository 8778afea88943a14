"""The history's files. Each is published whole by one rename, and a run's file never changes."""

import gzip
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from er_core.errors import UserError
from er_core.history.run import Acceptance, Run
from er_core.storage import read_json, write_json
from er_core.sweep.config import checked
from er_core.workspace import home


class BusyError(Exception):
    """Another run holds the history."""


class Acceptances(BaseModel):
    accepted: list[Acceptance]


@dataclass(frozen=True)
class History:
    root: Path

    @contextmanager
    def held(self) -> Iterator[None]:
        """Be the only run, or raise BusyError. The operating system drops the lock when its holder dies."""
        self.root.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.root / "running.lock").acquire(blocking=False)
        except Timeout as error:
            raise BusyError from error
        with held:
            yield

    def runs(self) -> list[Run]:
        """Oldest first. A damaged file is refused, since skipping it could move a baseline."""
        runs = (checked(Run, read_json(path), str(path)) for path in self._run_files())
        return sorted(runs, key=lambda run: run.number)

    def acceptances(self) -> list[Acceptance]:
        path = self.root / "accepted.json"
        return checked(Acceptances, read_json(path), str(path)).accepted if path.exists() else []

    def next_number(self) -> int:
        """Never that of a deleted run that was accepted, whose acceptance would pass to the new one."""
        numbers = [int(path.stem) for path in self._run_files()]
        return max([0, *numbers, *(acceptance.run for acceptance in self.acceptances())]) + 1

    def add(self, run: Run, results: Path) -> None:
        """Call it while `held`. The run exists once its JSON does, so that comes last."""
        stem = self.root / "runs" / f"{run.number:06}"
        with _published(stem.with_suffix(".csv.gz")) as draft:
            draft.write_bytes(gzip.compress(results.read_bytes()))
        with _published(stem.with_suffix(".json")) as draft:
            write_json(draft, run.model_dump(mode="json"))

    def accept(self, acceptance: Acceptance) -> None:
        with FileLock(self.root / "accepted.lock"), _published(self.root / "accepted.json") as draft:
            write_json(draft, Acceptances(accepted=[*self.acceptances(), acceptance]).model_dump(mode="json"))

    def _run_files(self) -> list[Path]:
        return [path for path in self.root.glob("runs/*.json") if path.stem.isdecimal()]


def workspace_history() -> History:
    return History(home() / "history")


def up_to(runs: list[Run], number: int | None) -> list[Run]:
    """The runs that end with the one of this number, or all of them."""
    if number is not None and all(run.number != number for run in runs):
        raise UserError(f"There is no run {number}. The latest is {runs[-1].number}.")
    return [run for run in runs if number is None or run.number <= number]


@contextmanager
def _published(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.partial")
    yield draft
    with draft.open("rb+") as file:
        os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
    draft.replace(path)
