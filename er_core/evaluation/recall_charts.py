"""Recall against the number of candidates, as the blocking study draws it."""

from collections.abc import Collection, Iterator
from math import ceil
from pathlib import Path
from textwrap import fill

import pandas as pd

from er_core.evaluation.figures import COLOURS, MARKERS, chart

RECALLS = ("recall", "recall_full", "recall_with_training")
LEGEND_COLUMNS = 3


def recall_names(metrics: Collection[str]) -> dict[str, str]:
    """What each of a data set's recalls counts."""
    full = "pairs outside the training clusters" if "recall_with_training" in metrics else "full truth"
    names = zip(RECALLS, ("labelled matches", full, "pairs, training clusters included"), strict=True)
    return {metric: name for metric, name in names if metric in metrics}


def comparisons(results: pd.DataFrame) -> Iterator[tuple[str, bool, pd.DataFrame]]:
    """The rows to compare on a data set: the models from one training set, and those fitted to itself.

    Each comes with a title, and whether any model was trained elsewhere.
    """
    for dataset, rows in results.groupby("dataset", sort=False):
        sources = [source for source in rows["trained_on"].unique() if source != dataset]
        for source in sources:
            brought = rows["trained_on"] == source
            own = (rows["trained_on"] == dataset) & ~rows["method"].isin(rows.loc[brought, "method"])
            yield f"{dataset}, trained on {source}", True, rows[brought | own]
        if not sources:
            yield str(dataset), False, rows


def recall_points(results: pd.DataFrame) -> pd.DataFrame:
    """Means over seeds, a row for each data set, training set, blocker and k."""
    curves = results[(results["stage"] == "blocking") & results["k"].notna()]
    means = curves.pivot_table("value", ["dataset", "trained_on", "method", "k"], "metric", sort=False)
    return means.reindex(columns=[*RECALLS, "candidates"]).reset_index()


def draw_recall_charts(points: pd.DataFrame, folder: Path) -> dict[str, str]:
    """Draw the charts, and give the stem of each one's files by its description."""
    stems: dict[str, str] = {}
    methods = list(points["method"].unique())
    for title, transferred, rows in comparisons(points):
        names = recall_names(rows.dropna(axis="columns", how="all").columns)
        if "recall" in names:
            names.pop("recall_full", None)  # the study counts the labelled matches
        for metric, counted in names.items():
            stem = stems[f"{title}: {counted}"] = f"recall-{len(stems)}"
            curves = rows.assign(
                value=rows[metric], dashed=transferred & (rows["trained_on"] == rows["dataset"])
            )
            _draw(folder / stem, title, counted, curves, methods)
    return stems


def _draw(stem: Path, title: str, counted: str, curves: pd.DataFrame, methods: list[str]) -> None:
    """A blocker looks the same in every chart, but is dashed if it was fitted here and others were not."""
    legend_rows = ceil(len(methods) / LEGEND_COLUMNS)
    with chart(stem, fill(title, 44), (4.6, 3.3 + 0.17 * legend_rows)) as axes:
        for _, curve in curves.groupby(curves["method"].map(methods.index)):
            method = curve["method"].iloc[0]
            turn, place = divmod(methods.index(method), len(COLOURS))
            axes.plot(
                curve["candidates"],
                100 * curve["value"],
                label=method,
                color=COLOURS[place],
                marker=MARKERS[(place + 3 * turn) % len(MARKERS)],
                linestyle="--" if curve["dashed"].any() else "-",
            )
        axes.set(xlabel="Candidate pairs", ylabel=f"Recall, %\n{counted}", xlim=0)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.locator_params(axis="x", nbins=5)
        axes.figure.legend(loc="outside lower center", ncols=LEGEND_COLUMNS, fontsize=7.5, columnspacing=1)
