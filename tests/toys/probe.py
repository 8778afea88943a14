"""Methods that note where they are fitted. The blocker can hang. Tests append this file to toy_methods."""

import logging
import os
import time
from dataclasses import dataclass

from toy_methods import JaccardMatcher, TrainedBlocker

from er_core.method import TRAINING_LOG
from er_core.workspace import home


def first_to_create(path):
    """True for one caller only, even among stages that run side by side."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def note_fit(name):
    """Give the process whose worker this is. If `awaited` names one, wait until that has begun a fit too."""
    import psutil

    owner, fits, awaited = psutil.Process().parent().ppid(), home() / "fits", home() / "awaited"
    with fits.open("a") as file:
        print(name, owner, file=file)
    for _ in range(6000 if awaited.exists() else 0):
        if awaited.read_text() in fits.read_text().split():
            break
        time.sleep(0.05)
    return owner


@dataclass
class Gauge(JaccardMatcher):
    name = "gauge"

    def fit(self, left, right, train, valid, seed=0):
        note_fit(self.name)
        return super().fit(left, right, train, valid, seed)


@dataclass
class Probe(TrainedBlocker):
    name = "probe"

    hangs_once: bool = False

    def fit(self, queries, corpus=None, matches=None, seed=0):
        owner, hung = note_fit(self.name), home() / "hung"
        if self.hangs_once and first_to_create(hung):
            import numba

            @numba.njit("i8(i8)")
            def spin(value):
                while value:
                    value = value * 3 | 1
                return value

            hung.write_text(f"{os.getpid()} {owner}\n")
            logging.getLogger(TRAINING_LOG).info("about to hang")
            spin(1)
        return super().fit(queries, corpus, matches, seed)
