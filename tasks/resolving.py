"""Tasks that link or deduplicate tables with no labels."""

from pathlib import Path

from er_core.resolve import stages
from er_core.resolve.delivery import stored_result, with_addresses
from er_core.resolve.folder import REPORT
from er_core.resolve.request import Request
from er_core.resolve.stages import StoredJob, StoredProblem
from er_core.resolve.summary_tables import result_tables, validation_table
from er_core.stages.store import Output, StageStore, reading
from tasks.artifacts import publish_table, publish_text
from tasks.stage import stage_task


@stage_task("Read the inputs")
def read_inputs(store: StageStore, request: Request) -> Output:
    """Read the tables and labels, and line up the columns."""
    return stages.read(store, with_addresses(request))


@stage_task("Validate · {problem}")
def validate_inputs(problem: StoredProblem) -> Output:
    """Check the ids and columns with Great Expectations."""
    output = stages.validate(problem)
    publish_table(validation_table(output.facts["tables"]))
    return output


@stage_task("Prepare · {problem}")
def prepare_records(problem: StoredProblem) -> Output:
    """Split the records into words, and weigh those."""
    return stages.prepare(problem)


@stage_task("Find candidates · {problem}")
def find_candidates(problem: StoredJob) -> Output:
    """Retrieve the pairs worth scoring."""
    return stages.retrieve(problem)


@stage_task("Learn · {problem}")
def learn_model(problem: StoredJob, candidates: Output) -> Output:
    """Fit the model to the records and any labels, or take the saved one."""
    return stages.learn(problem, candidates)


@stage_task("Score · {problem}")
def score_candidates(problem: StoredJob, candidates: Output, model: Output) -> Output:
    """Give each candidate pair its probability."""
    return stages.score(problem, candidates, model)


@stage_task("Cluster · {problem}")
def cluster_records(problem: StoredJob, model: Output, scores: Output) -> Output:
    """Group the records into entities."""
    return stages.cluster(problem, model, scores)


@stage_task("Write the result")
def write_result(request: Request, problem: StoredJob, model: Output, entities: Output, out: Path) -> Path:
    """Write the result folder, and publish its summary as artifacts."""
    with reading(problem.output, problem.job, model, entities):
        result = stored_result(with_addresses(request), problem, model, entities)
    kept = [f"Kept your {name} as {path}" for name, path in result.save(out, request.fresh).items()]
    lines = [f"{heading}: {text}" for heading, text in result.summary.lines()]
    publish_text("Resolve summary", [*lines, *kept, f"Report: {out / REPORT}"])
    for table in result_tables(result.outcome):
        publish_table(table)
    return out / REPORT
