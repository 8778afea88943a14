"""Showing progress: a line for each finished piece of work and, on a terminal, the step under way."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn


class _Display(logging.Handler):
    def __init__(self, progress: Progress, first_step: str) -> None:
        super().__init__()
        self.progress = progress
        self.line = progress.add_task(first_step, total=None)

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.DEBUG:
            self.progress.update(self.line, description=record.getMessage())
        else:
            self.progress.console.print(record.getMessage(), markup=False, emoji=False, soft_wrap=True)


@contextmanager
def showing_progress(first_step: str) -> Iterator[None]:
    """Show what is logged to `erflow.progress`."""
    console = Console(stderr=True, highlight=False)
    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    logger = logging.getLogger("erflow.progress")
    logger.setLevel(logging.DEBUG)
    logger.propagate = False
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        display = _Display(progress, first_step)
        logger.addHandler(display)
        try:
            yield
        finally:
            logger.removeHandler(display)
