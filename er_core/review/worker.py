"""A `Learner` in a process of its own, so that it never holds up an answer, and can be stopped at once.

Calls and replies are pickled over the child's own pipes, and never stored. The child ends when its input
closes, however the parent ends, but not in the middle of writing a result.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, cast

from er_core.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

    from er_core.review.learner import Lesson, Opened


class WorkerLost(UserError):  # noqa: N818
    """The next call must be `open`, which starts another."""


class Worker:
    def __init__(self, out: Path, audit_size: int) -> None:
        self._command = [sys.executable, "-P", "-m", __name__, str(out), str(audit_size)]
        self._closed = False
        self._start()

    def open(self) -> "Opened":
        if self._process.poll() is not None and not self._closed:
            self._start()
        return self._call("open")

    def learn(self, answers: "pd.DataFrame") -> "Lesson":
        return self._call("learn", answers)

    def finish(self) -> list[tuple[str, str]]:
        return self._call("finish")

    def close(self) -> None:
        self._closed = True
        with suppress(BrokenPipeError):
            self._calls.close()
        self._process.wait()

    def _start(self) -> None:
        # In a group of its own, which Ctrl-C does not reach.
        process = subprocess.Popen(
            self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0
        )
        self._process = process
        self._calls, self._replies = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)

    def _call(self, *call: object) -> Any:
        try:
            _send(call, self._calls)
            failure, value = pickle.load(self._replies)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            self._process.kill()
            self._process.wait()
            raise WorkerLost("The process that learns has stopped, perhaps for lack of memory.") from error
        if failure:
            raise UserError(failure)
        return value


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, protocol=5)  # which moves arrays without a copy, and so without the GIL
    pipe.flush()


def _serve(out: Path, audit_size: int) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager sends it to the parent too
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    from er_core.review.learner import Learner

    learner, writing = Learner(out, audit_size), threading.Lock()

    def reply(name: str, *arguments: object) -> None:
        try:
            with writing if name == "finish" else nullcontext():
                outcome = "", getattr(learner, name)(*arguments)
        except UserError as error:
            outcome = str(error), None
        except Exception as error:
            traceback.print_exc()
            outcome = f"Unexpected failure: {error!r}.", None
        try:
            _send(outcome, replies)
        except Exception:
            replies.close()  # or the parent would wait for the rest

    pool = ThreadPoolExecutor(1)
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            pool.submit(reply, *pickle.load(sys.stdin.buffer))
    with writing:
        os._exit(0)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), int(sys.argv[2]))
