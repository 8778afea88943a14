"""Reading the rows of `results.csv` as the report's tables do: by method, with means over seeds."""

from collections.abc import Iterator

import pandas as pd

CELL = ["dataset", "stage", "method", "blocker", "trained_on"]


def by_cell(results: pd.DataFrame) -> Iterator[tuple[pd.Series, dict[str, pd.DataFrame]]]:
    """For each method on each data set: its first row, and its rows by metric."""
    for _, of_dataset in results.groupby("dataset", sort=False):
        for _, rows in of_dataset.groupby(CELL, sort=False):
            yield rows.iloc[0], {str(metric): part for metric, part in rows.groupby("metric", sort=False)}


def percent(rows: pd.DataFrame) -> str:
    values = 100 * rows["value"]
    return f"{values.mean():.1f} ± {values.std():.1f}" if values.nunique() > 1 else f"{values.mean():.1f}"


def count(rows: pd.DataFrame) -> str:
    return f"{rows['value'].mean():,.0f}"


def seconds(rows: pd.DataFrame) -> str:
    """The mean time and, in brackets, the threads that the stage had."""
    threads: list[float] = rows["threads"].dropna().tolist() if "threads" in rows else []
    had = " to ".join(f"{count:.0f}" for count in sorted({min(threads), max(threads)})) if threads else ""
    return f"{rows['value'].mean():,.2f}" + (f" ({had})" if had else "")
