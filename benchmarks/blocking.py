"""Speed and recall of the blockers beside bm25s and rank-bm25, as Markdown tables.

    ERFLOW_DATA=DIR python benchmarks/blocking.py [--peer SCRIPT] [--large SET] [--medium SET] [--recall A,B]

Contenders take turns, and each time is the median of the rounds after a first one that warms caches.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import ERFLOW, dataset, print_row, run
from rank_bm25 import BM25Okapi

import er_core
from er_core.data.dataset import Dataset
from er_core.data.layout import TWO_TABLES, find_files
from er_core.data.locating import fetch_dataset
from er_core.data.tables import read_table
from er_core.evaluation.blocking import entity_recall_curve, recall_curve
from er_core.evaluation.pairs import among, undirected
from er_core.stages.timing import timed

K = 10
"""Fixed by the peer's script."""
SAMPLED_QUERIES = 50


@dataclass
class Outcome:
    seconds: float
    candidates: pd.DataFrame
    peak_gb: float | None = None


Contenders = dict[str, Callable[[str], Outcome]]


def table_files(name: str) -> list[Path]:
    files = find_files(fetch_dataset(name))
    return [files[stem] for stem in ("records", *TWO_TABLES) if stem in files]


def from_process(*command: object) -> tuple[Outcome, str]:
    """Run a command whose last argument is to be the file of candidates."""
    with tempfile.TemporaryDirectory() as scratch:
        done = run(*command, out := Path(scratch, "candidates.csv"))
        candidates = pd.read_csv(out, dtype={"left_id": str, "right_id": str}, keep_default_na=False)
    return Outcome(done.seconds, candidates, done.peak_gb), done.output


def by_command(name: str) -> Outcome:
    return from_process(ERFLOW, "block", *table_files(name), "-k", K, "--out")[0]


def by_bm25s(name: str, script: Path) -> Outcome:
    outcome, printed = from_process(sys.executable, script, "bm25s", fetch_dataset(name))
    return Outcome(float(printed.split()[-1]), outcome.candidates)


def by_library(name: str, blocker: str) -> Outcome:
    left, *right = table_files(name)
    candidates, seconds = timed(er_core.block, left, right[0] if right else None, k=K, blocker=blocker)
    return Outcome(seconds, candidates)


def by_rank_bm25(name: str) -> Outcome:
    """Reading and indexing are timed in full, and the search on a sample of the queries."""

    def prepare() -> tuple[list[list[str]], BM25Okapi]:
        tables = [read_table(path).records.to_numpy() for path in table_files(name)]
        words = [[re.findall(r"[^\W_]+", " ".join(row).lower()) for row in rows] for rows in tables]
        return words[0], BM25Okapi(words[-1])

    (queries, index), preparing = timed(prepare)
    sample = np.random.default_rng(0).permutation(len(queries))[:SAMPLED_QUERIES]
    _, searching = timed(lambda: [np.argsort(index.get_scores(queries[row]))[-K:] for row in sample])
    return Outcome(preparing + searching * len(queries) / len(sample), pd.DataFrame())


def recall(data: Dataset, candidates: pd.DataFrame) -> str:
    if len(candidates) and data.entities is not None:
        return f"{100 * entity_recall_curve(undirected(candidates), data.entities, K)[-1]:.2f}"
    if len(candidates) and data.matches is not None:
        return f"{100 * recall_curve(candidates, data.matches, K)[-1]:.2f}"
    return ""


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def race(name: str, contenders: Contenders, repeats: int) -> None:
    """The first contender is the peer that the others are compared with."""
    # On Linux a child's peak memory is at least its parent's, so only the warming round measures it.
    first = {title: contender(name) for title, contender in contenders.items()}
    rounds = [[contender(name).seconds for contender in contenders.values()] for _ in range(repeats)]
    medians, data = np.median(rounds, axis=0), dataset(name)
    print_header(name, "Seconds", "Times the peer's speed", f"Recall at {K}, %", "Peak GB")
    for (title, outcome), seconds in zip(first.items(), medians, strict=True):
        peak = f"{outcome.peak_gb:.2f}" if outcome.peak_gb else ""
        print_row(title, f"{seconds:.2f}", medians[0] / seconds, recall(data, outcome.candidates), peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer", type=Path, default=Path("../shared/peers/baselines.py"))
    parser.add_argument("--large", default="musicbrainz_116k", help="the set for the race with bm25s")
    parser.add_argument("--medium", default="walmart_amazon", help="the set for the race with rank-bm25")
    parser.add_argument(
        "--recall", default="abt_buy,amazon_google,walmart_amazon", help="sets with full truth"
    )
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    bm25s = partial(by_bm25s, script=arguments.peer)
    bm25: Contenders = {"`er_core.block`, `bm25`, reading to result": partial(by_library, blocker="bm25")}

    by_command(arguments.medium)  # compiles the kernels, which would count towards peak memory
    ngram: Contenders = {
        f"`erflow block -k {K}`, whole command": by_command,
        "`er_core.block`, `ngram`, reading to result": partial(by_library, blocker="ngram"),
    }
    race(arguments.large, {"bm25s, reading to result": bm25s, **ngram, **bm25}, arguments.repeats)
    extrapolated = f"rank-bm25, extrapolated from {SAMPLED_QUERIES} queries"
    race(arguments.medium, {extrapolated: by_rank_bm25, **bm25}, arguments.repeats)

    print_header(f"True pairs missed at k = {K}", "Of", "`erflow block`", "bm25s")
    for name in arguments.recall.split(","):
        truth = dataset(name).matches
        if truth is None:
            sys.exit(f"{name} has no matches.csv.")
        print_row(
            name, len(truth), *((~among(truth, by(name).candidates)).sum() for by in (by_command, bm25s))
        )


if __name__ == "__main__":
    main()
