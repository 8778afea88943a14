"""Recall against the number of candidates, one chart for each data set."""

from pathlib import Path

import pandas as pd

from er_core.evaluation.figures import chart

RECALL_NAMES = {"recall": "labelled matches", "recall_full": "full truth"}


def recall_points(results: pd.DataFrame) -> pd.DataFrame:
    """Means over seeds, a row for each data set, blocker and k."""
    curves = results[(results["stage"] == "blocking") & results["k"].notna()]
    means = curves.pivot_table("value", ["dataset", "method", "k"], "metric", sort=False)
    return means.reindex(columns=[*RECALL_NAMES, "candidates"]).reset_index()


def draw_recall_charts(points: pd.DataFrame, folder: Path) -> dict[str, str]:
    """Draw the charts, and give the stem of each data set's files."""
    stems: dict[str, str] = {}
    for dataset, rows in points.groupby("dataset", sort=False):
        known = [metric for metric in RECALL_NAMES if rows[metric].notna().any()]
        if not known:
            continue
        stem = stems[str(dataset)] = f"recall-{len(stems)}"
        with chart(folder / stem, str(dataset)) as axes:
            for method, curve in rows.groupby("method", sort=False):
                axes.plot(curve["candidates"], 100 * curve[known[0]], label=str(method))
            axes.set(xlabel="Candidate pairs", ylabel=f"Recall of the {RECALL_NAMES[known[0]]}, %", xlim=0)
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.locator_params(axis="x", nbins=5)
            axes.legend(loc="lower right")
    return stems
