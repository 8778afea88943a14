"""Fitting a method within a stage, so that it can resume and its seconds cover every attempt that counted."""

import logging
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from er_core.method import TRAINING_LOG, Method
from er_core.stages.store import Facts, scratch_folder

_listeners: set[logging.Handler] = set()
_restore = ExitStack()
_joining = threading.Lock()


def fit_and_save(method: Method, fit: Callable[[], object], folder: Path) -> Facts:
    """The seconds are those of one unbroken run: work after an attempt's last checkpoint counts once."""
    checkpoints, log = scratch_folder(folder) / "checkpoints", scratch_folder(folder) / "clock.log"
    checkpoints.mkdir(parents=True, exist_ok=True)
    start = time.perf_counter() - _seconds_kept(checkpoints, log)
    with log.open("a", buffering=1) as readings:

        def note_reading(_: str = "") -> None:
            """As training goes, since a killed process writes nothing more."""
            readings.write(f"{time.time():.3f} {time.perf_counter() - start:.3f}\n")

        note_reading()
        with hearing_progress(note_reading):
            method.resume_from(checkpoints)
            fit()
        seconds = time.perf_counter() - start
    method.save(folder)
    return {"seconds": seconds}


def _seconds_kept(checkpoints: Path, log: Path) -> float:
    """What the clock showed when the last checkpoint was written."""
    saved = max((path.stat().st_mtime for path in checkpoints.rglob("*") if path.is_file()), default=0.0)
    readings = re.findall(r"^([\d.]+) ([\d.]+)\n", log.read_text() if log.exists() else "", re.MULTILINE)
    kept = [float(seconds) + saved - float(when) for when, seconds in readings if float(when) <= saved]
    return kept[-1] if kept else 0.0


@contextmanager
def hearing_progress(listener: Callable[[str], None]) -> Iterator[None]:
    """Pass each line of this thread's training progress to `listener`. Other threads run other stages."""
    thread = threading.get_ident()

    class Relay(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                listener(record.getMessage())

    logger, relay = logging.getLogger(TRAINING_LOG), Relay()
    with _joining:
        if not _listeners:
            _restore.callback(logger.setLevel, logger.level)
            _restore.callback(setattr, logger, "propagate", logger.propagate)
            logger.setLevel(logging.INFO)
            logger.propagate = False  # or a console would show each line twice
        _listeners.add(relay)
        logger.handlers = [*logger.handlers, relay]  # a new list, as another thread may be going through it
    try:
        yield
    finally:
        with _joining:
            logger.handlers = [handler for handler in logger.handlers if handler is not relay]
            _listeners.remove(relay)
            if not _listeners:
                _restore.close()
