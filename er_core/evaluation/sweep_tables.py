"""A sweep's results as tables for people: means over seeds, in percent."""

from collections.abc import Iterator

import pandas as pd

from er_core.evaluation import published
from er_core.evaluation.page import Table
from er_core.evaluation.recall_charts import RECALL_NAMES

SHOWN_K = {1, 5, 10, 20}
INTERVAL = ("f1_low", "f1_high")
DECISIONS = {"Precision": "precision", "Recall": "recall", "F1": "f1"}
RANKING = {"PRAUC": "prauc", "Recall at 95% precision": "recall_at_p95"}
STEPS = {
    "Train": "train",
    "Build index": "index",
    "Retrieve": "retrieve",
    "Match": "match",
    "Cluster": "cluster",
}


def result_tables(results: pd.DataFrame) -> list[Table]:
    blocking, matching, end_to_end, label_free = (
        results[results["stage"] == stage] for stage in ("blocking", "matching", "end_to_end", "label_free")
    )
    return [
        _blocking(blocking),
        _matching(matching),
        _beside_published(matching),
        _end_to_end(end_to_end),
        _label_free(label_free),
        _seconds(results),
    ]


def _cells(results: pd.DataFrame) -> Iterator[tuple[pd.Series, dict[str, pd.DataFrame]]]:
    """For each method on each data set: its first row, and its rows by metric."""
    for _, rows in results.groupby(["dataset", "stage", "method", "blocker"], sort=False):
        yield rows.iloc[0], {str(metric): part for metric, part in rows.groupby("metric", sort=False)}


def _percent(rows: pd.DataFrame) -> str:
    values = 100 * rows["value"]
    return f"{values.mean():.1f} ± {values.std():.1f}" if values.nunique() > 1 else f"{values.mean():.1f}"


def _count(rows: pd.DataFrame) -> str:
    return f"{rows['value'].mean():,.0f}"


def _blocking(results: pd.DataFrame) -> Table:
    sparkly = f"Sparkly, k = {published.SPARKLY_K}"
    shown_k = SHOWN_K | set(results.dropna(subset="k").groupby("method")["k"].max())
    rows = []
    for cell, metrics in _cells(results):
        for metric in (metric for metric in RECALL_NAMES if metric in metrics):
            row = {"Data set": cell["dataset"], "Blocker": cell["method"], "Counted": RECALL_NAMES[metric]}
            row |= {f"k = {k!s}": _percent(at_k) for k, at_k in metrics[metric].groupby("k") if k in shown_k}
            if cell["dataset"] in published.SPARKLY_RECALL:
                row[sparkly] = f"{published.SPARKLY_RECALL[cell['dataset']]:.1f}"
            rows.append(row)
    note = "Recall % among each query's best k, leaving out any matches that the blocker learned from."
    if any(sparkly in row for row in rows):
        note += f" {published.SPARKLY_NOTE}"
    return Table("Blocking", note, rows, label_columns=3, published=(sparkly,))


def _matching(results: pd.DataFrame) -> Table:
    rows = [
        {
            "Data set": cell["dataset"],
            "Matcher": cell["method"],
            **{heading: _percent(metrics[metric]) for heading, metric in DECISIONS.items()},
            "F1, 95% interval": " to ".join(f"{100 * metrics[end]['value'].mean():.1f}" for end in INTERVAL),
            **{heading: _percent(metrics[metric]) for heading, metric in RANKING.items()},
            "Parameters": _count(metrics["parameters"]),
        }
        for cell, metrics in _cells(results)
    ]
    note = (
        "Percent on the test split: the mean over seeds, ± the standard deviation where seeds differ. "
        "The interval comes from resampling the test pairs."
    )
    return Table("Matching", note, rows, label_columns=2)


def _beside_published(results: pd.DataFrame) -> Table:
    rows: dict[str, dict[str, str]] = {}
    for cell, metrics in _cells(results[results["dataset"].isin(list(published.MATCHING_F1))]):
        figures = zip(published.MATCHING_SOURCES, published.MATCHING_F1[cell["dataset"]], strict=True)
        row = rows.setdefault(cell["dataset"], {"Data set": cell["dataset"]})
        row |= {source: f"{f1:.1f}" for source, f1 in figures if f1 is not None}
        for metric in metrics:
            if metric.partition("_")[0] == "f1" and metric not in INTERVAL:
                row[cell["method"] + metric.removeprefix("f1").replace("_", " ")] = _percent(metrics[metric])
    note = f"Test F1 %. {published.MATCHING_NOTE}"
    return Table(
        "Beside the published figures", note, list(rows.values()), published=published.MATCHING_SOURCES
    )


def _end_to_end(results: pd.DataFrame) -> Table:
    rows = [
        {
            "Data set": cell["dataset"],
            "Blocker": cell["blocker"],
            "Matcher": cell["method"],
            "k": str(cell["k"]),
            "Pairs scored": _count(metrics["candidates"]),
            **{heading: _percent(metrics[metric]) for heading, metric in DECISIONS.items()},
        }
        for cell, metrics in _cells(results)
    ]
    note = (
        "Percent over the whole tables. The matcher decides each query's best k candidates, and a match that "
        "the blocker missed counts as missed. Training and validation pairs are left out."
    )
    return Table("End to end", note, rows, label_columns=3)


def _label_free(results: pd.DataFrame) -> Table:
    rows = [
        {
            "Data set": cell["dataset"],
            "Command": cell["method"],
            "Pairs scored": _count(metrics["candidates"]),
            "Entities": _count(metrics["entities"]),
            **{heading: _percent(metrics[metric]) for heading, metric in DECISIONS.items()},
            "B-cubed F1": _percent(metrics["bcubed_f1"]),
        }
        for cell, metrics in _cells(results)
    ]
    note = (
        "Percent over the pairs that the entities imply, against the full truth, with no labels and no "
        "options. No pair is left out, so these figures are not comparable with those end to end."
    )
    return Table("Label-free", note, rows, label_columns=2)


def _seconds(results: pd.DataFrame) -> Table:
    rows = [
        {
            "Data set": cell["dataset"],
            "Stage": cell["stage"].replace("_", " "),
            "Method": " + ".join(filter(None, (cell["blocker"], cell["method"]))),
            **{
                heading: f"{metrics[f'{step}_seconds']['value'].mean():.2f}"
                for heading, step in STEPS.items()
                if f"{step}_seconds" in metrics
            },
        }
        for cell, metrics in _cells(results)
    ]
    note = (
        "Wall time of one seed, taken when the stage was computed; a reused stage keeps its time. "
        "A method's first call in a run includes loading, or compiling, its code."
    )
    return Table("Seconds per stage", note, rows, label_columns=3)
