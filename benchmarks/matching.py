"""A matcher on the test splits. Run it for a finished design only; `ablation.py` is for making one.

python benchmarks/matching.py accuracy MATCHER [DATASET ...]
python benchmarks/matching.py speed      how fast `contrast` scores generated people
"""

import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import dataset, f1, print_row

import er_core
from er_core.data.dataset import load_dataset
from er_core.data.generator import generate
from er_core.matching.registry import MATCHERS

PAPER_SETS = [
    "beer", "itunes_amazon", "fodors_zagats", "dblp_acm", "dblp_scholar_labelled", "amazon_google",
    "walmart_amazon",
]  # fmt: skip
OTHER_SETS = ["abt_buy", "dirty_dblp_acm", "dirty_walmart_amazon"]
SEEDS = 3
RESAMPLES = 1000


def with_interval(labels: np.ndarray, accepted: list[np.ndarray]) -> str:
    """The mean F1 over seeds, and its 95% interval from resampling the test pairs."""
    generator = np.random.default_rng(0)

    def mean_f1(pairs: np.ndarray) -> float:
        return float(np.mean([f1(labels[pairs], one[pairs]) for one in accepted]))

    resampled = [mean_f1(generator.integers(0, len(labels), len(labels))) for _ in range(RESAMPLES)]
    low, high = np.percentile(resampled, [2.5, 97.5])
    return f"{mean_f1(np.arange(len(labels))):.2f} ({low:.1f} to {high:.1f})"


def accuracy(method: str, *names: str) -> None:
    print_row("data set", "F1 (interval)", "other forms", "slowest training and test, s")
    for name in names or PAPER_SETS + OTHER_SETS:
        data, accepted, seconds = dataset(name), defaultdict(list), []
        tables, test = (data.left, data.right), data.splits["test"]
        for seed in range(SEEDS):
            start = time.perf_counter()
            matcher = MATCHERS.create(method).fit(*tables, data.splits["train"], data.splits["valid"], seed)
            accepted[""].append(matcher.score(*tables, test) >= matcher.threshold)
            seconds.append(time.perf_counter() - start)
            for form, (scores, threshold) in matcher.extra_scores(*tables, test).items():
                accepted[form].append(scores >= threshold)
        labels = test["label"].to_numpy()
        print_row(
            name, *(f"{form} {with_interval(labels, runs)}" for form, runs in accepted.items()), max(seconds)
        )


def speed() -> None:
    """Each record's ten nearest candidates. The time includes tokenising, and the search for rivals."""
    with TemporaryDirectory() as scratch:
        for name, rows in (("small", 6000), ("large", 100_000)):
            generate(Path(scratch) / name, rows=rows, tables=2, seed=rows)
        small, large = (load_dataset(Path(scratch) / name, name) for name in ("small", "large"))
    pairs = er_core.block(large.left, large.right, k=10)
    print_row("competition", "pairs", "pairs a second")
    for competition in (True, False):
        matcher = MATCHERS.create("contrast", {"competition": competition})
        matcher.fit(small.left, small.right, small.splits["train"], small.splits["valid"])
        start = time.perf_counter()
        matcher.score(large.left, large.right, pairs)
        print_row(competition, len(pairs), round(len(pairs) / (time.perf_counter() - start)))


if __name__ == "__main__":
    {"accuracy": accuracy, "speed": speed}[sys.argv[1]](*sys.argv[2:])
