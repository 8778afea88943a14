"""The tasks that add a nightly run to the history, and show how it compares."""

from pathlib import Path
from tempfile import TemporaryDirectory

from er_core.history.comparison import Verdict
from er_core.history.report import add_trends
from er_core.history.run import Run
from er_core.history.store import History
from er_core.history.wording import regression_lines, tally
from er_core.sweep.report import Report
from tasks.artifacts import publish_charts, publish_table, publish_text
from tasks.stage import stage_task


@stage_task("Add the run to the history")
def record(history: History, run: Run, sweep: Report) -> None:
    history.add(run, sweep.page.with_name("results.csv"))


@stage_task("Show the trends")
def show_trends(history: History, runs: list[Run], verdicts: list[Verdict], sweep: Report) -> None:
    """Add them to the sweep's report, and publish them as artifacts."""
    run = runs[-1]
    publish_text(
        "Nightly summary", [tally(run, verdicts), *regression_lines(run, verdicts), f"Report: {sweep.page}"]
    )
    with TemporaryDirectory() as scratch:
        trends = add_trends(sweep, runs, history.acceptances(), verdicts, Path(scratch))
        if trends.charts:
            publish_charts("Nightly trends", trends.charts)
    for table in trends.tables:
        publish_table(table)
