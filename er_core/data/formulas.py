"""Escaping of cells that a spreadsheet would run as a formula, and its exact inverse.

Such a cell gets one apostrophe in front. So does a cell that already looks escaped, which is what makes
the two functions inverses of each other.
"""

import pandas as pd

from er_core.data.arrow_text import may_start_with

_FORMULA_START = r"(?:[ \t\r\n]*[=+\-@＝＋－＠]|[\t\r\n])"
_FIRST = "' \t\r\n=+-@＝＋－＠"
_ESCAPED = "'+" + _FORMULA_START
_PLAIN_NUMBER = r"[+-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"


def escape_formulas(cells: pd.Series) -> pd.Series:
    if not may_start_with(cells, _FIRST) or not (risky := cells.str.match("'*" + _FORMULA_START)).any():
        return cells
    return cells.mask(risky & ~cells.str.fullmatch(_PLAIN_NUMBER), "'" + cells)


def unescape_formulas(cells: pd.Series) -> pd.Series:
    if not may_start_with(cells, "'") or not (escaped := cells.str.match(_ESCAPED)).any():
        return cells
    return cells.mask(escaped, cells.str.slice(1))
