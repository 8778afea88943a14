"""The row of totals that a spreadsheet's user puts under a table."""

import re
from dataclasses import replace

import pandas as pd

from er_core.data.grid import Grid

_LABEL = re.compile(r"(grand )?(totals?|totale|totaal|sum|summe|suma|somme|gesamt):?", re.IGNORECASE)
_FEWEST_ADDED = 2
_ROUNDING = 0.005


def without_totals(grid: Grid) -> Grid:
    """Leave out a last row that is only such a label, and numbers that are each their column's sum."""
    last, above = grid.cells.iloc[-1].str.strip(), grid.cells.iloc[:-1]
    filled = last[last != ""]
    if len(filled) < 2 or not _LABEL.fullmatch(filled.iloc[0]):
        return grid
    for name, total in pd.to_numeric(filled.iloc[1:], errors="coerce").items():
        numbers = pd.to_numeric(above[name], errors="coerce")
        if numbers.count() < _FEWEST_ADDED or not abs(numbers.sum() - total) <= _ROUNDING:
            return grid
    return replace(grid, cells=above, notes=(*grid.notes, f"totals on {grid.unit} {last.name} skipped"))
