"""The stages that turn a one-table data set into the in-distribution study's training and evaluation sets."""

from pathlib import Path

import pandas as pd

from er_core.data.clusters import TRAINING_SIZES, capped, pairs_within, training_clusters
from er_core.data.registry import WDC
from er_core.errors import UserError
from er_core.stages.store import Facts, Output, StageStore
from er_core.sweep.snapshot import TRAINING_RECORDS, Snapshot, write_parts


def training_set_name(category: str) -> str:
    return (category in WDC and WDC[category].sample) or f"{category}_training"


def sample_training_set(store: StageStore, data: Snapshot, clusters: int) -> Output:
    def make(folder: Path) -> Facts:
        entities = training_clusters(_entities(data), clusters)
        if entities.empty:
            low, high = TRAINING_SIZES
            raise UserError(f"{data.name} needs at least two entities of {low} to {high} records.")
        return _write(folder, data, entities, entities, pairs_within(entities).assign(label=1))

    return store.compute("sample-training-set", make, {"data": _key(data), "clusters": clusters})


def cap_clusters(store: StageStore, data: Snapshot, training: Snapshot | None) -> Output:
    """`training` is the set that was sampled from this one, if any."""

    def make(folder: Path) -> Facts:
        return _write(folder, data, capped(_entities(data)), _entities(training) if training else None)

    return store.compute("cap-clusters", make, {"data": _key(data), "training": training and _key(training)})


def _key(data: Snapshot) -> list[str]:
    return [data.output.digest(), data.output.facts["credit"]]


def _entities(data: Snapshot) -> pd.Series:
    if not data.has("entities"):
        raise UserError(f"{data.name} cannot be a category: that takes records.csv and entities.csv.")
    return data.read("entities")["entity"]


def _write(
    folder: Path,
    data: Snapshot,
    entities: pd.Series,
    in_training: pd.Series | None,
    train: pd.DataFrame | None = None,
) -> Facts:
    records = data.read("left")
    parts = {
        "left": records[records.index.isin(entities.index)],
        "entities": entities.to_frame(),
        TRAINING_RECORDS: None if in_training is None else in_training.to_frame(),
        "train": train,
    }
    note = f"{entities.nunique():,} clusters"
    if train is not None:
        note += f", drawn from {data.name}"
    elif in_training is not None:
        note += f", the {in_training.nunique():,} training clusters among them"
    if train is None and (cut := len(records) - len(entities)):
        note += f"; the cap took {cut:,} records out"
    return {"rows": write_parts(folder, parts), "credit": data.output.facts["credit"], "note": f"{note}."}
