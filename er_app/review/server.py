"""Serving a review on loopback until it is stopped."""

import os
import secrets
import threading
import webbrowser
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn

from deployments.loopback import HOST, listen
from er_app.progress import showing_progress
from er_app.terminal import printable
from er_core.errors import UserError
from er_core.review.worker import Worker

_STOP_SECONDS = 5


def serve(out: Path, port: int, audit_size: int, open_browser: bool) -> None:
    """Ends on Ctrl-C, or on a signal that the caller has turned into that."""
    if out.exists() and not os.access(out, os.W_OK):
        raise UserError(f"Answers cannot be saved in {out}, which is read-only. Review a copy of it.")
    with listen(port) as listener, closing(Worker(out, audit_size)) as worker:
        with showing_progress("Opening the result"):
            # Imported only now, while the worker starts.
            from er_app.review.api import create_app
            from er_core.review.session import Session

            session = Session(out, worker)
        token = secrets.token_urlsafe(24)
        address = f"http://{HOST}:{listener.getsockname()[1]}/#{token}"
        config = uvicorn.Config(
            create_app(session, token),
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=_STOP_SECONDS,
        )
        with session.in_background(), TemporaryDirectory(prefix="erflow-review-") as private:
            try:
                print(printable(f"Reviewing {out} at\n\n  {address}\n\nStop with Ctrl-C."), flush=True)
                if open_browser:
                    _open_in_browser(address, Path(private))
                uvicorn.Server(config).run(sockets=[listener])
            except KeyboardInterrupt:
                if session.status()["finishing"]:
                    print("Waiting for the result to be written.", flush=True)
        status = session.status()
    if status["behind"]:
        print("Your answers are saved, but not yet in the result. Finish takes them in, and so does a rerun.")


def _open_in_browser(address: str, private: Path) -> None:
    """By way of a file, since every user of the machine can read a browser's command line."""
    page = private / "open.html"
    page.write_text(f'<meta http-equiv="refresh" content="0; url={address}">', encoding="utf-8")
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
