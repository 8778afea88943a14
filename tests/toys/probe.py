"""A blocker that notes where it is fitted, and can be made to hang. Tests append it to toy_methods."""

import os
from dataclasses import dataclass

from toy_methods import TrainedBlocker

from er_core.workspace import home


@dataclass
class Probe(TrainedBlocker):
    name = "probe"

    hangs: str = "never"
    """Or `once`, or `always`."""

    def fit(self, queries, corpus=None, matches=None, seed=0):
        import psutil

        guard = psutil.Process().parent()
        hung = home() / "hung"
        with (home() / "fits").open("a") as fits:
            print(self.name, guard.ppid(), file=fits)
        if self.hangs == "always" or (self.hangs == "once" and not hung.exists()):
            import numba

            @numba.njit("i8(i8)")
            def spin(value):
                while value:
                    value = value * 3 | 1
                return value

            hung.write_text(f"{os.getpid()} {guard.ppid()}\n")
            spin(1)
        return super().fit(queries, corpus, matches, seed)
