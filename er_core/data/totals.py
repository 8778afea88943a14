"""The row of totals that a spreadsheet's user puts under a table."""

import re
from dataclasses import replace

import pandas as pd

from er_core.data.grid import Grid

_LABEL = re.compile(r"(grand )?(totals?|totale|totaal|sum|summe|suma|somme|gesamt):?", re.IGNORECASE)
_DECORATION = ".,'’ \u00a0\u202f$€£¥"
_FEWEST_ADDED = 2
_ROUNDING = 0.005


def without_totals(grid: Grid) -> Grid:
    """Leave out a last row that is only such a label, and numbers that are each their column's sum."""
    last, above = grid.cells.iloc[-1].str.strip(), grid.cells.iloc[:-1]
    filled = last[last != ""]
    if len(filled) < 2 or not _LABEL.fullmatch(filled.iloc[0]):
        return grid
    for name, total in filled.iloc[1:].items():
        if not any(_is_sum(total, above[name], point) for point in ".,"):
            return grid
    return replace(grid, cells=above, notes=(*grid.notes, f"totals on {grid.unit} {last.name} skipped"))


def _is_sum(total: str, cells: pd.Series, point: str) -> bool:
    """With this decimal point, and whatever separates thousands or names the currency."""
    digits = pd.concat([cells, pd.Series([total])]).str.replace(
        f"[{_DECORATION.replace(point, '')}]", "", regex=True
    )
    numbers = pd.to_numeric(digits.str.replace(point, "."), errors="coerce")
    added = numbers.iloc[:-1]
    return added.count() >= _FEWEST_ADDED and bool(abs(added.sum() - numbers.iloc[-1]) <= _ROUNDING)
