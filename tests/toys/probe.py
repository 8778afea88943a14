"""A blocker that notes where it is fitted, and can be made to hang. Tests append it to toy_methods."""

import os
from dataclasses import dataclass

from toy_methods import TrainedBlocker

from er_core.workspace import home


def first_to_create(path):
    """True for one caller only, even among stages that run side by side."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


@dataclass
class Probe(TrainedBlocker):
    name = "probe"

    hangs_once: bool = False

    def fit(self, queries, corpus=None, matches=None, seed=0):
        import psutil

        guard = psutil.Process().parent()
        hung = home() / "hung"
        with (home() / "fits").open("a") as fits:
            print(self.name, guard.ppid(), file=fits)
        if self.hangs_once and first_to_create(hung):
            import numba

            @numba.njit("i8(i8)")
            def spin(value):
                while value:
                    value = value * 3 | 1
                return value

            hung.write_text(f"{os.getpid()} {guard.ppid()}\n")
            spin(1)
        return super().fit(queries, corpus, matches, seed)
