"""Cross-validated F1 of `contrast` with each family of features left out. It never reads a test split.

python benchmarks/ablation.py [DATASET ...]
"""

import sys
import time
from typing import Any

import numpy as np
import pandas as pd
from common import dataset, f1, print_row
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold

from er_core.matching.contrast import ContrastMatcher
from er_core.matching.features import FAMILIES

DATASETS = ["amazon_google", "walmart_amazon", "abt_buy"]
VARIANTS: dict[str, dict[str, Any]] = {
    "everything": {},
    "without competition": {"competition": False},
    **{f"without {family}": {"without": [family]} for family in ["learned_words", *FAMILIES]},
}


def cross_validate(name: str, settings: dict[str, Any], folds: int = 4) -> str:
    """F1 and PRAUC over the held-out folds of the training and validation pairs."""
    data = dataset(name)
    pairs = pd.concat([data.splits["train"], data.splits["valid"]])
    labels = pairs["label"].to_numpy()
    scores, accepted = np.zeros(len(pairs)), np.zeros(len(pairs), bool)
    for seen, held_out in StratifiedKFold(folds, shuffle=True, random_state=0).split(labels, labels):
        matcher = ContrastMatcher(**settings).fit(data.left, data.right, pairs.iloc[seen], pairs.iloc[:0])
        scores[held_out] = matcher.score(data.left, data.right, pairs.iloc[held_out])
        accepted[held_out] = scores[held_out] >= matcher.threshold
    return f"{f1(labels, accepted):.1f} / {100 * average_precision_score(labels, scores):.1f}"


if __name__ == "__main__":
    names = sys.argv[1:] or DATASETS
    print_row("F1 / PRAUC", *names, "seconds")
    for variant, options in VARIANTS.items():
        start = time.perf_counter()
        print_row(variant, *[cross_validate(name, options) for name in names], time.perf_counter() - start)
