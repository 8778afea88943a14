"""The steps as stages of the store, for the flows: each loads what it needs, and saves what it makes."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import er_core.engine as engine
from er_core.data.validation import validate_table
from er_core.resolve import steps
from er_core.resolve.problem import Problem, read_problem
from er_core.resolve.records import Records
from er_core.resolve.request import Request
from er_core.stages.digest import digest_folder
from er_core.stages.store import Facts, Output, StageStore
from er_core.stages.timing import timed

if TYPE_CHECKING:
    from er_core.engine import Job


@dataclass(frozen=True)
class StoredProblem:
    name: str
    store: StageStore
    output: Output

    def __str__(self) -> str:
        return self.name

    def load(self) -> Problem:
        model = self.output.folder / "model"
        return Problem.load(self.output.folder, engine.Model.load(model) if model.is_dir() else None)

    def compute(
        self, stage: str, work: Callable[[Problem, "Job", Path], float], *files: str, **earlier: Output
    ) -> Output:
        """Run a stage that reads the tables, the named files and earlier outputs, and gives its seconds."""

        def make(folder: Path) -> Facts:
            problem = self.load()
            return {"seconds": work(problem, steps.prepare(problem), folder)}

        job = [name for name in self.output.digests if name.startswith(("table-", "columns.", "model/"))]
        inputs = {name: output.digest() for name, output in earlier.items()}
        return self.store.compute(stage, make, inputs | {"problem": self.output.digest(*job, *files)})


def read(store: StageStore, request: Request) -> Output:
    """Always read, since a database cannot say whether it has changed, and store under what was read."""
    problem = read_problem(request)
    with TemporaryDirectory() as scratch:
        problem.save(Path(scratch))
        if problem.model is not None:
            problem.model.save(Path(scratch) / "model")

        def make(folder: Path) -> Facts:
            shutil.copytree(scratch, folder, dirs_exist_ok=True)
            return {}

        return store.compute("resolve-read", make, digest_folder(Path(scratch)))


def validate(stored: StoredProblem) -> Output:
    def make(_: Path) -> Facts:
        tables = Records.load(stored.output.folder).tables
        return {"tables": [validate_table(table.records, table.label) for table in tables]}

    files = [name for name in stored.output.digests if name.startswith(("table-", "records."))]
    return stored.store.compute("resolve-validate", make, {"tables": stored.output.digest(*files)})


def retrieve(stored: StoredProblem) -> Output:
    def work(_: Problem, job: "Job", folder: Path) -> float:
        found, seconds = timed(engine.retrieve, job)
        found.save(folder)
        return seconds

    return stored.compute("resolve-retrieve", work)


def learn(stored: StoredProblem, candidates: Output) -> Output:
    def work(problem: Problem, job: "Job", folder: Path) -> float:
        model, seconds = timed(steps.learn, problem, job, engine.Candidates.load(candidates.folder))
        model.save(folder)
        return seconds

    return stored.compute("resolve-learn", work, "answers.parquet", "learning.json", candidates=candidates)


def score(stored: StoredProblem, candidates: Output, model: Output) -> Output:
    def work(_: Problem, job: "Job", folder: Path) -> float:
        found, learned = engine.Candidates.load(candidates.folder), engine.Model.load(model.folder)
        scores, seconds = timed(engine.score, job, found, learned)
        scores.save(folder)
        return seconds

    return stored.compute("resolve-score", work, candidates=candidates, model=model)


def cluster(stored: StoredProblem, model: Output, scores: Output) -> Output:
    def work(problem: Problem, job: "Job", folder: Path) -> float:
        learned, scored = engine.Model.load(model.folder), engine.Scores.load(scores.folder)
        outcome, seconds = timed(steps.decide, problem, job, learned, scored)
        outcome.save(folder)
        return seconds

    files = "answers.parquet", "deciding.json"
    return stored.compute("resolve-cluster", work, *files, model=model, scores=scores)
