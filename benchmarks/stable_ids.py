"""The share of records that keep their entity id when 10% more records arrive.

python benchmarks/stable_ids.py [DATASET ...]
"""

import sys
from tempfile import TemporaryDirectory

import numpy as np
from common import dataset, print_row

import er_core

SEEDS = 5
GROWTH = 0.1


def kept_ids(name: str, seed: int) -> tuple[float, int, int]:
    """The percentage kept, the merges and the splits. The first run lacks a random part of the table."""
    table = dataset(name).left.sample(frac=1, random_state=seed)
    old = round(len(table) / (1 + GROWTH))
    with TemporaryDirectory() as out:
        first = er_core.dedupe(table[:old])
        first.save(out)
        second = er_core.dedupe(table, previous=out)
    events = second.changes["event"]
    kept = 100 * np.mean(second.entity_ids[:old] == first.entity_ids)
    return float(kept), int((events == "merged").sum()), int((events == "split").sum())


if __name__ == "__main__":
    print_row("Data set", "Ids kept, mean %", "Lowest %", "Merges", "Splits")
    for name in sys.argv[1:] or ["febrl3"]:
        kept, merges, splits = np.array([kept_ids(name, seed) for seed in range(SEEDS)]).T
        print_row(name, f"{kept.mean():.2f}", f"{kept.min():.2f}", merges.mean(), splits.mean())
