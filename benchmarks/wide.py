"""Time every feature through each of its interfaces, as one Markdown table.

    python benchmarks/wide.py                        a selection that takes about ten minutes on two cores
    python benchmarks/wide.py --features link,block  part of that selection
    python benchmarks/wide.py --all --inputs xlsx    part of every combination

A time is that of one whole process, imports included. Flows and deployments use a running `erflow serve`, and
a deployment is timed from the request to the run's end. CPU seconds and peak memory are sampled, and summed
over the process tree and that server's. The start is one of:

    cold     nothing compiled, and an empty store
    warm     the code compiled, and an empty store
    stored   the same run has just filled the store
"""

import argparse
import os
import shutil
import sys
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from common import ERFLOW, print_row
from processes import Cost, FailedError, Server, run_deployment, run_process, serving, start_review
from wide_features import FLOWS, INTERFACES, flow_script, python_script, ways
from wide_inputs import SHAPES, Input

CHOICES = {
    "features": list(INTERFACES),
    "interfaces": ["command", "python", "flow", "deployment"],
    "inputs": list(SHAPES),
    "starts": ["cold", "warm", "stored"],
}
SIZES = ("small", "large")


class Case(NamedTuple):
    feature: str
    interface: str
    input: str
    start: str

    @property
    def is_served(self) -> bool:
        return self.interface in ("flow", "deployment")

    @property
    def exists(self) -> bool:
        return (
            self.interface in INTERFACES[self.feature]
            and (self.input in SIZES or self.feature not in ("generate", *FLOWS))
            and (self.start != "stored" or self.is_served or self.feature in FLOWS)
        )

    @property
    def is_usual(self) -> bool:
        """Whether it is in the default selection."""
        use = self.feature, self.interface
        if self.start == "cold":
            return self.input == "small" and use in (("dedupe", "command"), ("sweep", "command"))
        if self.start == "stored":
            return self.input == "small" and use in (("dedupe", "flow"), ("sweep", "command"))
        if self.input == "large":
            is_first_way = self.interface == INTERFACES[self.feature][0]
            return (is_first_way and self.feature != "study") or use == ("dedupe", "deployment")
        resolving = "link" if self.input == "tiny-huge" else "dedupe"
        return self.input == "small" or use in (("block", "command"), (resolving, "command"))


class Bench:
    """A scratch folder with its own compile cache, workspace and inputs."""

    def __init__(self, folder: Path, scale: float, limit: float) -> None:
        self.folder, self.limit = folder, limit
        self.inputs = {name: Input(name, scale, folder / "inputs") for name in SHAPES}
        self.server: Server | None = None
        self.last: Case | None = None
        for name in ("inputs", "results", "home"):
            shutil.rmtree(folder / name, ignore_errors=True)
            (folder / name).mkdir(parents=True)
        for name in [name for name in os.environ if name.startswith(("PREFECT_", "ERFLOW_"))]:
            del os.environ[name]
        places = {"ERFLOW_HOME": "home", "ERFLOW_DATA": "inputs", "NUMBA_CACHE_DIR": "compiled"}
        os.environ.update({name: str(folder / place) for name, place in places.items()})
        os.environ["PREFECT_HOME"] = str(folder / "prefect")  # where `erflow serve` lends its profile

    def measure(self, case: Case) -> Cost:
        if case.start == "stored" and self.last != case._replace(start="warm"):
            self._run(case._replace(start="warm"))
        before, cost = self._set_up(), self._run(case)
        if case.start != "cold" and self._set_up() != before:
            cost = self._run(case)
        return cost

    def _set_up(self) -> set[Path]:
        """What only a first run makes."""
        return {*self.folder.glob("compiled/**/*.nbc"), *self.folder.glob("home/prefect/prefect.db")}

    def _run(self, case: Case) -> Cost:
        data, out, log = self.inputs[case.input], self.folder / "out", self.folder / "last.log"
        shutil.rmtree(out, ignore_errors=True)
        if case.feature == "rerun":
            shutil.copytree(self._result(data), out)
        how = ways(case.feature, data, out, lambda: self._result(data))
        emptied = {"cold": ["compiled", "home/stages" if self.server else "home"], "warm": ["home/stages"]}
        for name in emptied.get(case.start, []):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        flow, parameters = FLOWS.get(case.feature, "resolve"), how.flow | {"out": str(out)}
        self.last = None
        if case.interface == "command":
            run = start_review if case.feature == "review-start" else run_process
            cost = run([ERFLOW, *how.command], log, self.limit)
        elif case.interface == "deployment" and self.server:
            cost = run_deployment(self.server, flow, parameters, self.limit)
        else:
            script = flow_script(flow, parameters) if case.is_served else python_script(how.python)
            cost = run_process([sys.executable, "-c", script], log, self.limit, self.server)
        if case[:2] == ("dedupe", "command") and not (self.folder / "results" / data.name).exists():
            out.rename(self.folder / "results" / data.name)
        self.last = case
        return cost

    def _result(self, data: Input) -> Path:
        if not (result := self.folder / "results" / data.name).exists():
            run_process([ERFLOW, "dedupe", data.table, "--out", result], self.folder / "last.log", self.limit)
        return result


def chosen_cases(arguments: argparse.Namespace) -> list[Case]:
    """Those without a server come first, and in each half the cold ones, which leave their code compiled."""
    order = product(arguments.inputs, arguments.features, arguments.interfaces, arguments.starts)
    cases = (Case(feature, interface, data, start) for data, feature, interface, start in order)
    wanted = (case for case in cases if case.exists and (arguments.all or case.is_usual))
    return sorted(wanted, key=lambda case: (case.is_served, case.start != "cold"))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, choices in CHOICES.items():
        parser.add_argument(
            f"--{name}", type=lambda text: text.split(","), default=choices, help=",".join(choices)
        )
    parser.add_argument("--all", action="store_true", help="choose from every combination, which takes hours")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of every input")
    parser.add_argument("--limit", type=float, default=180, help="seconds after which a case fails")
    parser.add_argument("--keep", type=Path, help="make erflow-wide/ here, and reuse its compiled code")
    arguments = parser.parse_args()
    for name, choices in CHOICES.items():
        if unknown := set(getattr(arguments, name)) - set(choices):
            parser.error(f"--{name} has no {min(unknown)}. Choose from: {', '.join(choices)}.")
    return arguments


def main() -> int:
    arguments, failures = parse_arguments(), 0
    headings = "Feature", "Interface", "Input", "Records", "Start", "Seconds", "CPU seconds", "Peak GB"
    print_row(*headings)
    print_row(*["---"] * len(headings))
    with ExitStack() as stack:
        folder = Path(arguments.keep or stack.enter_context(TemporaryDirectory())).absolute() / "erflow-wide"
        bench = Bench(folder, arguments.scale, arguments.limit)
        for case in chosen_cases(arguments):
            if case.is_served and bench.server is None:
                bench.server = stack.enter_context(serving(folder / "serve.log"))
            try:
                cost = bench.measure(case)
                figures = [cost.seconds, cost.cpu_seconds, f"{cost.peak_gb:.2f}"]
            except FailedError as error:
                figures, failures = [f"failed: {error}", "", ""], failures + 1
            data = bench.inputs[case.input]
            rows = data.labelled_rows if case.feature in FLOWS else data.rows
            print_row(*case[:3], f"{rows:,}", case.start, *figures)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
