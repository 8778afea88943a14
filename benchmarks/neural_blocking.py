"""What training, half precision, batched retrieval and the approximate index each gain, as Markdown tables.

    ERFLOW_DATA=DIR python benchmarks/neural_blocking.py lift     [--models DIR] [--blockers X,Y]
    ERFLOW_DATA=DIR python benchmarks/neural_blocking.py encoding
    ERFLOW_DATA=DIR python benchmarks/neural_blocking.py splade   [--models DIR]
    ERFLOW_DATA=DIR python benchmarks/neural_blocking.py index

`lift` saves the models that it trains under --models. `splade` takes its model from there, or trains one.
"""

import argparse
import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import dataset, print_row
from scipy.sparse import csr_array
from sentence_transformers import SentenceTransformer

from er_core.blocking.neural.precision import compute_type
from er_core.blocking.neural.serialisation import serialise
from er_core.blocking.neural.term_index import TermIndex, as_sparse
from er_core.blocking.neural.vector_index import VectorIndex
from er_core.blocking.registry import BLOCKERS
from er_core.data.dataset import Dataset
from er_core.evaluation.blocking import entity_recall_curve, recall_curve
from er_core.evaluation.pairs import undirected
from er_core.method import TRAINING_LOG

NEURAL = "deepblocker,sudowoodo,contriever,splade,colbert"
K = 5


def timed(work: Callable[..., Any], *arguments: Any, rounds: int = 1) -> tuple[Any, float]:
    """The result, and the median of the rounds' seconds."""
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        result = work(*arguments)
        seconds.append(time.perf_counter() - start)
    return result, float(np.median(seconds))


def header(*names: str) -> None:
    print_row(*names)
    print_row(*["---"] * len(names))


def as_candidates(rows: np.ndarray, queries: pd.Index, corpus: pd.Index) -> pd.DataFrame:
    query, place = np.nonzero(rows >= 0)
    return pd.DataFrame(
        {"left_id": queries[query], "right_id": corpus[rows[query, place]], "rank": place + 1}
    )


def recall(candidates: pd.DataFrame, data: Dataset, splits: tuple[str, ...] = ()) -> float:
    """In percent at k = 5, of the labelled matches."""
    labelled = pd.concat([data.splits[split] for split in splits or data.splits])
    return 100 * float(recall_curve(candidates, labelled[labelled["label"] == 1], K)[-1])


def overlap(rows: np.ndarray, exact: np.ndarray) -> float:
    return 100 * float((exact[:, :, None] == rows[:, None]).any(axis=2).mean())


def lift(options: argparse.Namespace) -> None:
    data = dataset(options.dataset or "abt_buy")
    header("Blocker", "Steps", "Training, s", "Untrained", "Trained", "Untrained, test", "Trained, test")
    for name in options.blockers.split(","):
        found = []
        for steps in (0, None):
            blocker = BLOCKERS.create(name, {"steps": steps})
            _, seconds = timed(blocker.fit, data.left, data.right)
            found.append(blocker.retrieve(blocker.build_index(data.right), data.left, K))
        if options.models:
            blocker.save(options.models / name)
        recalls = [recall(candidates, data, splits) for splits in ((), ("test",)) for candidates in found]
        print_row(f"`{name}`", blocker.trained_steps, seconds, *recalls)


def encoding(options: argparse.Namespace) -> None:
    """All start from the table, so serialising and tokenising count; loading a model does not."""
    data = dataset(options.dataset or "abt_buy")
    blocker = BLOCKERS.create("deepblocker", {"steps": 0}).fit(data.left)
    published = SentenceTransformer(blocker.checkpoint)
    published.max_seq_length = blocker.encoder.model.max_seq_length = blocker.max_tokens

    def plain(model: SentenceTransformer) -> Callable[[pd.DataFrame], Any]:
        return lambda table: model.encode(serialise(table, blocker.max_tokens))

    contenders = {
        "`SentenceTransformer.encode`": plain(published),
        "the same, with single-token markers": plain(blocker.encoder.model),
        f"erflow, {compute_type(blocker.precision)}": blocker.encode,
    }
    header("Encoder", "Records/s", "Speed-up", "Recall at 5")
    baseline = 0.0
    for name, encode in contenders.items():
        encode(data.left[:32])
        (queries, first), (corpus, second) = timed(encode, data.left), timed(encode, data.right)
        rows, _ = VectorIndex(np.array(corpus)).search(np.array(queries), K, 1)
        speed = (len(queries) + len(corpus)) / (first + second)
        baseline = baseline or speed
        found = recall(as_candidates(rows, data.left.index, data.right.index), data)
        print_row(name, round(speed), speed / baseline, found)


