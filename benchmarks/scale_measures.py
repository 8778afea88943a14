"""The figures of `scale.py` that need a large table in memory."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import print_row

from er_core import engine
from er_core.data.dataset import load_dataset
from er_core.data.layout import find_files
from er_core.evaluation.entities import pairwise
from er_core.resolve import shards
from er_core.resolve import stages as resolving
from er_core.resolve.request import Request
from er_core.stages.store import Output, StageStore


def truth(folder: str) -> pd.Series:
    return pd.read_csv(find_files(Path(folder))["entities"], dtype=str, index_col="id").iloc[:, 0]


def f1(folder: str, clusters: str) -> None:
    """Of a file with several groupings, one for each threshold, the best."""
    entities, found = truth(folder), pd.read_csv(clusters, dtype=str, index_col="id")
    groupings = found.filter(like="entity_id").loc[entities.index]
    scores = [
        pairwise(groups.factorize()[0], entities.factorize()[0], None)["f1"]
        for _, groups in groupings.items()
    ]
    print(f"{100 * max(scores):.2f}")


def candidates(folder: str) -> None:
    """The share of true pairs that the engine retrieves, or that are copies."""
    table, entity = load_dataset(Path(folder), "table").left, truth(folder)
    job = engine.Job.prepare([table], [(name,) for name in table], link=False)
    found = engine.retrieve(job)
    records = pd.DataFrame({"row": job.row_of, "entity": entity[table.index].factorize()[0]}).reset_index()
    pairs = records.merge(records, on="entity").query("index_x < index_y")
    low, high = np.sort(pairs[["row_x", "row_y"]]).T
    retrieved = (low == high) | np.isin(low << 32 | high, found.left << 32 | found.right)
    print(f"{100 * retrieved.mean():.2f} {len(found.left):,}")


def recall(folder: str, file: str, sample: str) -> None:
    """The share of the sampled queries' duplicates that are among their candidates."""
    entity = pd.Series((known := truth(folder)).factorize()[0], known.index.astype(int))
    asked, found = pd.read_csv(sample)["left_id"].unique(), pd.read_csv(file)
    found = found[found["left_id"].isin(asked)]
    hits = entity[found["left_id"]].to_numpy() == entity[found["right_id"]].to_numpy()
    print(f"{100 * hits.sum() / (entity.value_counts()[entity[asked]] - 1).sum():.2f}")


def stages(folder: str) -> None:
    """The stages of a sharded job, in turn, with the index in one, two and four shards."""

    def report(step: str, *outputs: Output) -> None:
        nonlocal before
        size = sum(path.stat().st_size for output in outputs for path in output.folder.rglob("*"))
        print_row(step, time.process_time() - before, f"{size / 1e9:.2f}")
        before = time.process_time()

    print_row("step", "CPU seconds", "stored GB")
    with TemporaryDirectory() as scratch:
        store, before = StageStore(Path(scratch)), time.process_time()
        problem = resolving.StoredProblem(
            "", store, resolving.read(store, Request([f"{folder}/records.csv"], False))
        )
        report("read", problem.output)
        job = problem.prepared(resolving.prepare(problem))
        report("prepare", job.job)
        rows = job.job.facts["sides"][0][1]
        for count in (4, 2, 1):
            spans = shards.spans(0, rows, -(-rows // count))
            index = shards.StoredIndex({span: shards.index(job, span) for span in spans})
            report(f"index, {count} shards", *index.shards.values())
            parts = [shards.search(job, span, index) for span in spans]
            report(f"search, {count} shards", *parts)
        report("join", found := shards.join_candidates(job, parts))
        report("learn", model := resolving.learn(job, found))
        report("score", scores := resolving.score(job, found, model))
        report("cluster", resolving.cluster(job, model, scores))


if __name__ == "__main__":
    {work.__name__: work for work in (f1, candidates, recall, stages)}[sys.argv[1]](*sys.argv[2:])
