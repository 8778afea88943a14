"""Labelled pairs for two generated tables: matches, and non-matches that resemble them."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from er_core.data.layout import SPLITS

MOST_LABELLED_RECORDS = 20_000
_SPLIT_SHARES = (0.6, 0.2, 0.2)
_PAIR = ["ltable_id", "rtable_id"]


def labelled_splits(
    rng: Generator, left: pd.DataFrame, right: pd.DataFrame, alike_columns: list[str]
) -> dict[str, pd.DataFrame]:
    """Both tables have `id`, `entity`, `family` and the columns in which strangers may agree.

    All the pairs of a family's left records fall in one split, so no left record is in two splits.
    """
    left = left.head(MOST_LABELLED_RECORDS)
    found = [
        _sharing(left, right, "family"),
        _one_sharing(rng, left.assign(any=0), right.assign(any=0), "any"),
    ]
    found += [_one_sharing(rng, left[left[name] != ""], right, name) for name in alike_columns]
    pairs = pd.concat(found).drop_duplicates(_PAIR)
    pairs = pairs.take(rng.permutation(len(pairs)))
    families, family = np.unique(pairs["family"], return_inverse=True)
    position = rng.permutation(len(families))[family] / len(families)
    split = np.searchsorted(np.cumsum(_SPLIT_SHARES), position, side="right")
    return {name: pairs.loc[split == at, [*_PAIR, "label"]] for at, name in enumerate(SPLITS)}


def true_matches(left: pd.DataFrame, right: pd.DataFrame) -> pd.DataFrame:
    return _sharing(left, right, "entity")[_PAIR]


def _sharing(left: pd.DataFrame, right: pd.DataFrame, column: str) -> pd.DataFrame:
    others = pd.DataFrame({"rtable_id": right["id"], "other_entity": right["entity"], "key": right[column]})
    pairs = left[["id", "entity", "family"]].assign(key=left[column]).merge(others, on="key")
    pairs["label"] = (pairs["entity"] == pairs["other_entity"]).astype("int64")
    return pairs.rename(columns={"id": "ltable_id"})[[*_PAIR, "label", "family"]]


def _one_sharing(rng: Generator, left: pd.DataFrame, right: pd.DataFrame, column: str) -> pd.DataFrame:
    """For each left record, one random right record with the same value; never all, which is quadratic."""
    right = right.assign(turn=right.groupby(column).cumcount())
    choices = left[column].map(right[column].value_counts()).fillna(0).to_numpy()
    left = left.assign(turn=(rng.random(len(left)) * choices).astype("int64"))
    left, right = (
        t.assign(draw=t[column].astype("str") + ":" + t["turn"].astype("str")) for t in (left, right)
    )
    return _sharing(left, right, "draw")
