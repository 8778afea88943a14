"""The `resolve` flow."""

from pathlib import Path
from typing import Literal

from er_core.engine.relation import Relation
from er_core.resolve.delivery import with_addresses
from er_core.resolve.folder import check_destination, local_paths
from er_core.resolve.request import Request, options_for_each
from er_core.resolve.stages import StoredProblem
from er_core.workers.store import local_workers, workspace_store
from er_core.workspace import output_folder
from flows.machines import machines
from flows.mending import mending
from flows.passwords import Location, password_free_flow
from flows.resolve_steps import model_and_entities
from tasks.resolving import prepare_records, read_inputs, validate_inputs, write_result


@password_free_flow("resolve", "Link or deduplicate tables.")
@mending
def resolve(
    inputs: list[Location],
    mode: Literal["dedupe", "link"] = "dedupe",
    out: str | None = None,
    labels: list[Location] | None = None,
    model: str | None = None,
    threshold: float = 0.5,
    relation: Relation = "auto",
    must_agree: list[str] | None = None,
    columns: list[str] | None = None,
    ignore: list[str] | None = None,
    align: dict[str, str] | None = None,
    sources: list[str] | None = None,
    id_column: list[str] | None = None,
    encoding: list[str] | None = None,
    separator: list[str] | None = None,
    sheet: list[str] | None = None,
    table: list[str] | None = None,
    query: list[str] | None = None,
    previous: str | None = None,
    fresh: bool = False,
    merge: dict[str, str] | None = None,
    scheduler: str | None = None,
) -> Path:
    """Link or deduplicate tables, and give the path of the report.

    Args:
        inputs: Files or database addresses. For one with a password, env:NAME names a variable that holds it.
        mode: link takes two inputs, and dedupe one or more.
        out: The folder for the result. By default, a new one in the workspace.
        labels: Files of pairs known to match or not, such as a filled-in review.csv.
        model: The folder of a saved model, to apply with no learning.
        threshold: Raise it for fewer false matches.
        relation: For a link. In many-to-one, many left records may share a right one.
        must_agree: Records with different values in one of these columns never share an entity.
        columns: Compare only these columns.
        ignore: Compare all but these columns.
        align: A column of the first table, and the column of the others that holds the same thing.
        sources: A name for each input, in place of 1, 2 and so on.
        id_column: The column that names each record. Like those below: one for all inputs, or one for each.
        encoding: A text file's encoding.
        separator: A text file's separator.
        sheet: The sheet of a workbook.
        table: The table to read from a database.
        query: The query to run on a database.
        previous: The result whose entity ids and answers carry over. By default, the one already in out.
        fresh: Set aside the ids and answers already in out.
        merge: A column or *, and its rule in merged.csv: common, longest, newest:COLUMN or source:NAME.
        scheduler: A Dask scheduler's address, to shard the job over a cluster. By default, ERFLOW_SCHEDULER.
    """
    options = options_for_each(
        len(inputs),
        id_column=id_column or (),
        encoding=encoding or (),
        separator=separator or (),
        sheet=sheet or (),
        table=table or (),
        query=query or (),
    )
    request = Request(
        inputs,
        mode == "link",
        options,
        sources=sources or (),
        labels=labels or (),
        model=model or None,
        threshold=threshold,
        relation=relation,
        must_agree=must_agree or (),
        columns=columns or (),
        ignore=ignore or (),
        align=align or {},
        merge=merge or {},
        previous=previous or None,
        out=Path(out).expanduser() if out else None,
        fresh=fresh,
    )
    if request.out:
        check_destination(request.out, local_paths(with_addresses(request).inputs))
    store = workspace_store()
    with local_workers(charts=False), machines(scheduler) as on:
        problem = StoredProblem(mode, store, read_inputs(store, request))
        validate_inputs(problem)
        job = problem.prepared(on.call(prepare_records, [problem], alone=True))
        learned, entities = model_and_entities(on, job)
    return write_result(request, job, learned, entities, output_folder(out))
