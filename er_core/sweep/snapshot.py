"""A validated data set as the store holds it: one Parquet file for each part that it has."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from er_core.stages.store import Output

TABLES = ("left", "right")
TRAINING_RECORDS = "training_records"
"""The part of a study's data set that names the records which are in the training set too."""


def write_parts(folder: Path, parts: Mapping[str, pd.DataFrame | None]) -> dict[str, int]:
    """Write the parts that are there, and give the number of rows in each."""
    frames = {part: frame for part, frame in parts.items() if frame is not None}
    for part, frame in frames.items():
        frame.to_parquet(folder / f"{part}.parquet")
    return {part: len(frame) for part, frame in frames.items()}


@dataclass(frozen=True)
class Snapshot:
    """The parts are the tables, the splits, `matches` (the full truth) and `entities` (that of one table)."""

    name: str
    output: Output

    def has(self, *parts: str) -> bool:
        return all(f"{part}.parquet" in self.output.digests for part in parts)

    def read(self, part: str) -> pd.DataFrame:
        return pd.read_parquet(self.output.folder / f"{part}.parquet")

    def digest(self, *parts: str) -> str:
        return self.output.digest(*(f"{part}.parquet" for part in parts))

    def labelled_matches(self, *splits: str) -> pd.DataFrame:
        pairs = pd.concat([self.read(split) for split in splits])
        return pairs.loc[pairs["label"] == 1, ["left_id", "right_id"]]
