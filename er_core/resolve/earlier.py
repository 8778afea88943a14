"""The entity ids of a saved result, for the next one to carry on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from er_core.clustering.stable_ids import StableIds, carry_ids
from er_core.resolve import folder
from er_core.resolve.identity import recognise_once
from er_core.resolve.records import Records, read_stored
from er_core.storage import read_arrays, read_json, write_arrays, write_json


@dataclass(frozen=True, eq=False)
class Earlier:
    version: str | None
    records: Records
    ids: np.ndarray
    next_id: int
    history: pd.DataFrame
    """The changes of all runs so far."""

    @classmethod
    def load(cls, out: Path | None) -> "Earlier | None":
        """None where there is no result."""
        if out is None or folder.version(out) is None:
            return None
        with folder.locked(out):
            stored = folder.records_folder(out)
            return cls(
                folder.version(out),
                Records.load(stored),
                np.array(read_arrays(stored)["ids"]),
                read_json(stored / "ids.json")["next_id"],
                read_stored(stored / "ids-history.parquet"),
            )

    def carry(self, records: Records, entity: np.ndarray) -> StableIds:
        order = self.records.in_id_order
        now_at = recognise_once(self.records.remember(order), records)
        return carry_ids(entity, self.ids[order], now_at, self.next_id)


def all_changes(stable: StableIds, earlier: Earlier | None) -> pd.DataFrame:
    """`step` numbers the runs that changed something."""
    past = [] if earlier is None else [earlier.history]
    step = 1 + max((int(rows["step"].max()) for rows in past if len(rows)), default=0)
    return pd.concat([*past, stable.changes.assign(step=step)], ignore_index=True)


def save_ids(stored: Path, stable: StableIds, history: pd.DataFrame) -> None:
    write_arrays(stored, {"ids": stable.ids})
    write_json(stored / "ids.json", {"next_id": stable.next_id})
    history.to_parquet(stored / "ids-history.parquet")
