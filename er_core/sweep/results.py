"""What a sweep found, and the rows of `results.csv`."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from er_core.stages.store import Output
from er_core.storage import read_json
from er_core.sweep.blocking import learns_from_labels
from er_core.sweep.cell import Cell, MethodSpec
from er_core.sweep.snapshot import Snapshot

COLUMNS = ["dataset", "stage", "method", "blocker", "trained_on", "seed", "k", "metric", "value", "config"]


@dataclass(frozen=True)
class Measurement:
    stage: Literal["blocking", "matching", "end_to_end", "label_free"]
    cell: Cell
    metrics: Output
    timed_steps: dict[str, Output]
    blocker: Cell | None = None


@dataclass(frozen=True)
class Failure:
    step: str
    message: str
    traceback: str | None
    """None if the user can mend it from the message."""


@dataclass
class Findings:
    datasets: list[Snapshot] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)


def shared_seeds(cell: Cell, other: Cell) -> list[int]:
    return [seed for seed in cell.seeds if seed in other.seeds]


def results_frame(findings: Findings) -> pd.DataFrame:
    rows = [row for measurement in findings.measurements for row in _rows(measurement)]
    types = {"k": "Int64", "value": "float64", "threads": "Int64"}
    return pd.DataFrame(rows, columns=[*COLUMNS, "threads"]).astype(types)


def _rows(measurement: Measurement) -> Iterator[list[Any]]:
    cell, blocker = measurement.cell, measurement.blocker
    values = read_json(measurement.metrics.folder / "metrics.json")
    timings = {f"{step}_seconds": output.facts for step, output in measurement.timed_steps.items()}
    values |= {metric: facts["seconds"] for metric, facts in timings.items()}
    names = [cell.data.name, measurement.stage, cell.method.label, blocker.method.label if blocker else ""]
    config = json.dumps(_config(measurement), ensure_ascii=False)
    one_k = blocker.method.search.matched_k if blocker else None
    for seed in shared_seeds(cell, blocker or cell):
        for metric, value in values.items():
            threads = timings.get(metric, {}).get("threads")
            for k, point in enumerate(value, start=1) if isinstance(value, list) else [(one_k, value)]:
                yield [*names, cell.trained_on.name, seed, k, metric, point, config, threads]


def _config(measurement: Measurement) -> dict[str, Any]:
    if measurement.stage == "blocking":
        return _blocker_config(measurement.cell)
    supervision = "none" if measurement.stage == "label_free" else "labels"
    blocker = {"blocker": _blocker_config(measurement.blocker)} if measurement.blocker else {}
    return _method_config(measurement.cell.method, supervision) | blocker


def _blocker_config(cell: Cell) -> dict[str, Any]:
    supervision = "labels" if learns_from_labels(cell) else "none"
    return _method_config(cell.method, supervision) | {"query": cell.method.search.query}


def _method_config(method: MethodSpec, supervision: str) -> dict[str, Any]:
    digests = {"file_digests": method.files} if method.files else {}
    return {
        "method": method.name,
        "checkpoint": None,
        **method.settings,
        **digests,
        "supervision": supervision,
    }
