import json

import pandas as pd

from er_core.evaluation.sweep_tables import result_tables
from er_core.sweep.results import COLUMNS

METRICS = ["precision", "recall", "f1", "f1_low", "f1_high", "prauc", "recall_at_p95", "parameters"]


def tables_of(rows):
    results = pd.DataFrame(rows, columns=COLUMNS).astype({"k": "Int64"})
    return {table.title: table.rows for table in result_tables(results, stability=True)}


def config(method):
    return json.dumps({"method": method, "checkpoint": None, "supervision": "none"})


def test_a_matcher_stands_beside_its_own_published_figure():
    tables = tables_of(
        ["beer", "matching", label, "", "beer", seed, None, metric, value, config(method)]
        for label, method in [("small", "deepmatcher-sif"), ("contrast", "contrast")]
        for seed, value in enumerate([0.5, 0.6, 0.7])
        for metric in METRICS + ["f1_without_competition"] * (method == "contrast")
    )
    shown = [
        (row["F1"], row.get("F1 without competition"), row.get("Paper's F1")) for row in tables["Matching"]
    ]
    assert shown == [("60.0 ± 10.0", None, "58.1"), ("60.0 ± 10.0", "60.0 ± 10.0", None)]
    assert tables["Stability"][0]["F1, worst to best"] == "50.0 to 70.0"


def test_models_from_two_training_sets_are_never_averaged():
    tables = tables_of(
        ["mixed", "blocking", method, "", source, 0, k, metric, value, config(method)]
        for method, source, value in [("bm25", "mixed", 0.1), ("splade", "a", 0.2), ("splade", "b", 0.4)]
        for metric, k in [("recall_full", 1), ("index_seconds", None)]
    )
    assert [row["k = 1"] for row in tables["Blocking"]] == ["10.0", "20.0", "40.0"]
    assert tables["Indexing seconds"] == [
        {"Data set": "mixed, trained on a", "bm25": "0.10", "splade": "0.20"},
        {"Data set": "mixed, trained on b", "bm25": "0.10", "splade": "0.40"},
    ]
