"""The stage store: compute an output once, publish it whole, and check it before every reuse."""

import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from er_core.errors import UserError
from er_core.stages.code import code_fingerprint
from er_core.stages.digest import digest_folder, digest_value
from er_core.storage import FORMAT_VERSION, read_json, write_json

Facts = dict[str, Any]


@dataclass(frozen=True)
class Output:
    """A finished stage: its files, and the facts (counts, seconds) that it reported."""

    folder: Path
    digests: dict[str, str]
    facts: Facts
    reused: bool

    def digest(self, *names: str) -> str:
        """What a later stage keys on: the named files, or all of them. Facts hold timings, so never count."""
        return digest_value({name: self.digests.get(name) for name in names} if names else self.digests)


@dataclass(frozen=True)
class StageStore:
    root: Path

    def compute(
        self,
        stage: str,
        make: Callable[[Path], Facts],
        inputs: Mapping[str, Any],
        code: Iterable[str] = (),
    ) -> Output:
        """The stored output for these inputs, or else what `make` writes into the folder that it is given.

        The key covers `inputs`, and all code reached from the module of `make` and the modules in `code`.
        """
        key = digest_value([inputs, code_fingerprint([make.__module__, *code])])[:32]
        entry = self.root / f"v{FORMAT_VERSION}" / stage / key
        entry.parent.mkdir(parents=True, exist_ok=True)
        # The operating system drops this lock when its holder dies.
        with FileLock(entry.with_suffix(".lock")):
            output = _read_intact(entry) or _publish(entry, make)
            shutil.rmtree(scratch_folder(output.folder), ignore_errors=True)
            return output


def scratch_folder(folder: Path) -> Path:
    """Where a stage that writes into `folder` may keep files between attempts, until it is published."""
    return folder.parent.with_suffix(".scratch")


def _read_intact(entry: Path) -> Output | None:
    try:
        manifest = read_json(entry / "manifest.json")
    except UserError:
        return None
    digests, facts = digest_folder(entry / "files"), manifest.get("facts", {})
    if manifest.get("checksum") != digest_value([digests, facts]):
        return None
    return Output(entry / "files", digests, facts, reused=True)


def _publish(entry: Path, make: Callable[[Path], Facts]) -> Output:
    partial = entry.with_suffix(".partial")
    for leftover in (entry, partial):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        (partial / "files").mkdir(parents=True)
        facts = make(partial / "files")
        digests = digest_folder(partial / "files")
        write_json(partial / "manifest.json", {"checksum": digest_value([digests, facts]), "facts": facts})
        partial.rename(entry)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return Output(entry / "files", digests, facts, reused=False)
