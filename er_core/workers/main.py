"""A worker process: it makes the calls that it is sent, one at a time.

Compiled code may hold the GIL for ever, so no thread can be trusted to end the worker. Its parent is a guard,
which kills it once the guard's input closes: that happens however the process that started them ends.
"""

import gc
import logging
import os
import pickle
import signal
import sys
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def _guard(worker: int) -> int:
    os.setpgid(worker, worker)  # so that what a method starts dies with it
    os.read(sys.stdin.fileno(), 1)
    with suppress(ProcessLookupError, PermissionError):  # all have ended already
        os.killpg(worker, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    return 128 - status if status < 0 else status


def _serve(connection: Connection) -> None:
    sending = threading.Lock()

    def send(*message: Any) -> None:
        with sending:
            connection.send(message)

    class Relay(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            send("log", (record.name, record.levelno, record.getMessage()))

    from er_core.method import TRAINING_LOG

    for logger in map(logging.getLogger, (TRAINING_LOG, "erflow.progress")):
        logger.addHandler(Relay())
        logger.setLevel(logging.INFO)
    while True:
        threads, call = connection.recv()
        try:
            work = pickle.loads(call)
            _limit_threads(threads)
            send("started", None)
            send("result", work())
        except Exception as error:
            send("error", _portable(error))
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()  # the next stage on this GPU may be another worker's


def _limit_threads(threads: int) -> None:
    """For the libraries that are loaded, and through the environment for those that the stage will load."""
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
    import numba
    import pyarrow
    from threadpoolctl import threadpool_limits

    numba.config.NUMBA_NUM_THREADS = threads  # type: ignore[attr-defined]
    pyarrow.set_cpu_count(threads)
    threadpool_limits(threads)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)


def _portable(error: Exception) -> tuple[bytes, str, str]:
    """The exception if it can be pickled, with its summary and traceback for where it cannot be rebuilt."""
    pickled = b""
    with suppress(Exception):
        pickled = pickle.dumps(error)
    return pickled, f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error))


def main(descriptor: int) -> None:
    if worker := os.fork():
        os.close(descriptor)
        sys.exit(_guard(worker))
    os.setpgid(0, 0)  # as the guard does: either may be first
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    os.set_inheritable(descriptor, False)
    gc.set_threshold(100_000)  # libraries load millions of lasting objects
    with suppress(EOFError, ConnectionError), Connection(descriptor) as connection:
        sys.path[:] = connection.recv()
        _serve(connection)


if __name__ == "__main__":
    main(int(sys.argv[1]))
