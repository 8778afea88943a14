"""What Prefect adds to a sweep: the command and a deployment run, against calling the same stages directly.

    python benchmarks/overhead.py [--datasets A,B] [--blockers X,Y] [--matchers X,Y] [--seeds N] [--repeats N]

Every run starts a new process on an empty stage store, and uses the same pool of workers. `erflow serve`
is running for the two that need it, and is paused for the direct one, which never imports Prefect. A first,
untimed sweep generates the data, compiles the kernels and fills the disk cache. CPU seconds include the
server's.
"""

import argparse
import gc
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

COMMANDS = Path(sys.executable).parent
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


def commands(parameters: dict[str, Any], out: Path) -> dict[str, list[Any]]:
    options = [
        f"--{name}={','.join(value) if isinstance(value, list) else value}"
        for name, value in parameters.items()
    ]
    return {
        "direct": [sys.executable, __file__, *options, f"--directly={out}"],
        "erflow sweep": [COMMANDS / "erflow", "sweep", *options, f"--out={out}"],
        "deployment": [
            sys.executable,
            __file__,
            f"--deployment={json.dumps(parameters | {'out': str(out)})}",
        ],
    }


def run_deployment(parameters: dict[str, Any]) -> None:
    """From the request that the UI's Run button makes, to the end of the run. Its own process is light."""
    from urllib.error import HTTPError
    from urllib.request import ProxyHandler, Request, build_opener

    def api(path: str, content: Any = None) -> Any:
        body, headers = content and json.dumps(content).encode(), {"Content-Type": "application/json"}
        request = Request(f"{os.environ['PREFECT_API_URL']}/{path}", body, headers)
        try:
            with build_opener(ProxyHandler({})).open(request) as response:
                return json.load(response)
        except HTTPError as error:
            if error.code != 503:
                raise
        time.sleep(0.5)  # the database was busy; Prefect's own client asks again too
        return api(path, content)

    deployment = api("deployments/name/benchmark-sweep/default")["id"]
    run = api(f"deployments/{deployment}/create_flow_run", {"parameters": parameters})
    while run["state_type"] in ("SCHEDULED", "PENDING", "RUNNING"):
        for _ in range(50):  # each request would cost the server a little
            time.sleep(0.1)
            if Path(parameters["out"], "report.html").exists():
                break
        run = api(f"flow_runs/{run['id']}")
    if run["state_type"] != "COMPLETED":
        sys.exit(run["state"]["message"])


@contextmanager
def served(scratch: Path) -> Iterator[list[Any]]:
    """The processes of a running `erflow serve`."""
    import psutil

    from deployments.server import served_api

    with (scratch / "serve.log").open("w") as log:
        env = os.environ | {"PREFECT_HOME": str(scratch / "prefect")}
        server = psutil.Popen([COMMANDS / "erflow", "serve", "--port", "0"], env=env, stdout=log, stderr=log)
    try:
        while not (api := served_api()):
            if server.poll() is not None:
                sys.exit((scratch / "serve.log").read_text())
            time.sleep(0.5)
        os.environ["PREFECT_API_URL"] = api
        yield [server, *server.children(recursive=True)]
    finally:
        server.terminate()
        server.wait()


@contextmanager
def paused(processes: list[Any]) -> Iterator[None]:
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
    os.environ.update(ERFLOW_HOME=str(scratch / "home"), ERFLOW_SCHEDULER="none")
    stages, out = scratch / "home" / "stages" / "v1", scratch / "out"
    ways = commands(parameters, out)
    subprocess.run(ways["direct"], check=True)
    expected = {path.parent for path in stages.glob("*/*/manifest.json")}
    walls, cpus = ({name: [] for name in ways} for _ in range(2))
    with served(scratch) as server:
        for _, (name, command) in product(range(repeats), ways.items()):
            for folder in (stages, out):
                shutil.rmtree(folder)
            time.sleep(5)  # for the server to finish with the last run
            with paused(server if name == "direct" else []):
                start, busy = time.perf_counter(), cpu_seconds()
                done = subprocess.run(command, capture_output=True, text=True)
                walls[name].append(time.perf_counter() - start)
                cpus[name].append(cpu_seconds() - busy)
            print(f"{name}: {walls[name][-1]:.1f} s, {cpus[name][-1]:.1f} CPU s", file=sys.stderr)
            if done.returncode:
                sys.exit(done.stderr)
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
    parser.add_argument("--deployment", type=json.loads, help=argparse.SUPPRESS)
    given = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    repeats = given.pop("repeats")
    if out := given.pop("directly", None):
        gc.set_threshold(100_000)  # as the command does
        sweep_directly(given, out)
    elif "deployment" in given:
        run_deployment(given["deployment"])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(given, repeats, Path(scratch))


if __name__ == "__main__":
    main()
