"""The server process: Prefect's API on a loopback socket, closed to other web origins."""

import os
import signal
import socket
import sys
import threading

import uvicorn
from prefect.server.api.server import create_app
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose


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
            await PlainTextResponse("Other web origins are refused.", status_code=403)(scope, receive, send)

    return guarded


def _is_local(headers: Headers) -> bool:
    host = headers.get("host", "")
    return host.partition(":")[0] in ("127.0.0.1", "localhost") and headers.get("origin") in (
        None,
        f"http://{host}",
    )


def _stop_with_parent() -> None:
    """The parent holds our input open, so it closes however the parent ends."""
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)


def main(descriptor: int, with_ui: bool) -> None:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    app = local_only(create_app(ephemeral=not with_ui, final=True))
    config = uvicorn.Config(app, log_level="warning", lifespan="on", timeout_graceful_shutdown=3)
    uvicorn.Server(config).run(sockets=[socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    main(int(sys.argv[1]), with_ui="--ui" in sys.argv)
