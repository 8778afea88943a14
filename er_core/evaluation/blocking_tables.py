"""The blockers' recall, and their times laid out as in the blocking study's Tables 3 to 5."""

import pandas as pd

from er_core.evaluation import published
from er_core.evaluation.page import Table
from er_core.evaluation.recall_charts import comparisons, recall_names
from er_core.evaluation.summaries import by_cell, percent, seconds

SHOWN_K = {1, 5, 10, 20}
TIMING = (
    "Wall time without imports, as the mean over seeds, with the stage's threads in brackets. A reused stage "
    "keeps its time, and a method's first call may include loading compiled code."
)


def recall_table(results: pd.DataFrame) -> Table:
    sparkly = f"Sparkly, k = {published.SPARKLY_K}"
    shown_k = SHOWN_K | set(results.dropna(subset="k").groupby("method")["k"].max())
    transferred = bool((results["trained_on"] != results["dataset"]).any())
    rows = []
    for dataset, of_dataset in results.groupby("dataset", sort=False):
        for metric, counted in recall_names(of_dataset["metric"].unique()).items():
            for cell, metrics in by_cell(of_dataset[of_dataset["metric"] == metric]):
                row = {"Data set": str(dataset), "Counted": counted, "Blocker": cell["method"]}
                row |= {"Trained on": cell["trained_on"]} if transferred else {}
                row |= {
                    f"k = {k!s}": percent(at_k) for k, at_k in metrics[metric].groupby("k") if k in shown_k
                }
                if dataset in published.SPARKLY_RECALL:
                    row[sparkly] = f"{published.SPARKLY_RECALL[str(dataset)]:.1f}"
                rows.append(row)
    note = (
        "Recall % among each query's best k. Matches that a blocker learned from are left out, except where "
        "the training clusters are said to count."
    )
    if any(sparkly in row for row in rows):
        note += f" {published.SPARKLY_NOTE}"
    return Table("Blocking", note, rows, label_columns=3 + transferred, published=(sparkly,))


def time_tables(results: pd.DataFrame) -> list[Table]:
    training = results[results["metric"] == "train_seconds"].drop_duplicates(["trained_on", "method", "seed"])
    fits = {str(name): rows for name, rows in training.groupby("trained_on", sort=False)}
    indexing, retrieval = (
        {title: rows for title, _, rows in comparisons(results[results["metric"] == metric])}
        for metric in ("index_seconds", "retrieve_seconds")
    )
    return [
        _by_blocker(
            "Training seconds", "Trained on", fits, "A blocker that carries no model is fitted to each set."
        ),
        _by_blocker("Indexing seconds", "Data set", indexing, "For the searched table."),
        _by_blocker("Retrieval seconds", "Data set", retrieval, "For all queries, their encoding included."),
    ]


def _by_blocker(title: str, heading: str, groups: dict[str, pd.DataFrame], note: str) -> Table:
    rows = [
        {heading: name}
        | {str(method): seconds(times) for method, times in rows.groupby("method", sort=False)}
        for name, rows in groups.items()
    ]
    return Table(title, f"{note} {TIMING}", rows)
