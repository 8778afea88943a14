"""The task that writes a sweep's report and shows it in Prefect."""

from pathlib import Path

from er_core.sweep.plan import Plan
from er_core.sweep.report import Report, write_report
from er_core.sweep.results import Findings
from tasks.artifacts import as_text, markdown_image, markdown_table, publish
from tasks.stage import stage_task


@stage_task("Write the report")
def report(plan: Plan, findings: Findings, out: Path) -> Report:
    """Write results.csv and report.html, and publish their tables and charts as artifacts."""
    written = write_report(plan, findings, out)
    failures = [f"- **Failed: {as_text(fail.step)}** {as_text(fail.message)}" for fail in written.failures]
    publish("Sweep summary", [as_text(written.summary), f"Report: {as_text(str(written.page))}", *failures])
    if written.charts:
        publish("Recall curves", [markdown_image(name, stem) for name, stem in written.charts.items()])
    for table in written.tables:
        publish(table.title, [as_text(table.note), markdown_table(table)])
    return written
