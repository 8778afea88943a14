"""A flow run's checks and counts as tables, for Prefect to show. They hold no record."""

from collections.abc import Sequence
from typing import Any

from er_core.evaluation.page import Table
from er_core.resolve.outcome import Outcome
from er_core.resolve.report import score_bars, size_bars


def validation_table(reports: Sequence[dict[str, Any]]) -> Table:
    rows = [
        {"Input": check["file"], "Passed": check["check"], "Expectation": check["expectation"]}
        for report in reports
        for check in report["checks"]
    ]
    notes = [note for report in reports for note in report["notes"]]
    return Table("Input checks", " ".join(["What Great Expectations checked.", *notes]), rows)


def result_tables(outcome: Outcome) -> list[Table]:
    scores = [
        {"Score": bar.name, "Pairs": f"{bar.count:,}", "In one entity": f"{bar.accepted:,}"}
        for bar in score_bars(outcome)
    ]
    sizes = [{"Records": bar.name, "Entities": f"{bar.count:,}"} for bar in size_bars(outcome.sizes)]
    return [
        Table("Scores", "Scored pairs by their score.", scores),
        Table("Entity sizes", "Entities by their number of records.", sizes),
    ]
