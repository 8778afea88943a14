"""What the benchmarks share. They read the data sets under ERFLOW_DATA."""

import os
import platform
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import er_core
from er_core.data.dataset import Dataset, load_dataset
from er_core.data.locating import fetch_dataset
from er_core.resolve.result import Result
from er_core.resolve.truth import evaluate

ERFLOW = str(Path(sys.executable).with_name("erflow"))


def dataset(name: str) -> Dataset:
    return load_dataset(fetch_dataset(name), name)


def resolved(data: Dataset, **settings: Any) -> Result:
    if data.right is None:
        return er_core.dedupe(data.left, **settings)
    return er_core.link(data.left, data.right, **settings)


def metrics_of(result: Result, data: Dataset) -> dict[str, float]:
    truth = data.matches if data.entities is None else data.entities.reset_index()
    return evaluate(result.problem, result.outcome.entity, truth, data.name)


def f1(labels: np.ndarray, accepted: np.ndarray) -> float:
    return 200 * float((labels * accepted).sum()) / max(float(labels.sum() + accepted.sum()), 1)


@dataclass
class Run:
    seconds: float
    peak_gb: float
    output: str


def run(*command: object) -> Run:
    """Time a whole process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    output = process.stdout.read() if process.stdout else ""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(output)
    peak = usage.ru_maxrss * (1 if platform.system() == "Darwin" else 1024)
    return Run(time.perf_counter() - start, peak / 1e9, output)


def print_row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )
