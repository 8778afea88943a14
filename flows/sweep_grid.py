"""The order of a sweep's tasks, over data sets, blockers, matchers and seeds."""

from itertools import product
from pathlib import Path

from prefect import get_run_logger
from prefect.utilities.annotations import quote

from er_core.data.layout import SPLITS
from er_core.resolve.stages import StoredProblem
from er_core.stages.store import Output
from er_core.sweep.cell import Cell, cells
from er_core.sweep.label_free import label_free_cells
from er_core.sweep.plan import Plan
from er_core.sweep.report import Report
from er_core.sweep.results import Findings, Measurement, shared_seeds
from er_core.sweep.snapshot import Snapshot
from flows.steps import Steps, progress
from tasks.blocking import build_index, retrieve, train_blocker
from tasks.data import ingest, line_up, validate
from tasks.evaluation import evaluate_blocking, evaluate_end_to_end, evaluate_label_free, evaluate_matching
from tasks.matching import match_candidates, match_test_pairs, train_matcher
from tasks.report import report
from tasks.resolving import cluster_records, find_candidates, learn_model, score_candidates


class SweepFailedError(Exception):
    """Some steps failed. The report holds everything else."""

    def __init__(self, written: Report) -> None:
        steps = "; ".join(failure.step for failure in written.failures)
        super().__init__(f"Failed: {steps}. See {written.page}")
        self.report = written


def run_sweep(plan: Plan, out: Path) -> Path:
    """Run every task of a plan within the current flow run, and give the report's path."""
    grid = Grid(plan)
    for name in plan.datasets:
        if data := grid.prepare(name):
            grid.findings.datasets.append(data)
            grid.measure(data)
    return grid.report(out)


class Grid:
    """The groups of tasks that sweeps and studies are made of. A group that fails gives None."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.steps = Steps()
        self.findings = Findings(failures=self.steps.failures)

    def prepare(self, name: str) -> Snapshot | None:
        run, data = self.steps.run, None
        with self.steps.group(name):
            data = Snapshot(name, run(validate, self.plan.store, run(ingest, name)))
        return data

    def measure(self, data: Snapshot) -> None:
        plan = self.plan
        matchers = plan.matchers if data.has("right", *SPLITS) else []
        blocked = [(cell, self.block(cell)) for cell in cells(plan.store, data, plan.blockers, plan.seeds)]
        trained = [(cell, self._match(cell)) for cell in cells(plan.store, data, matchers, plan.seeds)]
        for (blocker, candidates), (cell, model) in product(blocked, trained):
            if data.has("matches") and candidates and model and shared_seeds(cell, blocker):
                self._end_to_end(cell, model, blocker, candidates)
        for cell in label_free_cells(plan.store, data, plan.seeds) if plan.label_free else []:
            self._label_free(cell)

    def block(self, cell: Cell, model: Output | None = None) -> Output | None:
        """Measure a blocker, first fitting it to the cell's data unless its `model` is given."""
        run, candidates = self.steps.run, None
        with self.steps.group(str(cell)):
            model = model or run(train_blocker, cell)
            index = run(build_index, cell, model)
            candidates = run(retrieve, cell, model, index)
            metrics = run(evaluate_blocking, cell, candidates)
            timed_steps = {"train": model, "index": index, "retrieve": candidates}
            self.findings.measurements.append(Measurement("blocking", cell, metrics, timed_steps))
        return candidates

    def report(self, out: Path) -> Path:
        tally = self.steps.tally
        for logger in (progress, get_run_logger()):
            logger.info("Stages: %d computed, %d reused.", tally["computed"], tally["reused"])
        progress.debug("Write the report")
        # Quoted, because the findings are slow to search for futures.
        written = report(self.plan, quote(self.findings), out)  # type: ignore[call-overload]
        if written.failures:
            raise SweepFailedError(written)
        return written.page

    def _match(self, cell: Cell) -> Output | None:
        run, model = self.steps.run, None
        with self.steps.group(str(cell)):
            model = run(train_matcher, cell)
            scores = run(match_test_pairs, cell, model)
            metrics = run(evaluate_matching, cell, scores)
            timed_steps = {"train": model, "match": scores}
            self.findings.measurements.append(Measurement("matching", cell, metrics, timed_steps))
        return model

    def _end_to_end(self, cell: Cell, model: Output, blocker: Cell, candidates: Output) -> None:
        with self.steps.group(f"{blocker.method.label} + {cell}"):
            decisions = self.steps.run(match_candidates, cell, model, blocker, candidates)
            metrics = self.steps.run(evaluate_end_to_end, cell, blocker, decisions)
            measurement = Measurement("end_to_end", cell, metrics, {"match": decisions}, blocker)
            self.findings.measurements.append(measurement)

    def _label_free(self, cell: Cell) -> None:
        run = self.steps.run
        with self.steps.group(str(cell)):
            problem = StoredProblem(str(cell), cell.store, run(line_up, cell))
            candidates = run(find_candidates, problem)
            model = run(learn_model, problem, candidates)
            scores = run(score_candidates, problem, candidates, model)
            entities = run(cluster_records, problem, model, scores)
            metrics = run(evaluate_label_free, cell, problem, entities)
            timed_steps = {"retrieve": candidates, "train": model, "match": scores, "cluster": entities}
            self.findings.measurements.append(Measurement("label_free", cell, metrics, timed_steps))
