"""Records on disk with their whole-table statistics, so that a reader of a part need not visit the rest."""

from pathlib import Path
from typing import Any

import numpy as np

from er_core.blocking.tfidf import TermStatistics
from er_core.matching.profile import Profile
from er_core.matching.records import Records
from er_core.storage import read_arrays, read_json, write_arrays, write_json
from er_core.text.terms import Terms
from er_core.text.words import Words

_DERIVED = ("value_surprise", "is_empty", "term_weights")
_CORPORA = ("corpus", "cell_corpus")


def save_records(records: Records, folder: Path) -> None:
    write_json(folder / "records.json", {"kinds": records.kinds, "split": records.split})
    write_arrays(folder, {name: getattr(records, name) for name in ("search_weights", *_DERIVED)})
    parts: dict[str, Any] = {
        "profile": records.profile,
        "words": records.profile.words,
        "terms": records.terms,
    }
    for name, part in (parts | {name: getattr(records, name).statistics for name in _CORPORA}).items():
        write_arrays(
            folder / name, {key: a for key, a in part._asdict().items() if isinstance(a, np.ndarray)}
        )


def load_records(folder: Path) -> Records:
    saved, arrays = read_json(folder / "records.json"), read_arrays(folder)

    def part(name: str) -> dict[str, Any]:
        return read_arrays(folder / name)

    profile = Profile(Words(len(saved["kinds"]), **part("words")), **part("profile"))
    records = Records(profile, search_weights=arrays["search_weights"], **saved)
    records.terms = Terms(**part("terms"))
    for name in _DERIVED:
        setattr(records, name, arrays[name])
    for name in _CORPORA:
        getattr(records, name).statistics = TermStatistics(**part(name))
    return records
