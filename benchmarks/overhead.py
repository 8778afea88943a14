"""What Prefect adds to a sweep: the command and a deployment run, against calling the same stages directly.

    python benchmarks/overhead.py [--datasets A,B] [--blockers X,Y] [--matchers X,Y] [--seeds N] [--repeats N]

Every run starts a new process on an empty stage store, and uses the same pool of workers. `erflow serve`
is running for the two that need it, and is paused for the direct one, which never imports Prefect. A first,
untimed sweep generates the data, compiles the kernels and fills the disk cache. CPU seconds include the
server's.
"""

import argparse
import gc
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from processes import Server

TARGET = 1.15


def sweep_directly(parameters: dict[str, Any], out: Path) -> None:
    from er_core.data.layout import SPLITS
    from er_core.resolve import stages as resolving
    from er_core.sweep import blocking, evaluate, ingest, label_free, matching
    from er_core.sweep.cell import Cell, cells
    from er_core.sweep.needs import runs_alone
    from er_core.sweep.plan import plan_sweep
    from er_core.sweep.report import write_report
    from er_core.sweep.results import Findings, Measurement, shared_seeds
    from er_core.sweep.snapshot import Snapshot
    from er_core.workers.jobs import Job, run_jobs
    from er_core.workers.store import local_workers, stages_in
    from er_core.workspace import output_folder

    def block(cell: Cell) -> Measurement:
        model = blocking.train_blocker(cell)
        index = blocking.build_index(cell, model)
        found = blocking.retrieve(cell, model, index)
        timed = {"train": model, "index": index, "retrieve": found}
        return Measurement("blocking", cell, evaluate.evaluate_blocking(cell, found), timed)

    def match(cell: Cell) -> Measurement:
        model = matching.train_matcher(cell)
        timed = {"train": model, "match": matching.match_test_pairs(cell, model)}
        return Measurement("matching", cell, evaluate.evaluate_matching(cell, timed["match"]), timed)

    def end_to_end(cell: Cell, matcher: Measurement, blocker: Measurement) -> Measurement:
        model, found = matcher.timed_steps["train"], blocker.timed_steps["retrieve"]
        decisions = matching.match_candidates(cell, model, blocker.cell, found)
        metrics = evaluate.evaluate_end_to_end(cell, decisions)
        return Measurement("end_to_end", cell, metrics, {"match": decisions}, blocker.cell)

    def resolve(cell: Cell) -> Measurement:
        problem = resolving.StoredProblem(str(cell), cell.store, label_free.line_up(cell))
        problem = problem.prepared(resolving.prepare(problem))
        found = resolving.retrieve(problem)
        model = resolving.learn(problem, found)
        scores = resolving.score(problem, found, model)
        entities = resolving.cluster(problem, model, scores)
        timed = {
            "index": problem.job,
            "retrieve": found,
            "train": model,
            "match": scores,
            "cluster": entities,
        }
        return Measurement("label_free", cell, label_free.evaluate_label_free(cell, problem, entities), timed)

    needs: dict[Job, tuple[Job, ...]] = {}
    measured: dict[Job, Measurement] = {}

    def add(work: Callable[..., Measurement], cell: Cell, *earlier: Job) -> Job:
        def job() -> None:
            with stages_in(pool, runs_alone(cell)):
                measured[job] = work(cell, *map(measured.get, earlier))

        needs[job] = earlier
        return job

    with local_workers() as pool:
        plan = plan_sweep(**parameters)
        datasets = [
            Snapshot(name, ingest.validate(plan.store, ingest.ingest(name))) for name in plan.datasets
        ]
        for data in datasets:
            of = partial(cells, plan.store, data, seeds=plan.seeds)
            blocked = [(cell, add(block, cell)) for cell in of(plan.blockers)]
            trained = [(cell, add(match, cell)) for cell in of(plan.matchers) if data.has("right", *SPLITS)]
            for (blocker, blocking_job), (cell, matching_job) in product(blocked, trained):
                if data.has("matches") and shared_seeds(cell, blocker):
                    add(end_to_end, cell, matching_job, blocking_job)
            for cell in label_free.label_free_cells(plan.store, data, plan.seeds) if plan.label_free else []:
                add(resolve, cell)
        run_jobs(needs, pool.size if pool else 1, pool)
    write_report(plan, Findings(datasets, [measured[job] for job in needs]), output_folder(out))
    assert "prefect" not in sys.modules


