"""Telling people of a failed run, through a Prefect notification block."""

from collections.abc import Iterator
from contextlib import contextmanager

from prefect import get_run_logger
from prefect.blocks.abstract import NotificationBlock
from prefect.blocks.core import Block
from prefect.runtime import flow_run

from er_core.errors import UserError

MOST_CHARACTERS = 1500
"""Chat and SMS services refuse long messages."""


@contextmanager
def notifying_of_failure(name: str | None, subject: str) -> Iterator[None]:
    """The block is loaded first, so that a wrong name shows before the night that it is needed."""
    block = _load(name) if name else None
    try:
        yield
    except Exception as error:
        if block:
            _send(block, subject, str(error))
        raise


def _load(name: str) -> NotificationBlock:
    try:
        block = Block.load(name)
    except ValueError as error:
        raise UserError(f"Cannot load the block {name!r}. `prefect block ls` lists the slugs.") from error
    if not isinstance(block, NotificationBlock):
        raise UserError(f"The block {name!r} is not a notification block.")
    return block


def _send(block: NotificationBlock, subject: str, message: str) -> None:
    if len(message) > MOST_CHARACTERS:
        message = f"{message[:MOST_CHARACTERS]}…"
    try:
        with block.raise_on_failure():
            block.notify(f"{message}\n{flow_run.ui_url or flow_run.name}", subject)  # type: ignore[unused-coroutine]
    except Exception as error:
        # The run's own failure matters more. This one's text may hold the webhook's secret address.
        get_run_logger().error("The notification could not be sent: %s.", type(error).__name__)
