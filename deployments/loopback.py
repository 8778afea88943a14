"""Serving this machine alone: a loopback socket, and a guard against other sites' pages."""

import socket

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from er_core.errors import UserError

HOST = "127.0.0.1"


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {HOST}:{port}: {error}. Choose another with --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # or each reply waits 40 ms
    return listener


def local_only(app: ASGIApp) -> ASGIApp:
    """Refuse what another site's page asks, by its Origin, or by its Host once its name resolves to us.

    CORS is not enough: it hides the answer, but lets a simple request or a WebSocket through.
    """

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_local(Headers(scope=scope)):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse("Other hosts and web origins are refused.", status_code=403)(
                scope, receive, send
            )

    return guarded


def _is_local(headers: Headers) -> bool:
    host = headers.get("host", "")
    return host.partition(":")[0] in (HOST, "localhost") and headers.get("origin") in (
        None,
        f"http://{host}",
    )
