"""The last stage: `results.csv`, `report.html`, and the tables and charts that Prefect shows too."""

from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from er_core.data.layout import SPLITS
from er_core.data.writing import write_csv
from er_core.disk import replacing_files
from er_core.evaluation.figures import data_uri
from er_core.evaluation.page import Table, render_page
from er_core.evaluation.recall_charts import draw_recall_charts, recall_points
from er_core.evaluation.sweep_tables import result_tables
from er_core.stages.store import StageStore
from er_core.sweep.plan import Plan
from er_core.sweep.results import Failure, Findings, results_frame
from er_core.sweep.snapshot import TABLES, Snapshot


@dataclass(frozen=True)
class Report:
    page: Path
    title: str
    summary: str
    protocol: str
    tables: list[Table]
    charts: dict[str, Path]
    """Each chart of recall curves, as a path that takes the suffix `.svg` or `.png`."""
    failures: list[Failure]


def write_report(plan: Plan, findings: Findings, out: Path) -> Report:
    results = results_frame(findings)
    tables = result_tables(results, stability=plan.study == "stability")
    tables += [_datasets_table(findings.datasets)] if findings.datasets else []
    title = f"{plan.study.capitalize()} study" if plan.study else "Benchmark sweep"
    charts = _charts(plan.store, results)
    report = Report(
        out / "report.html", title, _summary(plan), plan.protocol, tables, charts, findings.failures
    )
    with replacing_files(out) as draft:  # both files, or on a full disk neither
        write_csv(results, draft / "results.csv")
        write_page(report, "sweep.html")
    _write_tracebacks(findings.failures, out / "errors.log")
    return report


def write_page(report: Report, template: str, **content: Any) -> None:
    images = {f"Recall on {name}": data_uri(stem.with_suffix(".svg")) for name, stem in report.charts.items()}
    page = render_page(template, **vars(report) | {"charts": images}, **content)
    with replacing_files(report.page.parent) as draft:
        (draft / report.page.name).write_text(page, encoding="utf-8")


def _summary(plan: Plan) -> str:
    blockers, matchers = (
        ", ".join(method.label for method in methods) or "none" for methods in (plan.blockers, plan.matchers)
    )
    return (
        f"Data sets: {', '.join(plan.datasets)}. Blockers: {blockers}. Matchers: {matchers}. "
        f"Seeds: {plan.seeds}. Profile: {plan.profile}. "
        f"Written by erflow {version('erflow')} on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC."
    )


def _charts(store: StageStore, results: pd.DataFrame) -> dict[str, Path]:
    """Stored like any stage, since drawing would take a good part of a rerun."""
    points = recall_points(results)
    output = store.compute(
        "charts", lambda folder: draw_recall_charts(points, folder), {"points": points.to_csv(index=False)}
    )
    return {name: output.folder / stem for name, stem in output.facts.items()}


def _datasets_table(datasets: list[Snapshot]) -> Table:
    rows = []
    for data in datasets:
        facts = data.output.facts
        counts = facts["rows"]
        rows.append(
            {
                "Data set": data.name,
                "About": " ".join(filter(None, (facts.get("note"), facts["credit"]))),
                "Records": " × ".join(f"{counts[table]:,}" for table in TABLES if table in counts),
                "Labelled pairs": f"{sum(counts.get(split, 0) for split in SPLITS):,}",
                "Full truth": "known" if data.has("matches") or data.has("entities") else "unknown",
            }
            | ({"Seconds to validate": f"{facts['seconds']:.2f}"} if "seconds" in facts else {})
        )
    note = "Matching needs all three labelled splits, label-free runs the full truth, and end to end both."
    return Table("Data sets", note, rows, label_columns=2)


def _write_tracebacks(failures: list[Failure], log: Path) -> None:
    log.unlink(missing_ok=True)
    if tracebacks := [f"{failure.step}\n{failure.traceback}" for failure in failures if failure.traceback]:
        log.write_text("\n".join(tracebacks), encoding="utf-8")
