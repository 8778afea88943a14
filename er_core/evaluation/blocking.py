"""How many true pairs a blocker finds, and among how many candidates. Each curve runs from k = 1."""

import numpy as np
import pandas as pd

from er_core.evaluation.pairs import PAIR, among


def candidate_curve(candidates: pd.DataFrame, k: int) -> np.ndarray:
    """How many candidates rank at or above each k."""
    return np.bincount(candidates["rank"].to_numpy(dtype=np.int64), minlength=k + 1)[1 : k + 1].cumsum()


def recall_curve(candidates: pd.DataFrame, matches: pd.DataFrame, k: int) -> np.ndarray:
    found = candidates[among(candidates, matches)]
    return candidate_curve(found, k) / max(len(matches.drop_duplicates(PAIR)), 1)


def entity_recall_curve(candidates: pd.DataFrame, entity_of: pd.Series, k: int) -> np.ndarray:
    """Recall of one table's undirected candidates, without listing every pair of a large entity."""
    same = candidates["left_id"].map(entity_of) == candidates["right_id"].map(entity_of)
    sizes = entity_of.value_counts().to_numpy()
    return candidate_curve(candidates[same], k) / max(int((sizes * (sizes - 1) // 2).sum()), 1)
