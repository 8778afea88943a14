"""The blocking study's samples of a table whose entities are known. `entities` is indexed by record id."""

import hashlib

import pandas as pd

TRAINING_CLUSTERS = 1000
TRAINING_SIZES = (2, 10)
MAX_CLUSTER_SIZE = 20


def lot(key: str) -> bytes:
    """A random order that depends on neither the machine nor the order of the rows."""
    return hashlib.blake2b(key.encode(), digest_size=8).digest()


def training_clusters(entities: pd.Series, count: int = TRAINING_CLUSTERS) -> pd.Series:
    """`count` whole clusters of a training size, but at most half of those, to leave some to test on."""
    sizes = entities.value_counts()
    fitting = sorted(sizes.index[sizes.between(*TRAINING_SIZES)], key=lot)
    return entities[entities.isin(fitting[: min(count, len(fitting) // 2)])]


def capped(entities: pd.Series) -> pd.Series:
    """A random few of each cluster that is too large, since its pairs would outnumber all others."""
    shuffled = entities.loc[sorted(entities.index, key=lot)]
    return entities[entities.index.isin(shuffled.groupby(shuffled).head(MAX_CLUSTER_SIZE).index)]


def pairs_within(entities: pd.Series) -> pd.DataFrame:
    """Every pair of records in one cluster, once."""
    records = entities.rename("entity").rename_axis("left_id").reset_index()
    pairs = records.merge(records.rename(columns={"left_id": "right_id"}), on="entity")
    return pairs.loc[pairs["left_id"] < pairs["right_id"], ["left_id", "right_id"]].reset_index(drop=True)
