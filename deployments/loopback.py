"""Who can reach a server: a socket, on loopback unless asked, and a guard against other sites' pages."""

import socket
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from er_core.errors import UserError

HOST = "127.0.0.1"


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def listen(port: int, host: str = HOST) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {host}:{port}: {error}. Choose another with --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # or each reply waits 40 ms
    return listener


def local_url(host: str, port: int) -> str:
    """Where this machine reaches a server that listens on an address."""
    host = {"0.0.0.0": HOST, "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def local_only(app: ASGIApp, any_name: bool = False) -> ASGIApp:
    """Refuse what another site's page asks, by its Origin, or by its Host once its name resolves to us.

    CORS is not enough: it hides the answer, but lets a simple request or a WebSocket through. `any_name` is
    for a server with a password, which a page gains nothing by reaching under its own name.
    """

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_allowed(Headers(scope=scope), any_name):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse("Other hosts and web origins are refused.", status_code=403)(
                scope, receive, send
            )

    return guarded


def _is_allowed(headers: Headers, any_name: bool) -> bool:
    host = headers.get("host", "")
    # A frame, script or image sends no Origin. A link that the user follows is a document.
    embedded = (
        headers.get("sec-fetch-site") in ("cross-site", "same-site")
        and headers.get("sec-fetch-dest") != "document"
    )
    own_origin = headers.get("origin") in (None, f"http://{host}", f"https://{host}")
    return own_origin and not embedded and (any_name or _names_loopback(host))


def _names_loopback(host: str) -> bool:
    with suppress(ValueError):
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    return False
