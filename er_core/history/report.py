"""A nightly run's report: the sweep's page, headed by the comparison and the trends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from er_core.evaluation.figures import data_uri
from er_core.evaluation.page import Table
from er_core.history import wording
from er_core.history.comparison import Verdict
from er_core.history.run import Acceptance, Run
from er_core.history.trends import draw_trends, trend_table
from er_core.sweep.report import Report, write_page

LISTED_RUNS = 14


@dataclass(frozen=True)
class Trends:
    charts: dict[str, Path]
    tables: list[Table]


def add_trends(
    sweep: Report,
    runs: Sequence[Run],
    acceptances: Sequence[Acceptance],
    verdicts: Sequence[Verdict],
    scratch: Path,
) -> Trends:
    """Write the sweep's page again. The charts' files go in `scratch`."""
    run = runs[-1]
    tables = [
        trend_table(runs),
        wording.comparison_table(run, verdicts),
        wording.runs_table(runs, acceptances, LISTED_RUNS),
        wording.versions_table(run),
    ]
    trends = Trends(draw_trends(runs, scratch), [table for table in tables if table.rows])
    write_page(
        replace(
            sweep, title="Nightly re-evaluation", summary=f"{wording.tally(run, verdicts)} {sweep.summary}"
        ),
        "nightly.html",
        regressions=wording.regression_lines(run, verdicts),
        how_to_accept=wording.how_to_accept(run),
        trend_charts={name: data_uri(stem.with_suffix(".svg")) for name, stem in trends.charts.items()},
        trend_tables=trends.tables,
    )
    return trends
