"""Who may talk to the review server, and what a browser may do with its replies."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deployments.loopback import local_only

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def same_origin_only(app: ASGIApp) -> ASGIApp:
    """Refuse another site's page, and keep it from framing or embedding ours."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await local_only(app)(scope, receive, send_with_headers)

    return guarded


def token_only(app: ASGIApp, token: str) -> ASGIApp:
    """In a header, not a cookie: a browser would send that to every other port of this machine too."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        given = Headers(scope=scope).get("authorization", "")
        allowed = secrets.compare_digest(given.encode(), f"Bearer {token}".encode())
        refusal = PlainTextResponse("Open the whole address that erflow review printed when it started.", 403)
        await (app if allowed else refusal)(scope, receive, send)

    return guarded
