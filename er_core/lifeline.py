"""Ending a served run's processes with the runner that started it, and its workers with the run."""

import atexit
import gc
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from er_core.claims import outwait

RUNNER_CLAIM = "ERFLOW_RUNNER_CLAIM"


def tie_to_runner() -> None:
    """In a process that `erflow serve` has started for a run; elsewhere, this does nothing."""
    if runner := os.environ.pop(RUNNER_CLAIM, None):
        gc.set_threshold(500_000)  # as the commands do
        atexit.register(gc.freeze)
        # A group that can be ended as one. Ctrl-C now reaches only the runner, which cancels.
        os.setpgid(0, 0)
        # A process, as a thread could neither outlive the run nor interrupt code that holds the GIL.
        watch = subprocess.Popen([sys.executable, "-P", "-m", __name__, runner], stdin=subprocess.PIPE)
        atexit.register(watch.wait)
        atexit.register(watch.kill)


def _watch(runner: Path) -> None:
    def after_run() -> None:
        os.read(sys.stdin.fileno(), 1)  # the run holds our input open until it dies
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=after_run, daemon=True).start()
    outwait(runner)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    _watch(Path(sys.argv[1]))
