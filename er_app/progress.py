"""Showing progress: a line for each finished piece of work and, on a terminal, the step under way."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from er_app.terminal import printable
from er_core.method import TRAINING_LOG


class _Display(logging.Handler):
    def __init__(self, progress: Progress, first_step: str, steps: int | None) -> None:
        super().__init__()
        self.progress = progress
        self.steps = {threading.get_ident(): first_step}
        self.line = progress.add_task(first_step, total=steps, completed=-1)  # a step counts once it ends

    def emit(self, record: logging.LogRecord) -> None:
        message = printable(record.getMessage())
        thread = threading.get_ident()  # steps that run side by side have one each
        step = self.steps.get(thread, "")
        if record.levelno == logging.DEBUG:
            self.steps[thread] = message
            self.progress.update(self.line, description=message, advance=1)
        elif record.name != TRAINING_LOG:
            self._print(message)
        elif self.progress.console.is_terminal:
            self.progress.update(self.line, description=f"{step}: {message}")
        else:
            self._print(f"{'':<10}{step}: {message}")

    def _print(self, line: str) -> None:
        self.progress.console.print(line, markup=False, emoji=False, soft_wrap=True)


@contextmanager
def showing_progress(first_step: str, steps: int | None = None) -> Iterator[None]:
    """Show `erflow.progress` and the training log, with a bar if the number of steps is known."""
    console = Console(stderr=True, highlight=False)
    bar = [BarColumn()] if steps else []
    columns = SpinnerColumn(), *bar, TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    logger = logging.getLogger("erflow.progress")
    logger.setLevel(logging.DEBUG)
    logger.propagate = False
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        display = _Display(progress, first_step, steps)
        sources = logger, logging.getLogger(TRAINING_LOG)
        for source in sources:
            source.addHandler(display)
        try:
            yield
        finally:
            for source in sources:
                source.removeHandler(display)
