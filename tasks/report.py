"""The task that writes a sweep's report and shows it in Prefect."""

from pathlib import Path

from er_core.sweep.plan import Plan
from er_core.sweep.report import Report, write_report
from er_core.sweep.results import Findings
from tasks.artifacts import publish_charts, publish_table, publish_text
from tasks.stage import stage_task


@stage_task("Write the report")
def report(plan: Plan, findings: Findings, out: Path) -> Report:
    """Write results.csv and report.html, and publish their tables and charts as artifacts."""
    written = write_report(plan, findings, out)
    failures = [f"Failed: {failure.step}: {failure.message}" for failure in written.failures]
    paragraphs = [written.summary, written.protocol, f"Report: {written.page}", *failures]
    publish_text("Study summary" if plan.study else "Sweep summary", filter(None, paragraphs))
    if written.charts:
        publish_charts("Recall curves", written.charts)
    for table in written.tables:
        publish_table(table)
    return written
