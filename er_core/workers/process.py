"""Starting a worker process, calling a function in it, and stopping it."""

import logging
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from multiprocessing import Pipe
from typing import Any, TypeVar

import cloudpickle

T = TypeVar("T")


class StageTimeoutError(Exception):
    """A stage was silent for longer than its limit, and was killed."""


class WorkerDiedError(Exception):
    """The process of a stage crashed, or was killed."""


class WorkerError(Exception):
    """Carries the traceback of a fault in a worker."""


class Worker:
    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._guard = subprocess.Popen(
                [sys.executable, "-u", "-P", "-m", "er_core.workers.main", str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # a signal to the flow's whole group must leave the guard to act
            )
        self._connection.send(sys.path)
        self.loaded: set[str] = set()
        """What it has been used for, and so has the libraries of."""

    @property
    def alive(self) -> bool:
        return self._guard.returncode is None

    def call(self, work: Callable[[], T], threads: int, timeout: int, meanwhile: Callable[[], object]) -> T:
        """`work()`, with its progress logged in this thread. It is killed after `timeout` silent seconds."""
        try:
            self._connection.send((threads, cloudpickle.dumps(work)))
            meanwhile()
            kind, content = self._connection.recv()  # the worker's own start is not the stage's time
            while kind not in ("result", "error"):
                if kind == "log":
                    name, level, message = content
                    logging.getLogger(name).log(level, "%s", message)
                kind, content = self._next_message(timeout)
        except (EOFError, ConnectionError):
            raise WorkerDiedError(_cause_of_death(self.stop())) from None
        except BaseException:
            self.stop()
            raise
        if kind == "error":
            pickled, summary, trace = content
            raise _rebuilt(pickled, summary) from WorkerError(f"In the worker:\n{trace}")
        return content

    def stop(self) -> int:
        """Kill it, and give its exit status once it has gone."""
        assert self._guard.stdin
        self._guard.stdin.close()
        return self._guard.wait()

    def _next_message(self, timeout: int) -> tuple[str, Any]:
        if not self._connection.poll(timeout or None):
            raise StageTimeoutError(
                f"Stopped after {timeout} seconds without progress. "
                "If it needs longer, raise ERFLOW_STAGE_TIMEOUT."
            )
        return self._connection.recv()


def _cause_of_death(status: int) -> str:
    if status == 128 + signal.SIGKILL:
        return "The stage's process was killed, perhaps for lack of memory."
    return f"The stage's process ended with status {status}."


def _rebuilt(pickled: bytes, summary: str) -> Exception:
    try:
        return pickle.loads(pickled)
    except Exception:  # a class that only the worker knows, or one that its own arguments cannot rebuild
        return WorkerError(summary)
