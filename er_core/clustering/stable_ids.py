"""Entity ids that last from one run to the next.

Ids are handed out in rising order, so the lower of two is the older, and no id below `next_id` is free.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

EVENTS = ("merged", "split", "retired", "new", "added", "removed")


class StableIds(NamedTuple):
    ids: np.ndarray
    """By record."""
    next_id: int
    changes: pd.DataFrame
    """`event, entity_id, previous_id, records`"""


def first_ids(entity: np.ndarray) -> StableIds:
    numbers, ids = np.unique(entity, return_inverse=True)
    return StableIds(ids, len(numbers), _events("new", pd.DataFrame({"records": ids[:0]})))


def carry_ids(entity: np.ndarray, earlier: np.ndarray, now_at: np.ndarray, next_id: int) -> StableIds:
    """Ids for today's records, which `entity` groups.

    Each earlier record had the id `earlier`, and is now at the position `now_at`, or at -1 if it is gone.
    An id goes to the entity with most of its records, and on a tie to that with the first of them. An entity
    keeps the oldest id that comes to it. Those with none get new ids, in the order of their numbers.
    """
    numbers, entity = np.unique(entity, return_inverse=True)
    stays = now_at >= 0
    moves = pd.DataFrame({"previous_id": earlier[stays], "entity": entity[now_at[stays]]})
    parts = moves.groupby(["previous_id", "entity"], sort=False).size().reset_index(name="records")
    parts = parts.sort_values("records", ascending=False, kind="stable")
    is_largest = ~parts.duplicated("previous_id")

    id_of = np.full(len(numbers), next_id)
    np.minimum.at(id_of, parts["entity"][is_largest], parts["previous_id"][is_largest])
    unnamed = np.flatnonzero(id_of == next_id)
    id_of[unnamed] += np.arange(len(unnamed))

    parts["entity_id"] = id_of[parts["entity"]]
    inherited = np.bincount(moves["entity"], minlength=len(numbers))
    arrivals = pd.DataFrame({"entity_id": id_of, "records": np.bincount(entity) - inherited})
    gone, counts = np.unique(earlier[~stays], return_counts=True)
    departures = pd.DataFrame({"previous_id": gone, "records": counts})
    survives = np.isin(gone, parts["previous_id"])
    changes = [
        _events("merged", parts[is_largest & (parts["entity_id"] != parts["previous_id"])]),
        _events("split", parts[~is_largest]),
        _events("retired", departures[~survives]),
        _events("new", arrivals[inherited == 0]),
        _events("added", arrivals[(inherited > 0) & (arrivals["records"] > 0)]),
        _events("removed", departures[survives]),
    ]
    return StableIds(id_of[entity], next_id + len(unnamed), pd.concat(changes, ignore_index=True))


def _events(event: str, rows: pd.DataFrame) -> pd.DataFrame:
    ids = ["entity_id", "previous_id"]
    rows = rows.assign(event=event).reindex(columns=["event", *ids, "records"])
    return rows.astype({"event": "str", **dict.fromkeys(ids, "Int64")}).sort_values(ids, ignore_index=True)
