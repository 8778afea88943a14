"""The stages that turn candidates and scores into metrics. Each writes `metrics.json`."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from er_core.data.layout import SPLITS
from er_core.evaluation.blocking import candidate_curve, entity_recall_curve, recall_curve
from er_core.evaluation.matching import decision_metrics, matching_metrics
from er_core.evaluation.pairs import pair_metrics, undirected, without
from er_core.stages.store import Facts, Output
from er_core.storage import read_arrays, read_json, write_json
from er_core.sweep.blocking import learns_from_labels
from er_core.sweep.cell import Cell
from er_core.sweep.matching import LEARNED_FROM, learned_pairs
from er_core.sweep.snapshot import TRAINING_RECORDS, Snapshot


def evaluate_blocking(cell: Cell, candidates: Output) -> Output:
    data, k = cell.data, cell.method.search.k

    def make(folder: Path) -> Facts:
        pairs = pd.read_parquet(candidates.folder / "candidates.parquet")
        if data.has("right"):
            curves = {metric: recall_curve(pairs, truth, k) for metric, truth in _match_truths(cell).items()}
        else:
            pairs, truths = undirected(pairs), _entity_truths(data)
            curves = {metric: entity_recall_curve(pairs, truth, k) for metric, truth in truths.items()}
        curves["candidates"] = candidate_curve(pairs, k)
        return _write_metrics(folder, {metric: curve.tolist() for metric, curve in curves.items()})

    truth = data.digest(*SPLITS, "matches", "entities", TRAINING_RECORDS)
    inputs = {"candidates": candidates.digest(), "truth": truth, "k": k, "labels": _was_shown_matches(cell)}
    return cell.store.compute("evaluate-blocking", make, inputs)


def evaluate_matching(cell: Cell, scores: Output) -> Output:
    def make(folder: Path) -> Facts:
        labels = cell.data.read("test")["label"].to_numpy(dtype="int64")
        matcher = read_json(scores.folder / "matcher.json")
        metrics = matching_metrics(labels, read_arrays(scores.folder)["scores"], matcher["threshold"])
        for name, extra in read_arrays(scores.folder / "extras").items():
            metrics[f"f1_{name}"] = decision_metrics(labels, extra >= matcher["extra_thresholds"][name])["f1"]
        return _write_metrics(folder, metrics | {"parameters": matcher["parameters"]})

    inputs = {"scores": scores.digest(), "truth": cell.data.digest("test")}
    return cell.store.compute("evaluate-matching", make, inputs)


def evaluate_end_to_end(cell: Cell, decisions: Output) -> Output:
    def make(folder: Path) -> Facts:
        pairs = pd.read_parquet(decisions.folder / "decisions.parquet")
        truth = without(cell.data.read("matches"), learned_pairs(cell))
        return _write_metrics(
            folder, pair_metrics(pairs[pairs["accepted"]], truth) | {"candidates": len(pairs)}
        )

    inputs = {"decisions": decisions.digest(), "truth": cell.data.digest("matches", *LEARNED_FROM)}
    return cell.store.compute("evaluate-end-to-end", make, inputs)


def _was_shown_matches(cell: Cell) -> bool:
    return learns_from_labels(cell) and not cell.trained_elsewhere


def _entity_truths(data: Snapshot) -> dict[str, pd.Series]:
    """A study's training clusters are left out for every blocker, so that all count the same pairs."""
    if not data.has("entities"):
        return {}
    entities = data.read("entities")["entity"]
    if not data.has(TRAINING_RECORDS):
        return {"recall_full": entities}
    truths = {
        "recall_full": entities.drop(data.read(TRAINING_RECORDS).index),
        "recall_with_training": entities,
    }
    return {metric: truth for metric, truth in truths.items() if truth.duplicated().any()}


def _match_truths(cell: Cell) -> dict[str, pd.DataFrame]:
    """The matches that each recall counts, less those that the blocker was shown."""
    data, truths = cell.data, {}
    if splits := [split for split in SPLITS if data.has(split)]:
        truths["recall"] = data.labelled_matches(*splits)
    if data.has("matches"):
        truths["recall_full"] = data.read("matches")
    if _was_shown_matches(cell):
        truths = {metric: without(truth, data.labelled_matches("train")) for metric, truth in truths.items()}
    return {metric: truth for metric, truth in truths.items() if len(truth)}


def _write_metrics(folder: Path, metrics: Mapping[str, float | list[float]]) -> Facts:
    """A list is a curve, from k = 1."""
    write_json(folder / "metrics.json", metrics)
    return {}
