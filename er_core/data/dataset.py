"""A benchmark data set in memory."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from er_core.data.layout import SPLITS, find_files
from er_core.data.pairs import read_labels, read_truth
from er_core.data.registry import credit_for, leaking_columns
from er_core.data.tables import read_table
from er_core.errors import UserError


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    left: pd.DataFrame
    right: pd.DataFrame | None
    """None for a data set of one table."""
    splits: dict[str, pd.DataFrame]
    """`left_id, right_id, label` for those of train, valid and test that the data set has."""
    matches: pd.DataFrame | None
    """Every matching pair, `left_id, right_id`, where that is known."""
    entities: pd.Series | None
    """Each record's entity, by id."""
    credit: str


def load_dataset(folder: Path, name: str) -> Dataset:
    """Read a data set's folder, leaving out the columns that give the answer away."""
    files = find_files(folder)
    leaks = list(leaking_columns(name))
    tables = [
        read_table(files[stem]).records.drop(columns=leaks, errors="ignore")
        for stem in ("records", "tableA", "tableB")
        if stem in files
    ]
    splits = {s: read_labels(files[s])[["left_id", "right_id", "label"]] for s in SPLITS if s in files}
    return Dataset(
        name=name,
        left=tables[0],
        right=tables[1] if len(tables) > 1 else None,
        splits=splits,
        matches=_truth(files["matches"], ["left_id", "right_id"]) if "matches" in files else None,
        entities=(
            _truth(files["entities"], ["id", "entity"]).set_index("id")["entity"]
            if "entities" in files
            else None
        ),
        credit=credit_for(name),
    )


def _truth(path: Path, columns: list[str]) -> pd.DataFrame:
    truth = read_truth(path)
    if columns[0] not in truth.columns:
        raise UserError(f"{path} must have the columns {' and '.join(columns)}.")
    return truth[columns]