def splade(options: argparse.Namespace) -> None:
    """Encoding is left out. Speed-ups are over the first row."""
    data = dataset(options.dataset or "abt_buy")
    if options.models and (options.models / "splade").is_dir():
        blocker = BLOCKERS.load(options.models / "splade")
    else:
        blocker = BLOCKERS.create("splade").fit(data.left, data.right)
    queries, corpus = blocker.encode(data.left), blocker.encode(data.right)
    vocabulary = blocker.encoder.backbone.config.vocab_size
    index = TermIndex.build(corpus, vocabulary)
    asked, held = (
        csr_array((side.value, side.index, side.start), shape=(side.rows, vocabulary))
        for side in map(as_sparse, (queries, corpus))
    )
    postings, one_by_one = held.T.tocsr(), [asked[[row]] for row in range(len(queries))]

    def best(scores: np.ndarray) -> np.ndarray:
        rows = np.argpartition(-scores, K)[:K]
        return rows[np.argsort(-scores[rows])]

    def walk(terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
        scores = np.zeros(len(corpus), np.float32)
        for term, weight in zip(terms.tolist(), weights.tolist(), strict=True):
            span = slice(postings.indptr[term], postings.indptr[term + 1])
            scores[postings.indices[span]] += weight * postings.data[span]
        return scores

    contenders = {
        "a loop of SciPy products": lambda: [best((query @ postings).toarray()[0]) for query in one_by_one],
        "a loop over NumPy posting lists": lambda: [best(walk(*query)) for query in queries],
        "a loop of erflow's search": lambda: [blocker.search(index, [query], K)[0][0] for query in queries],
        "erflow, exact": lambda: index.search(queries, K, None)[0],
        "erflow": lambda: blocker.search(index, queries, K)[0],
    }
    print(f"{asked.nnz / len(queries):.0f} terms a query, {held.nnz / len(corpus):.0f} an indexed record\n")
    header("Search", "µs a query", "Speed-up", "Of the exact top 5, %", "Recall at 5")
    runs = {name: timed(search, rounds=5) for name, search in contenders.items()}
    exact, baseline = next(iter(runs.values()))
    for name, (rows, seconds) in runs.items():
        found = recall(as_candidates(np.array(rows), data.left.index, data.right.index), data)
        shared = overlap(np.array(rows), np.array(exact))
        print_row(name, 1e6 * seconds / len(queries), baseline / seconds, shared, found)


def index(options: argparse.Namespace) -> None:
    """One table against itself, with the untrained encoder."""
    data, k = dataset(options.dataset or "musicbrainz_20k"), 10
    blocker = BLOCKERS.create("deepblocker", {"steps": 0}).fit(data.left[:2])
    vectors, ids = np.array(blocker.encode(data.left)), data.left.index
    header("Index", "Building, s", "Search, s", "Of the exact top 10, %", "Recall at 10")
    exact = None
    for kind, probe_counts in [("exact", [0]), ("approximate", [8, blocker.probes])]:
        store, building = timed(VectorIndex.build, vectors, kind, 0)
        for probes in probe_counts:
            (rows, _), seconds = timed(store.search, vectors, k + 1, probes)
            own_row_last = np.argsort(rows == np.arange(len(rows))[:, None], axis=1, kind="stable")
            rows = np.take_along_axis(rows, own_row_last[:, :k], axis=1)
            exact = rows if exact is None else exact
            found = entity_recall_curve(undirected(as_candidates(rows, ids, ids)), data.entities, k)[-1]
            name = f"{kind}, {probes} probes" if probes else kind
            print_row(name, building, seconds, overlap(rows, exact), 100 * float(found))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (lift, encoding, splade, index)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--dataset")
    parser.add_argument("--blockers", default=NEURAL)
    parser.add_argument("--models", type=Path)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger(TRAINING_LOG).setLevel(logging.INFO)
    for part in arguments.parts:
        parts[part](arguments)
        print()
