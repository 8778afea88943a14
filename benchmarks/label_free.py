"""`link` and `dedupe` with no labels and no options, against the full truth.

python benchmarks/label_free.py accuracy [DATASET ...]
python benchmarks/label_free.py apart [DATASET ...]     with one record of each entity
python benchmarks/label_free.py speed BASELINES.py      whole processes, beside Splink's
python benchmarks/label_free.py lookup [DATASET]        one new record at a time
"""

import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import ERFLOW, dataset, metrics_of, print_row, resolved, run

import er_core
from er_core.data.locating import fetch_dataset
from er_core.evaluation.entities import pairwise

LINKS = ["abt_buy", "amazon_google", "dblp_acm", "walmart_amazon", "febrl4", "imdb_dbpedia"]
DEDUPES = [
    "fake_1000", "febrl3", "rldata_10k", "historical_50k", "chicago_sites", "musicbrainz_20k",
    "wdc_computers", "musicbrainz_116k",
]  # fmt: skip
REPEATS = 3
NEW_RECORDS = 1000


def accuracy(*names: str) -> None:
    print_row("data set", "F1", "precision", "recall", "B-cubed F1", "relation")
    for name in names or LINKS + DEDUPES:
        data = dataset(name)
        result = resolved(data)
        metrics = metrics_of(result, data)
        figures = (f"{100 * metrics[key]:.2f}" for key in ("f1", "precision", "recall", "bcubed_f1"))
        print_row(name, *figures, result.model.relation if result.problem.link else "")


def apart(*names: str) -> None:
    print_row("data set", "records", "% kept apart")
    for name in names or DEDUPES:
        data = dataset(name)
        single = data.left[~data.entities[data.left.index].duplicated().to_numpy()]
        merged = er_core.dedupe(single).clusters["entity_id"].duplicated(keep=False)
        print_row(name, len(single), f"{100 * (1 - merged.mean()):.2f}")


def speed(baselines: str) -> None:
    print_row("data set", "program", "seconds", "peak GB", "F1")
    for name in ("fake_1000", "historical_50k"):
        folder, truth = fetch_dataset(name), dataset(name).entities
        runs: dict[str, list] = {"erflow": [], "Splink": []}
        with TemporaryDirectory() as out:
            for repeat in range(REPEATS + 1):
                runs["erflow"].append(
                    run(ERFLOW, "dedupe", folder / "records.csv", "--out", f"{out}/{repeat}")
                )
                runs["Splink"].append(run(sys.executable, baselines, "splink", folder, f"{out}/splink.csv"))
            for (program, (_, *warm)), file in zip(runs.items(), ("0/clusters", "splink"), strict=True):
                found = pd.read_csv(f"{out}/{file}.csv", dtype=str).set_index("id")["entity_id"][truth.index]
                f1 = pairwise(pd.factorize(found)[0], pd.factorize(truth)[0], None)["f1"]
                seconds, peak = median(one.seconds for one in warm), max(one.peak_gb for one in warm)
                print_row(name, program, f"{seconds:.2f}", f"{peak:.2f}", 100 * f1)


def lookup(name: str = "musicbrainz_116k") -> None:
    data = dataset(name)
    new = data.left.sample(NEW_RECORDS, random_state=0)
    known = data.left.drop(new.index)
    index, times, found = er_core.Lookup(er_core.dedupe(known)), [], {}
    for record_id, record in new.to_dict("index").items():
        start = time.perf_counter()
        matches = index.match(record)
        times.append(1000 * (time.perf_counter() - start))
        if len(matches):
            found[record_id] = data.entities[matches["id"][0]] == data.entities[record_id]
    findable = data.entities[new.index].isin(data.entities[known.index]).sum()
    right = sum(found.values())
    print_row("records", "median ms", "99th percentile", "precision", "recall")
    print_row(len(known), *np.percentile(times, [50, 99]), 100 * right / len(found), 100 * right / findable)


if __name__ == "__main__":
    {work.__name__: work for work in (accuracy, apart, speed, lookup)}[sys.argv[1]](*sys.argv[2:])
