"""Choosing the record that supplies an entity's value in a column."""

import numpy as np
import pandas as pd

from er_core.data.grid import is_blank


def suppliers(
    entity: np.ndarray, cells: pd.Series, rank: np.ndarray, preference: np.ndarray | None = None
) -> np.ndarray:
    """For each entity, numbered from 0, the position of its best filled cell, or -1 if it has none.

    The best has the highest `preference`, then the value most common in the entity, then the longest, then
    the lowest `rank`, which no two records share.
    """
    entities = int(entity.max()) + 1
    values, distinct = cells.factorize()
    alike = pd.factorize(entity * len(distinct) + values)[0]
    merits = [np.bincount(alike)[alike], cells.str.len().to_numpy(), -rank]
    left = np.flatnonzero(~is_blank(cells))
    for merit in merits if preference is None else [preference, *merits]:
        best = np.full(entities, merit.min())
        np.maximum.at(best, entity[left], merit[left])
        left = left[merit[left] == best[entity[left]]]
    chosen = np.full(entities, -1)
    chosen[entity[left]] = left
    return chosen
