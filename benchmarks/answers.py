"""Pairwise F1 as the top of `review.csv` is answered from the truth, round by round.

python benchmarks/answers.py [--wrong SHARE] [DATASET ...]
"""

import argparse
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import dataset, metrics_of, print_row, resolved
from label_free import DEDUPES, LINKS

from er_core import UserError
from er_core.data.dataset import Dataset

ROUNDS, ANSWERS = 4, 50


def true_labels(data: Dataset, sheet: pd.DataFrame) -> np.ndarray:
    if data.entities is not None:
        return data.entities[sheet["left_id"]].to_numpy() == data.entities[sheet["right_id"]].to_numpy()
    return pd.MultiIndex.from_frame(sheet[["left_id", "right_id"]]).isin(
        pd.MultiIndex.from_frame(data.matches)
    )


def curve(name: str, wrong: float) -> list[object]:
    """F1 before each round and after the last, then how many answers were named as contradictory."""
    data, generator = dataset(name), np.random.default_rng(0)
    result = resolved(data)
    scores, labels, withdrawn = [metrics_of(result, data)["f1"]], pd.DataFrame(), 0
    for _ in range(ROUNDS):
        with TemporaryDirectory() as out:
            result.save(out)
            sheet = pd.read_csv(Path(out) / "review.csv", dtype=str, keep_default_na=False).head(ANSWERS)
        slips = generator.permutation(len(sheet)) < int(wrong * len(sheet) + generator.random())
        sheet["label"] = (true_labels(data, sheet) ^ slips).astype(int)
        labels = pd.concat([labels, sheet[["left_id", "right_id", "label"]]], ignore_index=True)
        while True:
            try:
                result = resolved(data, labels=labels)
                break
            except UserError as error:  # withdraw the answer that it names, right or wrong
                row = int(re.findall(r"row (\d+)", str(error))[0])
                labels, withdrawn = labels.drop(labels.index[row - 1]).reset_index(drop=True), withdrawn + 1
        scores.append(metrics_of(result, data)["f1"])
    return [*(100 * score for score in scores), withdrawn]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=LINKS + DEDUPES)
    parser.add_argument("--wrong", type=float, default=0, help="the share of answers to flip")
    options = parser.parse_args()
    print_row("data set", *range(0, (ROUNDS + 1) * ANSWERS, ANSWERS), "withdrawn")
    for name in options.datasets:
        print_row(name, *curve(name, options.wrong))
