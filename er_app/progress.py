"""Showing progress: a line for each finished piece of work and, on a terminal, the step under way."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn


class _Display(logging.Handler):
    def __init__(self, progress: Progress, first_step: str, steps: int | None) -> None:
        super().__init__()
        self.progress = progress
        self.line = progress.add_task(first_step, total=steps, completed=-1)  # a step counts once it ends

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.DEBUG:
            self.progress.update(self.line, description=record.getMessage(), advance=1)
        else:
            self.progress.console.print(record.getMessage(), markup=False, emoji=False, soft_wrap=True)


@contextmanager
def showing_progress(first_step: str, steps: int | None = None) -> Iterator[None]:
    """Show what is logged to `erflow.progress`, with a bar if the number of steps is known."""
    console = Console(stderr=True, highlight=False)
    bar = [BarColumn()] if steps else []
    columns = SpinnerColumn(), *bar, TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    logger = logging.getLogger("erflow.progress")
    logger.setLevel(logging.DEBUG)
    logger.propagate = False
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        display = _Display(progress, first_step, steps)
        logger.addHandler(display)
        try:
            yield
        finally:
            logger.removeHandler(display)
