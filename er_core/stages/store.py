"""The stage store: compute an output once, publish it whole, and check it before every reuse."""

import os
import shutil
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from er_core.claims import claim
from er_core.digest import digest_folder, digest_value, stamp_folder
from er_core.disk import room_needed
from er_core.errors import UserError
from er_core.stages.code import code_fingerprint
from er_core.storage import FORMAT_VERSION, read_json, write_json

Facts = dict[str, Any]

USERS = ".users"
"""The folder of a store that holds a claim for each run that is using it."""


class DamagedOutputError(UserError):
    """An output changed after it was checked. Asking for its stage again mends it."""


@dataclass(frozen=True)
class Output:
    """A finished stage: its files, and the facts (counts, seconds) that it reported."""

    folder: Path
    digests: dict[str, str]
    facts: Facts
    reused: bool
    stamp: str = field(default="", compare=False)
    """How the files looked when their digests were taken."""

    def digest(self, *names: str) -> str:
        """What a later stage keys on: the named files, or all of them. Facts hold timings, so never count."""
        files = {name: self.digests.get(name) for name in names} if names else self.digests
        digest = _OutputDigest(digest_value(files))
        digest.output = self
        return digest


class _OutputDigest(str):
    """Remembers its output, so that the store can check all that a key rests on."""

    output: Output


@dataclass(frozen=True)
class StageStore:
    root: Path

    def __post_init__(self) -> None:
        # For as long as this object lives, pruning spares whatever is used from now on.
        holder = ExitStack()
        with room_needed(self.root):
            holder.enter_context(claim(self.root / USERS))
        weakref.finalize(self, holder.close)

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
        with room_needed(self.root):
            entry.parent.mkdir(parents=True, exist_ok=True)
            # The operating system drops this lock when its holder dies.
            with FileLock(entry.with_suffix(".lock")):
                output = _read_intact(entry) or _publish(entry, make, list(_outputs_in(inputs)))
                shutil.rmtree(scratch_folder(output.folder), ignore_errors=True)
                os.utime(entry)  # pruning goes by the last use
                return output


def check_intact(*outputs: Output) -> None:
    for output in outputs:
        if _stamp(output) != output.stamp and digest_folder(output.folder) != output.digests:
            raise _damaged(output)


@contextmanager
def reading(*outputs: Output) -> Iterator[None]:
    """Make sure that outputs are intact for all the time that they are read."""
    stamps = [_stamp(output) for output in outputs]
    check_intact(*outputs)
    try:
        yield
    except Exception:
        _check_unchanged(outputs, stamps)  # the likelier cause
        raise
    _check_unchanged(outputs, stamps)


def scratch_folder(folder: Path) -> Path:
    """Where a stage that writes into `folder` may keep files between attempts, until it is published."""
    return folder.parent.with_suffix(".scratch")


def _outputs_in(value: Any) -> Iterator[Output]:
    if isinstance(value, _OutputDigest):
        yield value.output
    elif isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _outputs_in(part)


def _stamp(output: Output) -> str:
    try:
        return stamp_folder(output.folder)
    except FileNotFoundError as error:
        raise _damaged(output) from error


def _check_unchanged(outputs: Iterable[Output], stamps: Iterable[str]) -> None:
    for output, stamp in zip(outputs, stamps, strict=True):
        if _stamp(output) != stamp:
            raise _damaged(output)


def _damaged(output: Output) -> DamagedOutputError:
    return DamagedOutputError(f"{output.folder} was changed or deleted while the run needed it.")


def _read_intact(entry: Path) -> Output | None:
    try:
        manifest = read_json(entry / "manifest.json")
    except UserError:
        return None
    stamp, digests = stamp_folder(entry / "files"), digest_folder(entry / "files")
    facts = manifest.get("facts", {})
    if manifest.get("checksum") != digest_value([digests, facts]):
        return None
    return Output(entry / "files", digests, facts, reused=True, stamp=stamp)


def _publish(entry: Path, make: Callable[[Path], Facts], earlier: list[Output]) -> Output:
    partial = entry.with_suffix(".partial")
    for leftover in (entry, partial):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        (partial / "files").mkdir(parents=True)
        with reading(*earlier):
            facts = make(partial / "files")
        digests = digest_folder(partial / "files")
        write_json(partial / "manifest.json", {"checksum": digest_value([digests, facts]), "facts": facts})
        partial.rename(entry)
    except DamagedOutputError:
        shutil.rmtree(
            entry.with_suffix(".scratch"), ignore_errors=True
        )  # it may have learned from the damage
        raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return Output(entry / "files", digests, facts, reused=False, stamp=stamp_folder(entry / "files"))
