"""The result folder: replacing a result without harming a file of the user's, and opening one again.

A manifest holds the digest of every file that erflow wrote. Only a file that still has its digest is ever
replaced or removed.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from er_core.errors import UserError
from er_core.stages.digest import digest_file, digest_folder
from er_core.storage import read_json, write_json

MATCHES, CLUSTERS, REVIEW, REPORT = "matches.csv", "clusters.csv", "review.csv", "report.html"
MODEL, STORED = "model", "stored"
NAMES = (MATCHES, CLUSTERS, REVIEW, REPORT, MODEL, STORED)
MANIFEST = f"{STORED}/manifest.json"
LOCK = ".erflow.lock"


def local_paths(sources: Iterable[object]) -> list[Path]:
    """The files behind some inputs, that of an SQLite address included."""
    given = (str(source) for source in sources if isinstance(source, str | os.PathLike))
    names = (re.sub(r"^sqlite[\w+]*:///([^?]*).*", r"\1", name) for name in given)
    return [Path(name).expanduser().absolute() for name in names if "://" not in name]


def check_destination(out: Path, inputs: Iterable[Path]) -> None:
    """Refuse a folder that cannot be written, or in which the result would take a user's file's place."""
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


def publish(out: Path, write: Callable[[Path], None]) -> dict[str, Path]:
    """Have a result written apart, then move it in. Give the new place of each file that the user changed."""
    with _writing(out):
        out.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=out) as scratch:
            new = Path(scratch)
            write(new)
            digests = digest_folder(new)
            write_json(new / MANIFEST, {"files": digests})
            with FileLock(out / LOCK):
                return _move_in(new, out, list(digests))


def stored_folder(out: Path) -> Path:
    """The folder with a result's tables and decisions, once those and the model are known to be intact."""
    if not (out / MANIFEST).is_file():
        raise UserError(f"{out} holds no result. Give the --out folder of erflow link or erflow dedupe.")
    for name, digest in _written(out).items():
        if name.startswith((f"{STORED}/", f"{MODEL}/")) and not _unchanged(out / name, digest):
            raise UserError(f"{out / name} is missing or has been changed. Run link or dedupe again.")
    return out / STORED


def version(out: Path) -> str | None:
    """What tells a folder's result from any other."""
    return digest_file(out / MANIFEST) if (out / MANIFEST).is_file() else None


def _move_in(new: Path, out: Path, names: list[str]) -> dict[str, Path]:
    old, kept = _written(out), {}
    for name in dict.fromkeys([*old, *names]):
        if _unchanged(out / name, old.get(name)):
            if name not in names:
                (out / name).unlink()
        elif name in names and os.path.lexists(out / name):
            kept[name] = (out / name).rename(_free_name(out, Path(name)))
    # The manifest goes first: a folder left half moved is then known as ours, and as not intact.
    for name in (MANIFEST, *names):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (new / name).replace(out / name)
    return kept


def _written(out: Path) -> dict[str, str]:
    files = read_json(out / MANIFEST).get("files", {}) if (out / MANIFEST).is_file() else {}
    # A folder may come from someone else, and its manifest must not lead outside it.
    return {n: digest for n, digest in files.items() if n.split("/")[0] in NAMES and ".." not in n.split("/")}


def _unchanged(path: Path, digest: str | None) -> bool:
    return path.is_file() and digest_file(path) == digest


def _free_name(out: Path, name: Path) -> Path:
    paths = (out / f"{name.stem}-kept-{number}{name.suffix}" for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write to {out}: {error.strerror or error}.") from error
