"""A sweep's results as tables for people: means over seeds, in percent."""

import json

import pandas as pd

from er_core.evaluation import published
from er_core.evaluation.blocking_tables import TIMING, recall_table, time_tables
from er_core.evaluation.page import Table
from er_core.evaluation.summaries import by_cell, count, percent, seconds

INTERVAL = ("f1_low", "f1_high")
DECISIONS = {"Precision": "precision", "Recall": "recall", "F1": "f1"}
RANKING = {"PRAUC": "prauc", "Recall at 95% precision": "recall_at_p95"}
STEPS = {"Train": "train", "Match": "match", "Retrieve": "retrieve", "Cluster": "cluster"}
IN_PAPER = {
    "cordel": "CorDEL-Sum",
    "magellan": "Magellan",
    "deepmatcher-sif": "DeepMatcher SIF",
    "deepmatcher-rnn": "DeepMatcher RNN",
    "deepmatcher-attention": "DeepMatcher Attention",
    "deepmatcher-hybrid": "DeepMatcher Hybrid",
}


def result_tables(results: pd.DataFrame, stability: bool = False) -> list[Table]:
    """The tables that have something to show."""
    blocking, matching, end_to_end, label_free = (
        results[results["stage"] == stage] for stage in ("blocking", "matching", "end_to_end", "label_free")
    )
    tables = [
        recall_table(blocking),
        *([_stability(matching)] if stability else []),
        _matching(matching),
        _beside_published(matching),
        _end_to_end(end_to_end),
        _label_free(label_free),
        *time_tables(blocking),
        _seconds(results[results["stage"] != "blocking"]),
        _settings(pd.concat([blocking, matching])),
    ]
    return [table for table in tables if table.rows]


def _stability(results: pd.DataFrame) -> Table:
    rows = []
    for cell, metrics in by_cell(results):
        row = {"Data set": cell["dataset"], "Matcher": cell["method"], "Seeds": str(len(metrics["f1"]))}
        for heading, metric in (RANKING | {"F1": "f1"}).items():
            values = 100 * metrics[metric]["value"]
            row[heading] = f"{values.mean():.1f}" + f" ± {values.std():.1f}" * (len(values) > 1)
        f1 = 100 * metrics["f1"]["value"]
        row["F1, worst to best"] = f"{f1.min():.1f} to {f1.max():.1f}"
        rows.append(row | {"Parameters": count(metrics["parameters"])})
    note = (
        "Percent on the test split: the mean over seeds ± the sample standard deviation, as in Table III of "
        "the CorDEL paper. That table is on private data, so its figures cannot be compared."
    )
    return Table("Stability", note, rows, label_columns=2)


def _further_f1(metrics: dict[str, pd.DataFrame]) -> dict[str, str]:
    """F1 of each reduced form of a matcher, by the words that describe it."""
    further = (metric for metric in metrics if metric.startswith("f1_") and metric not in INTERVAL)
    return {metric.removeprefix("f1_").replace("_", " "): percent(metrics[metric]) for metric in further}


def _published_f1(dataset: str) -> dict[str, str]:
    figures = zip(published.MATCHING_SOURCES, published.MATCHING_F1.get(dataset, ()), strict=False)
    return {source: f"{f1:.1f}" for source, f1 in figures if f1 is not None}


def _matching(results: pd.DataFrame) -> Table:
    rows = []
    for cell, metrics in by_cell(results):
        row = {
            "Data set": cell["dataset"],
            "Matcher": cell["method"],
            **{heading: percent(metrics[metric]) for heading, metric in DECISIONS.items()},
            "F1, 95% interval": " to ".join(f"{100 * metrics[end]['value'].mean():.1f}" for end in INTERVAL),
            **{heading: percent(metrics[metric]) for heading, metric in RANKING.items()},
            "Parameters": count(metrics["parameters"]),
            **{f"F1 {form}": f1 for form, f1 in _further_f1(metrics).items()},
        }
        in_paper = _published_f1(cell["dataset"]).get(IN_PAPER.get(json.loads(cell["config"])["method"], ""))
        rows.append(row | ({"Paper's F1": in_paper} if in_paper else {}))
    note = (
        "Percent on the test split: the mean over seeds, ± the standard deviation where seeds differ. "
        "The interval comes from resampling the test pairs."
    )
    return Table("Matching", note, rows, label_columns=2, published=("Paper's F1",))


def _beside_published(results: pd.DataFrame) -> Table:
    rows: dict[str, dict[str, str]] = {}
    for cell, metrics in by_cell(results[results["dataset"].isin(list(published.MATCHING_F1))]):
        row = rows.setdefault(
            cell["dataset"], {"Data set": cell["dataset"], **_published_f1(cell["dataset"])}
        )
        row[cell["method"]] = percent(metrics["f1"])
        row |= {f"{cell['method']} {form}": f1 for form, f1 in _further_f1(metrics).items()}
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
            "Pairs scored": count(metrics["candidates"]),
            **{heading: percent(metrics[metric]) for heading, metric in DECISIONS.items()},
        }
        for cell, metrics in by_cell(results)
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
            "Pairs scored": count(metrics["candidates"]),
            "Entities": count(metrics["entities"]),
            **{heading: percent(metrics[metric]) for heading, metric in DECISIONS.items()},
            "B-cubed F1": percent(metrics["bcubed_f1"]),
        }
        for cell, metrics in by_cell(results)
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
                heading: seconds(metrics[f"{step}_seconds"])
                for heading, step in STEPS.items()
                if f"{step}_seconds" in metrics
            },
        }
        for cell, metrics in by_cell(results)
    ]
    return Table("Seconds per stage", TIMING, rows, label_columns=3)


def _settings(results: pd.DataFrame) -> Table:
    rows = []
    for label, config in results[["method", "config"]].drop_duplicates().to_numpy():
        settings = json.loads(config)
        settings.pop("file_digests", None)
        rows.append(
            {
                "Method": label,
                "Checkpoint": settings.pop("checkpoint") or "none",
                "Supervision": settings.pop("supervision"),
                "Settings": ", ".join(f"{name} = {json.dumps(value)}" for name, value in settings.items()),
            }
        )
    note = "Supervision says whether a method was given known matches, or saw the records alone."
    return Table("Methods", note, rows, label_columns=4)
