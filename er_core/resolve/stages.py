"""The steps as stages of the store, for the flows: each loads what it needs, and saves what it makes."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import er_core.engine as engine
from er_core.data.validation import validate_table
from er_core.digest import digest_folder
from er_core.resolve import steps
from er_core.resolve.problem import Problem, read_problem
from er_core.resolve.records import Records
from er_core.resolve.request import Request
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

    def prepared(self, job: Output) -> "StoredJob":
        return StoredJob(self.name, self.store, self.output, job)


@dataclass(frozen=True)
class StoredJob(StoredProblem):
    """A problem whose records have been prepared."""

    job: Output

    def load_job(self) -> "Job":
        return engine.Job.load(self.job.folder, lambda: steps.compared_tables(self.load()))

    def keyed(self, *files: str, **earlier: Output) -> dict[str, Any]:
        """The key of a stage that reads the records, the problem's named files and earlier outputs."""
        inputs = {name: output.digest() for name, output in earlier.items()}
        return inputs | {"job": self.job.digest(), "problem": self.output.digest(*_job_files(self), *files)}


def _job_files(stored: StoredProblem) -> list[str]:
    return [name for name in stored.output.digests if name.startswith(("table-", "columns.", "model/"))]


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


def prepare(stored: StoredProblem) -> Output:
    def make(folder: Path) -> Facts:
        job, seconds = timed(steps.prepare, stored.load())
        _, weighing = timed(job.save, folder)
        return {"seconds": seconds + weighing, "sides": job.records.sides}

    return stored.store.compute(
        "resolve-prepare", make, {"problem": stored.output.digest(*_job_files(stored))}
    )


def retrieve(stored: StoredJob) -> Output:
    def make(folder: Path) -> Facts:
        found, seconds = timed(engine.retrieve, stored.load_job())
        found.save(folder)
        return {"seconds": seconds}

    return stored.store.compute("resolve-retrieve", make, stored.keyed())


def learn(stored: StoredJob, candidates: Output) -> Output:
    def make(folder: Path) -> Facts:
        found = engine.Candidates.load(candidates.folder)
        model, seconds = timed(steps.learn, stored.load(), stored.load_job(), found)
        model.save(folder)
        return {"seconds": seconds}

    inputs = stored.keyed("answers.parquet", "learning.json", candidates=candidates)
    return stored.store.compute("resolve-learn", make, inputs)


def score(stored: StoredJob, candidates: Output, model: Output) -> Output:
    def make(folder: Path) -> Facts:
        found, learned = engine.Candidates.load(candidates.folder), engine.Model.load(model.folder)
        scores, seconds = timed(engine.score, stored.load_job(), found, learned)
        scores.save(folder)
        return {"seconds": seconds}

    return stored.store.compute("resolve-score", make, stored.keyed(candidates=candidates, model=model))


def cluster(stored: StoredJob, model: Output, scores: Output) -> Output:
    def make(folder: Path) -> Facts:
        learned, scored = engine.Model.load(model.folder), engine.Scores.load(scores.folder)
        outcome, seconds = timed(steps.decide, stored.load(), stored.load_job(), learned, scored)
        outcome.save(folder)
        return {"seconds": seconds}

    inputs = stored.keyed("answers.parquet", "deciding.json", model=model, scores=scores)
    return stored.store.compute("resolve-cluster", make, inputs)
