"""Sets of pairs, held as data frames with the columns `left_id` and `right_id`."""

import numpy as np
import pandas as pd

from er_core.evaluation.matching import precision_recall_f1

PAIR = ["left_id", "right_id"]


def among(pairs: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Whether each pair is one of `others`."""
    return pd.MultiIndex.from_frame(pairs[PAIR]).isin(pd.MultiIndex.from_frame(others[PAIR]))


def without(pairs: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    return pairs[~among(pairs, others)]


def swap_sides(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs.rename(columns={"left_id": "right_id", "right_id": "left_id"})


def undirected(candidates: pd.DataFrame) -> pd.DataFrame:
    """One table's candidates with each pair once, at the better of its two ranks."""
    in_order = candidates["left_id"] < candidates["right_id"]
    both = pd.concat([candidates[in_order], swap_sides(candidates[~in_order])])
    return both.sort_values("rank", kind="stable").drop_duplicates(PAIR)


def pair_metrics(predicted: pd.DataFrame, truth: pd.DataFrame) -> dict[str, float]:
    predicted, truth = predicted.drop_duplicates(PAIR), truth.drop_duplicates(PAIR)
    return precision_recall_f1(int(among(predicted, truth).sum()), len(predicted), len(truth))
