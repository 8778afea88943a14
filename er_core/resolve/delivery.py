"""The two ends of a flow run: inputs that hold no password, and the result made from stored stages."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import er_core.engine as engine
from er_core.data.database import is_url
from er_core.data.sources import Source
from er_core.errors import UserError
from er_core.resolve import steps
from er_core.resolve.outcome import Outcome
from er_core.resolve.request import Request
from er_core.resolve.result import Result
from er_core.resolve.stages import StoredJob
from er_core.stages.store import Output

REFERENCE = "env:"


def with_addresses(request: Request) -> Request:
    """The request with each `env:NAME` replaced by the database address in that environment variable."""
    return replace(request, inputs=_looked_up(request.inputs), labels=_looked_up(request.labels))


def _looked_up(sources: Sequence[Source]) -> list[Source]:
    return [_address(s) if isinstance(s, str) and s.startswith(REFERENCE) else s for s in sources]


def _address(reference: str) -> str:
    name = reference.removeprefix(REFERENCE)
    # Anything but an address would be taken for a path, and a message would show it.
    if not is_url(address := os.environ.get(name, "")):
        raise UserError(
            f"The environment variable {name!r} must hold a database address where the flow runs."
        )
    return address


def stored_result(request: Request, stored: StoredJob, model: Output, entities: Output) -> Result:
    problem = stored.load()
    learned, outcome = engine.Model.load(model.folder), Outcome.load(entities.folder)
    return Result.of(
        request,
        problem,
        engine.Job.load(stored.job.folder, partial(steps.compared_tables, problem)),
        learned,
        outcome,
    )
