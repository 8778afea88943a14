"""What a cell needs of the machine that runs it."""

from functools import cache

from er_core.blocking.registry import BLOCKERS
from er_core.stages.code import reach
from er_core.sweep.cell import Cell
from er_core.sweep.snapshot import TABLES

MOST_RECORDS_SIDE_BY_SIDE = 200_000


def may_use_gpu(cell: Cell) -> bool:
    return _imports_torch(cell.method.module)


def runs_alone(cell: Cell) -> bool:
    """A neural blocker, or any method on a large table, fills the cores and much of the memory by itself.

    The network's rounding also follows its number of threads, which must not depend on what runs beside it.
    """
    rows = cell.data.output.facts["rows"]
    large = sum(rows.get(table, 0) for table in TABLES) > MOST_RECORDS_SIDE_BY_SIDE
    return large or (cell.method.name in BLOCKERS.entries and may_use_gpu(cell))


@cache
def _imports_torch(module: str) -> bool:
    return "torch" in reach([module]).libraries
