"""Recall of `sparkly` beside the published figures, in their direction: table B queries table A."""

import sys

import pandas as pd
from common import dataset, print_row

from er_core.blocking.sparkly import SparklyBlocker
from er_core.evaluation.pairs import PAIR, among
from er_core.evaluation.published import SPARKLY_K, SPARKLY_RECALL

DATASETS = ("abt_buy", "amazon_google", "dblp_acm", "walmart_amazon")


def main() -> None:
    print_row("Data set", "Recall, full truth", "Recall, labelled matches", "Published", "Configuration")
    for name in sys.argv[1:] or DATASETS:
        data, blocker = dataset(name), SparklyBlocker()
        assert data.right is not None and data.matches is not None
        found = blocker.block(data.right, data.left, SPARKLY_K)
        found = found.rename(columns={"left_id": "right_id", "right_id": "left_id"})
        labelled = pd.concat(data.splits.values()).query("label == 1")[PAIR].drop_duplicates()
        chosen = ", ".join(
            f"{'+'.join(clause.corpus_columns)} ({clause.analyzer})" for clause in blocker.clauses
        )
        recalls = (100 * float(among(truth, found).mean()) for truth in (data.matches, labelled))
        print_row(name, *recalls, SPARKLY_RECALL[name], chosen)


if __name__ == "__main__":
    main()
