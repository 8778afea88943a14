"""Telling the user how far training has come, without flooding the log."""

import logging
from time import monotonic

from er_core.method import TRAINING_LOG

REPORT_EVERY_SECONDS = 15


class Progress:
    def __init__(self, name: str) -> None:
        self._name, self._last = name, monotonic()

    def report(self, message: str) -> None:
        if monotonic() - self._last >= REPORT_EVERY_SECONDS:
            self._last = monotonic()
            logging.getLogger(TRAINING_LOG).info("%s: %s", self._name, message)
