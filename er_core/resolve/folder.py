"""The result folder: replacing a result without harming a file of the user's, and opening one again.

A manifest holds the digest of every file that erflow wrote. Only a file that still has its digest is ever
replaced or removed.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock

from er_core.digest import digest_file, digest_folder
from er_core.errors import UserError
from er_core.storage import read_json, write_json

MATCHES, CLUSTERS, REVIEW, REPORT = "matches.csv", "clusters.csv", "review.csv", "report.html"
MERGED, MERGED_SOURCES, TABLES = "merged.csv", "merged_sources.csv", "tables"
CHANGES, ALL_CHANGES, ANSWERS = "changes.csv", "all_changes.csv", "answers_so_far.csv"
MODEL, STORED = "model", "stored"
NAMES = (
    MATCHES,
    CLUSTERS,
    REVIEW,
    REPORT,
    MERGED,
    MERGED_SOURCES,
    TABLES,
    CHANGES,
    ALL_CHANGES,
    ANSWERS,
    MODEL,
    STORED,
)
MANIFEST = f"{STORED}/manifest.json"
LOCK = ".erflow.lock"
_PARTIAL, _COMPLETE = ".erflow-partial", ".erflow-complete"
_RECORDS_AND_IDS = tuple(
    f"{STORED}/{start}" for start in ("records.", "table-", "columns.", "answers.", "ids")
)


def local_paths(sources: Iterable[object]) -> list[Path]:
    """The files behind some inputs, that of an SQLite address included."""
    given = (str(source) for source in sources if isinstance(source, str | os.PathLike))
    names = (re.sub(r"^sqlite[\w+]*:///([^?]*).*", r"\1", name) for name in given)
    return [Path(name).expanduser().absolute() for name in names if "://" not in name]


def check_destination(out: Path, inputs: Iterable[Path]) -> None:
    """Refuse a folder that cannot be written, or in which the result would take a user's file's place."""
    _recover(out)
    with _writing(out):
        nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise UserError(f"{nearest} is not a folder that can be written to. Choose another --out.")
        taken = [out / name for name in NAMES if os.path.lexists(out / name)]
        if taken and not (out / MANIFEST).is_file():
            raise UserError(f"{taken[0]} is not part of an erflow result. Move it, or choose another --out.")
        ours = [out / name for name in _written(out) if (out / name).exists()]
        for path in inputs:
            if path.exists() and any(path.samefile(file) for file in ours):
                raise UserError(f"{path} is an input, and the result would replace it. Choose another --out.")


@contextmanager
def locked(out: Path, create: bool = False) -> Iterator[None]:
    """Have a folder to oneself. A thread may take the lock again."""
    with ExitStack() as stack:
        with _writing(out):
            if create:
                out.mkdir(parents=True, exist_ok=True)
            if create or (os.access(out, os.W_OK) and any((out / n).exists() for n in (MANIFEST, _COMPLETE))):
                stack.enter_context(FileLock(out.resolve() / LOCK, is_singleton=True))
                if (out / _COMPLETE).is_dir():
                    _move_in(out)
        yield


def publish(
    out: Path, write: Callable[[Path], None], last_step: Callable[[], dict[str, Path]]
) -> dict[str, Path]:
    """With the lock held, have a result written apart, then move it in. Give the places of what was kept."""
    new = out / _PARTIAL
    with _writing(out):
        shutil.rmtree(new, ignore_errors=True)  # what a killed run left
        try:
            new.mkdir()
            write(new)
            write_json(new / MANIFEST, {"files": digest_folder(new)})
            kept = last_step()
            new.rename(out / _COMPLETE)
        finally:
            shutil.rmtree(new, ignore_errors=True)
        return kept | _move_in(out)


def stored_folder(out: Path) -> Path:
    """The folder with a result's tables and decisions, once those and the model are known to be intact."""
    return _intact(out, (f"{STORED}/", f"{MODEL}/"))


def records_folder(out: Path) -> Path:
    """The same folder, for a later run, which needs only the records and their ids."""
    return _intact(out, _RECORDS_AND_IDS)


def version(out: Path) -> str | None:
    """What tells a folder's result from any other."""
    _recover(out)
    return digest_file(out / MANIFEST) if (out / MANIFEST).is_file() else None


def edited(out: Path, names: Iterable[str]) -> list[Path]:
    """Those of these files that erflow wrote, and that someone has changed since."""
    written = _written(out)
    return [
        out / n for n in names if n in written and (out / n).is_file() and not _unchanged(out / n, written[n])
    ]


def _intact(out: Path, starts: tuple[str, ...]) -> Path:
    if version(out) is None:
        raise UserError(f"{out} holds no result. Give the --out folder of erflow link or erflow dedupe.")
    with locked(out):
        for name, digest in _written(out).items():
            if name.startswith(starts) and not _unchanged(out / name, digest):
                how = " with --fresh, which starts new entity ids" * name.startswith(_RECORDS_AND_IDS)
                raise UserError(
                    f"{out / name} is missing or has been changed. Run link or dedupe again{how}."
                )
    return out / STORED


def _recover(out: Path) -> None:
    if os.path.lexists(out / _COMPLETE):
        with locked(out):
            pass


def _move_in(out: Path) -> dict[str, Path]:
    """If this is cut short, whoever next opens the folder does the rest."""
    new, kept = out / _COMPLETE, {}
    if names := _written(new):
        old = _written(out)
        for name in old | names:
            if name in names and not (new / name).exists():
                continue
            if _unchanged(out / name, old.get(name)):
                if name not in names:
                    (out / name).unlink()
            elif os.path.lexists(out / name):
                kept[name] = (out / name).rename(free_name(out, Path(name)))
            if name in names:
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                (new / name).replace(out / name)
        (new / MANIFEST).replace(out / MANIFEST)
    shutil.rmtree(new)
    return kept


def _written(out: Path) -> dict[str, str]:
    files = read_json(out / MANIFEST).get("files", {}) if (out / MANIFEST).is_file() else {}
    # A folder may come from someone else, and its manifest must not lead outside it.
    return {n: digest for n, digest in files.items() if n.split("/")[0] in NAMES and ".." not in n.split("/")}


def _unchanged(path: Path, digest: str | None) -> bool:
    return path.is_file() and digest_file(path) == digest


def free_name(out: Path, name: Path) -> Path:
    paths = (out / f"{name.stem}-kept-{number}{name.suffix}" for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write to {out}: {error.strerror or error}.") from error
