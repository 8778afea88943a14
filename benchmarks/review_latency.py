"""How long the review page waits from an answer to the next pair, while the model learns again.

    python benchmarks/review_latency.py [DATASET ...] [--answers N] [--pause SECONDS]

Resolves each data set, starts `erflow review`, and answers its questions from the truth over HTTP. A wait is
the page's two calls: the answer, which returns once it is on disk, and the next pair. Drawing is left out.
"""

import argparse
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from common import ERFLOW, dataset, print_row

import er_core
from er_core.data.dataset import Dataset


def oracle(data: Dataset) -> Callable[[str, str], bool]:
    if (entities := data.entities) is not None:
        return lambda left, right: bool(entities[left] == entities[right])
    if data.matches is None:
        raise SystemExit(f"{data.name} has no full truth to answer from.")
    matches = set(data.matches.itertuples(index=False, name=None))
    return lambda left, right: (left, right) in matches


def measure(
    client: httpx.Client, is_match: Callable[[str, str], bool], answers: int, pause: float
) -> list[Any]:
    def call(name: str, **body: object) -> Any:
        return client.post(name, json=body).raise_for_status().json()

    waits, learning, skipped, pair = [], 0, [], call("question")["pair"]
    while pair and len(waits) < answers:
        learning += call("status")["activity"] == "learning"
        keys, label = (
            [pair["left"]["key"], pair["right"]["key"]],
            is_match(pair["left"]["id"], pair["right"]["id"]),
        )
        start = time.perf_counter()
        if "conflict" in call("answer", pair=keys, label=int(label)):  # a link's truth need not be transitive
            skipped.append(keys)
        pair = call("question", skipped=skipped)["pair"]
        waits.append(1000 * (time.perf_counter() - start))
        time.sleep(pause)
    if trouble := call("status")["trouble"]:
        raise SystemExit(trouble)
    return [len(waits), learning, *np.percentile(waits, [50, 95, 100]).tolist()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("datasets", nargs="*", default=["abt_buy", "historical_50k", "musicbrainz_116k"])
    parser.add_argument("--answers", type=int, default=200)
    parser.add_argument("--pause", type=float, default=0.2, help="seconds between answers")
    arguments = parser.parse_args()
    headings = (
        "Data set",
        "Records",
        "Answers",
        "While learning",
        "Median ms",
        "95th percentile ms",
        "Worst ms",
    )
    print_row(*headings)
    print_row(*["---"] * len(headings))
    for name in arguments.datasets:
        data = dataset(name)
        tables = [
            table.rename_axis("id").reset_index() for table in (data.left, data.right) if table is not None
        ]
        with tempfile.TemporaryDirectory() as out:
            (er_core.link(*tables) if len(tables) == 2 else er_core.dedupe(*tables)).save(Path(out))
            with subprocess.Popen([ERFLOW, "review", out], stdout=subprocess.PIPE, text=True) as server:
                try:
                    lines = (re.search(r"(http://\S+)#(\S+)", line) for line in server.stdout or ())
                    address, token = next(filter(None, lines)).groups()
                    headers = {"Authorization": f"Bearer {token}"}
                    with httpx.Client(base_url=f"{address}api", headers=headers, trust_env=False) as client:
                        figures = measure(client, oracle(data), arguments.answers, arguments.pause)
                finally:
                    server.terminate()
                    server.communicate()
        print_row(name, f"{sum(map(len, tables)):,}", *figures)


if __name__ == "__main__":
    main()
