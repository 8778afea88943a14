"""SIGKILL of a flow, the runner or the server at random moments: does the next run put everything right?

    python benchmarks/faults.py [--moments 20] [--interrupts 4] [--seed 0]

This checks correctness, not time. Each moment is drawn from the length of an undisturbed run of a tiny sweep,
and drawn again if the run is over by then. A moment passes if the results equal the undisturbed ones, every
stage that had finished is reused, no run stays under way, and no process is left. `--interrupts` adds
moments at which a sweep gets Ctrl-C.
"""

import argparse
import os
import random
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import cycle, islice
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import psutil
from common import ERFLOW, print_row
from processes import once_serving

from er_core.data.generator import generate

SWEEP = {"datasets": ["tiny"], "blockers": ["ngram", "bm25"], "matchers": ["contrast"], "seeds": 1}
CASES = [("serve", "flow"), ("serve", "runner"), ("serve", "server"), ("sweep", "flow"), ("sweep", "server")]
MODULES = {"flow": "prefect.engine", "server": "deployments.server_app"}
CTRL_C = "Ctrl-C"
PATIENCE_SECONDS = 600


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"Still waiting for {what}."
        time.sleep(0.2)


def alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder, self.out, self.log = folder, folder / "out", folder / "log"
        self.command: psutil.Popen | None = None
        folder.mkdir()

    def start(self, *arguments: str) -> None:
        places = {"ERFLOW_HOME": self.folder, "PREFECT_HOME": self.folder / "user"}
        with self.log.open("w") as log:
            self.command = psutil.Popen(
                [ERFLOW, *arguments], env=os.environ | places, stdout=log, stderr=log, start_new_session=True
            )

    def stop(self) -> None:
        if self.command and self.command.poll() is None:
            self.command.terminate()
            self.command.wait()

    def clear(self) -> None:
        for folder in (self.folder / "stages", self.out):
            shutil.rmtree(folder, ignore_errors=True)

    def victim(self, target: str) -> psutil.Process | None:
        for child in self.command.children():
            with suppress(psutil.NoSuchProcess):
                if MODULES[target] in child.cmdline() and alive(child):
                    return child
        return None

    def finished_stages(self) -> set[tuple[Path, int]]:
        manifests = self.folder.glob("stages/*/*/*/manifest.json")
        return {(path, path.stat().st_mtime_ns) for path in manifests if not path.parent.suffix}

    def results(self) -> pd.DataFrame:
        rows = pd.read_csv(self.out / "results.csv")
        return rows[~rows["metric"].str.endswith("_seconds")]

    def under_way(self, table: str) -> int:
        query = f"select count(*) from {table} where state_type in ('PENDING', 'RUNNING', 'CANCELLING')"
        with closing(sqlite3.connect(self.folder / "prefect" / "prefect.db", timeout=60)) as database:
            return database.execute(query).fetchone()[0]


class Served(Workspace):
    """Nobody asks for the run again. Only a killed runner is started again, on the port that it had."""

    port = "0"

    def serve(self) -> None:
        self.start("serve", "--port", self.port, "--cron", "off")
        self.server = once_serving(self.command, self.log)
        self.port = str(urlsplit(self.server.api_url).port)

    def begin(self) -> None:
        parameters = SWEEP | {"config": {"label_free": False}, "out": str(self.out)}
        self.run = self.server.start_run("benchmark-sweep", parameters)

    def over(self) -> bool:
        return self.server.call(self.run)["state_type"] in ("COMPLETED", "FAILED")

    def victim(self, target: str) -> psutil.Process | None:
        return self.command if target == "runner" else super().victim(target)

    def finish(self, target: str | None) -> None:
        if target == "runner":
            self.serve()
        wait_for(self.over, "the run to end")
        assert self.server.has_completed(self.run)
        wait_for(lambda: not self.victim("flow"), "the flow's process to end")
        wait_for(
            lambda: not self.under_way("flow_run") + self.under_way("task_run"), "all runs to be settled"
        )


