"""Lining up the columns of two tables."""

import pandas as pd


def align_columns(left: pd.DataFrame, right: pd.DataFrame) -> list[tuple[str, str]]:
    """The pairs of columns that hold the same thing, in the left table's order."""
    return [(name, name) for name in left.columns if name in right.columns]
