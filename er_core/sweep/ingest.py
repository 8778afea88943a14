"""The stages that fetch a data set and validate it."""

from dataclasses import dataclass
from pathlib import Path

from er_core.data.dataset import load_dataset
from er_core.data.layout import find_files
from er_core.data.locating import fetch_dataset
from er_core.data.validation import validate_dataset
from er_core.digest import digest_file
from er_core.stages.store import Facts, Output, StageStore
from er_core.stages.timing import timed
from er_core.sweep.snapshot import write_parts


@dataclass(frozen=True)
class Source:
    name: str
    folder: Path
    digests: dict[str, str]


def ingest(name: str) -> Source:
    folder = fetch_dataset(name)
    return Source(name, folder, {path.name: digest_file(path) for path in find_files(folder).values()})


def validate(store: StageStore, source: Source) -> Output:
    """Check the files and keep a snapshot of them. Later stages read only that, so never unchecked data."""

    def make(folder: Path) -> Facts:
        _, seconds = timed(validate_dataset, source.folder, source.name)
        data = load_dataset(source.folder, source.name)
        entities = None if data.entities is None else data.entities.to_frame("entity")
        parts = {
            "left": data.left,
            "right": data.right,
            **data.splits,
            "matches": data.matches,
            "entities": entities,
        }
        rows = write_parts(folder, parts)
        return {"rows": rows, "credit": data.credit, "seconds": seconds, "files": source.digests}

    return store.compute("validate", make, {"name": source.name, "files": source.digests})