class Swept(Workspace):
    """With no server running. A killed sweep is run again; one whose server is killed must finish."""

    def begin(self) -> None:
        (self.folder / "sweep.toml").write_text("label_free = false")
        lists = [f"--{name}={','.join(names)}" for name, names in SWEEP.items() if name != "seeds"]
        self.start("sweep", *lists, "--seeds=1", f"--config={self.folder}/sweep.toml", f"--out={self.out}")

    def clear(self) -> None:
        """Prefect's database goes too, so that a kill may come while it is being made."""
        super().clear()
        shutil.rmtree(self.folder / "prefect", ignore_errors=True)

    def over(self) -> bool:
        return self.command.poll() is not None

    def victim(self, target: str) -> psutil.Process | None:
        return super().victim(target) if target == "server" else self.command

    def finish(self, target: str | None) -> None:
        if target in ("flow", CTRL_C):
            self.begin()
        assert self.command.wait(PATIENCE_SECONDS) == 0, self.log.read_text()
        assert not self.under_way("flow_run"), "A run is still under way."


def undisturbed(workspace: Served | Swept) -> tuple[pd.DataFrame, float]:
    workspace.clear()
    start = time.monotonic()
    workspace.begin()
    wait_for(workspace.over, "the run to end")
    seconds = time.monotonic() - start
    workspace.finish(None)
    return workspace.results(), seconds


def disturbed(workspace: Served | Swept, target: str, delay: float) -> int | None:
    """Kill the target after a delay, and count the stages that had finished. None if that came too late."""
    workspace.clear()
    workspace.begin()
    time.sleep(delay)
    wait_for(lambda: workspace.over() or workspace.victim(target), "something to kill")
    if workspace.over() or not (victim := workspace.victim(target)):
        workspace.finish(None)
        return None
    family = [victim, *victim.children(recursive=True)]
    if target == CTRL_C:
        os.killpg(victim.pid, signal.SIGINT)
        victim.wait(PATIENCE_SECONDS)
        assert not any(map(alive, family)), "Ctrl-C left a process behind."
    else:
        victim.kill()
    wait_for(lambda: not any(map(alive, family)), "the victim's children to end")
    finished = workspace.finished_stages()
    workspace.finish(target)
    assert finished <= workspace.finished_stages(), "A finished stage was computed again."
    return len(finished)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moments", type=int, default=20)
    parser.add_argument("--interrupts", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # in the background, children would ignore it
    draw = random.Random(arguments.seed)
    scratch = Path(tempfile.mkdtemp(prefix="erflow-faults-"))
    print(f"Working in {scratch}, which is kept if a check fails.", file=sys.stderr)
    generate(scratch / "data" / "tiny", 400, tables=2, seed=5)
    os.environ.pop("PREFECT_API_URL", None)
    os.environ["ERFLOW_DATA"] = str(scratch / "data")
    workspaces = {"serve": Served(scratch / "serve"), "sweep": Swept(scratch / "sweep")}
    try:
        workspaces["serve"].serve()
        expected, _ = undisturbed(workspaces["serve"])  # this one may compile kernels
        seconds = {name: undisturbed(workspace)[1] for name, workspace in workspaces.items()}
        print_row("Command", "Killed", "Moment, % of a run", "Stages reused", "Outcome")
        stages = len(workspaces["serve"].finished_stages())
        for command, target in [
            *islice(cycle(CASES), arguments.moments),
            *[("sweep", CTRL_C)] * arguments.interrupts,
        ]:
            reused = None
            while reused is None:
                moment = draw.random()
                reused = disturbed(workspaces[command], target, moment * seconds[command])
            pd.testing.assert_frame_equal(workspaces[command].results(), expected, check_exact=True)
            assert len(workspaces[command].finished_stages()) == stages, "A stage was stored under two keys."
            print_row(command, target, round(100 * moment), f"{reused} of {stages}", "recovered")
    finally:
        for workspace in workspaces.values():
            workspace.stop()
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
