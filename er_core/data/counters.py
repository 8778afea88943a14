"""Columns that only number their table's rows."""

import pandas as pd

_FEWEST_ROWS = 8
"""In a shorter table, sizes or house numbers may look the same."""
_MOST_NUMBERS_A_ROW = 3
_DIGITS = "0123456789"


def is_counter(cells: pd.Series) -> bool:
    """Whether each row has a number of its own, from a range with few gaps, as in 1, 2, 4 or C-017, C-018."""
    if len(cells) < _FEWEST_ROWS:
        return False
    prefix = cells.iloc[0].rstrip(_DIGITS)
    if " " in prefix or not cells.str.startswith(prefix).all():  # "Room 12" is a name
        return False
    digits = cells.str.slice(len(prefix))
    if not digits.str.fullmatch("[0-9]{1,18}").all():
        return False
    numbers = digits.astype("int64")
    return numbers.max() - numbers.min() < _MOST_NUMBERS_A_ROW * len(numbers) and numbers.is_unique