def run_deployment(server: "Server", parameters: dict[str, Any], out: Path) -> None:
    run = server.start_run("benchmark-sweep", parameters | {"out": str(out)})
    while not server.has_completed(run):
        for _ in range(50):  # each request would cost the server a little
            time.sleep(0.1)
            if (out / "report.html").exists():
                break


@contextmanager
def paused(pid: int) -> Iterator[None]:
    import psutil

    processes = [root := psutil.Process(pid), *root.children(recursive=True)]
    try:
        for process in processes:
            process.suspend()
        yield
    finally:
        for process in processes:
            process.resume()


def cpu_seconds() -> float:
    """Of all the processes that this one has started, living or not."""
    import psutil

    total = sum(os.times()[2:4])
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def compare(parameters: dict[str, Any], repeats: int, scratch: Path) -> None:
    # Not at the top: the direct run is this file too, and must load nothing extra.
    from common import ERFLOW, run
    from processes import serving

    os.environ.pop("PREFECT_API_URL", None)
    os.environ.update(
        ERFLOW_HOME=str(scratch / "home"), PREFECT_HOME=str(scratch / "prefect"), ERFLOW_SCHEDULER="none"
    )
    stages, out = scratch / "home" / "stages" / "v1", scratch / "out"
    options = [
        f"--{name}={','.join(value) if isinstance(value, list) else value}"
        for name, value in parameters.items()
    ]
    directly = partial(run, sys.executable, __file__, *options, f"--directly={out}")
    directly()
    expected = {path.parent for path in stages.glob("*/*/manifest.json")}
    with serving(scratch / "serve.log") as server:
        ways = {
            "direct": directly,
            "erflow sweep": partial(run, ERFLOW, "sweep", *options, f"--out={out}"),
            "deployment": partial(run_deployment, server, parameters, out),
        }
        walls, cpus = ({name: [] for name in ways} for _ in range(2))
        for _, (name, sweep) in product(range(repeats), ways.items()):
            for folder in (stages, out):
                shutil.rmtree(folder)
            time.sleep(5)  # for the server to finish with the last run
            with paused(server.pid) if name == "direct" else nullcontext():
                start, busy = time.perf_counter(), cpu_seconds()
                sweep()
                walls[name].append(time.perf_counter() - start)
                cpus[name].append(cpu_seconds() - busy)
            print(f"{name}: {walls[name][-1]:.1f} s, {cpus[name][-1]:.1f} CPU s", file=sys.stderr)
            if {path.parent for path in stages.glob("*/*/manifest.json")} != expected:
                sys.exit(f"{name} did not compute the same stages as the direct calls.")

    print(
        f"{len(expected)} stages; medians of {repeats}. The target is a ratio of {TARGET}, from 60 seconds.\n"
    )
    print("| Run | Seconds | Range | CPU seconds | Ratio |\n|---|--:|--:|--:|--:|")
    for name, times in walls.items():
        wall, cpu = statistics.median(times), statistics.median(cpus[name])
        ratio = wall / statistics.median(walls["direct"])
        print(f"| {name} | {wall:.1f} | {min(times):.1f} to {max(times):.1f} | {cpu:.1f} | {ratio:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("datasets", "blockers", "matchers"):
        parser.add_argument(f"--{name}", type=lambda text: text.split(","))
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--directly", type=Path, help=argparse.SUPPRESS)
    given = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    repeats = given.pop("repeats")
    if out := given.pop("directly", None):
        gc.set_threshold(100_000)  # as the command does
        sweep_directly(given, out)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(given, repeats, Path(scratch))


if __name__ == "__main__":
    main()
