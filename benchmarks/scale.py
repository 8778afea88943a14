"""`erflow dedupe` and `erflow block` as tables grow, beside Splink and bm25s on the same files.

python benchmarks/scale.py dedupe [ROWS ...]    generated people; by default 100,000 and 1,000,000
python benchmarks/scale.py real                 the two musicbrainz sets
python benchmarks/scale.py block [ROWS]         by default 1,000,000
python benchmarks/scale.py stages [ROWS]        the engine's steps, and the sizes of what they store

Each program runs once, as a whole process, after a small run that fills the cache of compiled code.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from common import ERFLOW, Run, print_row, run

from er_core.data.layout import find_files
from er_core.data.locating import fetch_dataset

MEASURE, PEERS = (
    [sys.executable, Path(__file__).with_name(name)] for name in ("scale_measures.py", "scale_peers.py")
)
"""In processes of their own: on Linux, a child's peak memory is at least its parent's."""
SAMPLED_QUERIES = 10_000


@contextmanager
def generated(rows: int) -> Iterator[Path]:
    with TemporaryDirectory() as scratch:
        run(ERFLOW, "generate", "--rows", rows, "--out", folder := Path(scratch, "data"))
        yield folder


def warm_up() -> None:
    with generated(2000) as folder:
        run(ERFLOW, "dedupe", folder / "records.csv", "--out", folder.with_name("result"))
        run(ERFLOW, "block", folder / "records.csv", "--out", folder.with_name("candidates.csv"))


def measured(*arguments: object) -> list[str]:
    return run(*MEASURE, *arguments).output.splitlines()[-1].split()


def print_run(table: object, program: str, done: Run, *figures: str) -> None:
    print_row(table, program, done.seconds, f"{done.peak_gb:.2f}", *figures)


def print_dedupe(table: object, folder: Path) -> None:
    with TemporaryDirectory() as out:
        done = run(ERFLOW, "dedupe", find_files(folder)["records"], "--out", out)
        print_run(
            table,
            "erflow",
            done,
            *measured("f1", folder, f"{out}/clusters.csv"),
            *measured("candidates", folder),
        )


def dedupe(*sizes: str) -> None:
    print_row("records", "program", "seconds", "peak GB", "F1", "blocking recall", "candidate pairs")
    for rows in map(int, sizes or (100_000, 1_000_000)):
        with generated(rows) as folder:
            print_dedupe(rows, folder)
            done = run(*PEERS, "splink", folder / "records.csv", out := folder.with_name("splink.csv"))
            print_run(rows, "Splink", done, *measured("f1", folder, out))


def real() -> None:
    print_row("data set", "program", "seconds", "peak GB", "F1", "blocking recall", "candidate pairs")
    for name in ("musicbrainz_20k", "musicbrainz_116k"):
        print_dedupe(name, fetch_dataset(name))


def block(size: str = "1000000") -> None:
    rows = int(size)
    with generated(rows) as folder:
        ours, theirs = folder.with_name("erflow.csv"), folder.with_name("bm25s.csv")
        done = run(ERFLOW, "block", folder / "records.csv", "--out", ours)
        peer = run(*PEERS, "bm25s", folder / "records.csv", theirs, SAMPLED_QUERIES)
        indexing, searching = map(float, peer.output.split()[-2:])
        extrapolated = indexing + searching * rows / min(SAMPLED_QUERIES, rows)
        print_row("program", "seconds", "peak GB", f"recall at 10 of the {SAMPLED_QUERIES:,} sampled queries")
        print_row(
            "erflow block", done.seconds, f"{done.peak_gb:.2f}", *measured("recall", folder, ours, theirs)
        )
        print_row("bm25s, extrapolated", extrapolated, "", *measured("recall", folder, theirs, theirs))
        print_row("ratio", extrapolated / done.seconds)


def stages(size: str = "1000000") -> None:
    with generated(int(size)) as folder:
        print(run(*MEASURE, "stages", folder).output)


if __name__ == "__main__":
    work = {work.__name__: work for work in (dedupe, real, block, stages)}[sys.argv[1]]
    warm_up()
    work(*sys.argv[2:])
