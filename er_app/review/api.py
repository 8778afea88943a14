"""A session over HTTP. Each call is a POST of JSON, so that no record's text or id is ever in an address."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError, validate_call
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route, Router
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from er_app.review.guard import same_origin_only, token_only
from er_core.errors import UserError
from er_core.review.display import Gone, Shown
from er_core.review.session import AUDIT, PAGE, KeyPair, Session

_ARGUMENTS = TypeAdapter(dict[str, Any])


def create_app(session: Session, token: str) -> ASGIApp:
    def answer(pair: KeyPair, label: Literal[0, 1], audit: bool = False) -> Shown:
        return session.answer(pair, label, AUDIT if audit else PAGE)

    calls: list[Callable[..., Any]] = [
        session.status, session.question, session.audit, session.pair, answer, session.split,
        session.withdraw, session.answers, session.entities, session.entity, session.finish,
    ]  # fmt: skip
    return same_origin_only(
        Starlette(
            routes=[
                Mount("/api", token_only(Router([_route(call) for call in calls]), token)),
                Mount("/", StaticFiles(packages=[(__package__, "assets")], html=True)),
            ]
        )
    )


def _route(function: Callable[..., Any]) -> Route:
    """The body holds the function's arguments, which are checked against its annotations."""
    checked = validate_call(function)

    async def endpoint(request: Request) -> Response:
        try:
            arguments = _ARGUMENTS.validate_json(await request.body())
            return JSONResponse(await run_in_threadpool(lambda: checked(**arguments)))
        except ValidationError:
            return PlainTextResponse("The request is malformed.", 400)
        except UserError as error:
            return PlainTextResponse(str(error), 410 if isinstance(error, Gone) else 409)

    return Route(f"/{function.__name__}", endpoint, methods=["POST"])
