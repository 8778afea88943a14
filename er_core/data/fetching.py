"""Putting a registered data set into the workspace: whole, or not at all."""

import hashlib
import shutil
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import asdict
from itertools import count
from pathlib import Path, PurePosixPath

from filelock import FileLock

from er_core.data import generator
from er_core.data.dataset import load_dataset
from er_core.data.layout import SPLITS, TWO_TABLES
from er_core.data.registry import Counts, GeneratedDataset, PublicDataset
from er_core.digest import digest_folder
from er_core.disk import room_needed
from er_core.errors import UserError
from er_core.storage import read_json, write_json

TIMEOUT_SECONDS = 60


def generated(declaration: GeneratedDataset, folder: Path) -> Path:
    """A folder named after the recipe and the generator's code, so that a stale copy is never used."""
    digest = hashlib.sha256(repr(declaration).encode())
    for source in sorted(Path(generator.__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    target = folder.with_name(f"{folder.name}-{digest.hexdigest()[:12]}")
    return build_once(target, lambda draft: generator.generate(draft, **asdict(declaration)))


def downloaded(declaration: PublicDataset, folder: Path) -> Path:
    def build(draft: Path) -> None:
        try:
            _unpack(_download(declaration.address, draft.parent), draft, declaration.address)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise ConnectionError(f"The download of {declaration.address} is damaged ({error}).") from error
        _check_counts(draft, folder.name, declaration)

    return build_once(folder, build)


def build_once(folder: Path, build: Callable[[Path], None]) -> Path:
    """Build a folder unless it is there. One whose files have changed since is set aside and built again."""
    lock, record, scratch = (folder.with_name(f".{folder.name}.{end}") for end in ("lock", "json", "draft"))
    with room_needed(folder.parent):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock):
            if folder.is_dir() and _intact(folder, record):
                return folder
            shutil.rmtree(scratch, ignore_errors=True)  # what a killed run left
            try:
                (draft := scratch / folder.name).mkdir(parents=True)
                build(draft)
                write_json(scratch / record.name, {"files": digest_folder(draft)})
                if folder.is_dir():
                    _set_aside(folder)
                (scratch / record.name).replace(record)
                draft.rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return folder


def _intact(folder: Path, record: Path) -> bool:
    """A folder with no record was put there by someone else, and is taken as it is."""
    try:
        return not record.exists() or read_json(record)["files"].items() <= digest_folder(folder).items()
    except UserError:
        return False


def _set_aside(folder: Path) -> None:
    """The change may be someone's edit."""
    names = (folder.with_name(f"{folder.name}-changed-{number}") for number in count(1))
    folder.rename(next(path for path in names if not path.exists()))


def _download(address: str, scratch: Path) -> Path:
    import pooch

    # The publishers give no checksums; the zip's own CRCs and the expected counts stand in for one.
    cache = pooch.create(scratch, "", registry={"data.zip": None}, urls={"data.zip": address})
    try:
        return Path(cache.fetch("data.zip", downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)))
    except OSError as error:
        raise ConnectionError(
            f"Could not download {address} ({error}). Without a network, put the files under ERFLOW_DATA."
        ) from error


def _unpack(archive_path: Path, folder: Path, address: str) -> None:
    """Take the five files by base name, wherever the archive keeps them."""
    with zipfile.ZipFile(archive_path) as archive:
        members = {PurePosixPath(member).name: member for member in archive.namelist()}
        for name in (f"{stem}.csv" for stem in (*TWO_TABLES, *SPLITS)):
            if name not in members:
                raise UserError(f"The archive at {address} holds no {name}.")
            with archive.open(members[name]) as packed, (folder / name).open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)


def _check_counts(folder: Path, name: str, declaration: PublicDataset) -> None:
    dataset = load_dataset(folder, name)
    assert dataset.right is not None
    labels = [split["label"] for split in dataset.splits.values()]
    found = Counts(len(dataset.left), len(dataset.right), sum(map(len, labels)), sum(map(sum, labels)))
    if found != declaration.counts:
        raise UserError(
            f"{declaration.address} is not the published {name}: it has {_described(found)}, not "
            f"{_described(declaration.counts)}. To use such a copy anyway, unpack it under ERFLOW_DATA."
        )


def _described(counts: Counts) -> str:
    return (
        f"{counts.left:,} and {counts.right:,} records with "
        f"{counts.matches:,} matches in {counts.pairs:,} labelled pairs"
    )
