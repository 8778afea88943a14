"""Each cell's main score over the latest runs, as a table and as charts."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil
from pathlib import Path
from statistics import stdev
from textwrap import fill

from er_core.evaluation.figures import chart
from er_core.evaluation.page import Table
from er_core.history.comparison import Point, series
from er_core.history.run import Check, Run
from er_core.history.wording import percent

CHARTED_RUNS = 60
TABLED_RUNS = 7
LEGEND_COLUMNS = 2
ALARM = "#b3261e"


def _main_series(runs: Sequence[Run]) -> dict[Check, list[Point]]:
    """F1, or recall at 5, of what the last run was asked for. A check that regressed there is shown too."""
    latest = runs[-1]
    return {
        check: points
        for check, points in series(runs).items()
        if latest.asked_for(check) and (_is_main(check, latest) or _fell_alone(check, latest))
    }


def _is_main(check: Check, run: Run) -> bool:
    return check.k == (5 if run.methods[check.method].k >= 5 else 1) if check.k else check.metric == "f1"


def _fell_alone(check: Check, run: Run) -> bool:
    same_cell = (other for other in run.regressions if (other.cell, other.stage) == (check.cell, check.stage))
    return check in run.regressions and not any(_is_main(other, run) for other in same_cell)


def trend_table(runs: Sequence[Run]) -> Table:
    shown = runs[-TABLED_RUNS:]
    rows = [
        {"Cell": check.cell, "Measure": check.measure}
        | {f"Run {run.number}": "" for run in reversed(shown)}
        | {f"Run {run.number}": percent(score) + " ▼" * (check in run.regressions) for run, score in points}
        for check, points in _main_series(shown).items()
    ]
    return Table(
        "Trend table", "Percentages, the latest run first. ▼ marks a regression.", rows, label_columns=2
    )


def draw_trends(runs: Sequence[Run], folder: Path) -> dict[str, Path]:
    """A chart for each data set and measure, by its description, as a path that takes `.svg` or `.png`."""
    shown = runs[-CHARTED_RUNS:]
    groups: dict[tuple[str, str], dict[Check, list[Point]]] = defaultdict(dict)
    for check, points in _main_series(shown).items():
        groups[check.dataset, check.measure][check] = points
    stems: dict[str, Path] = {}
    for (dataset, measure), lines in groups.items():
        stem = stems[f"{measure} on {dataset}"] = folder / f"trend-{len(stems)}"
        _draw(stem, dataset, measure, lines, (shown[0].number, shown[-1].number))
    return stems


def _draw(
    stem: Path, dataset: str, measure: str, lines: dict[Check, list[Point]], span: tuple[int, int]
) -> None:
    with chart(stem, fill(dataset, 44), (4.6, 2.8 + 0.17 * ceil(len(lines) / LEGEND_COLUMNS))) as axes:
        for check, points in lines.items():
            axes.errorbar(
                [run.number for run, _ in points],
                [100 * score.mean for _, score in points],
                [100 * stdev(score.values) if len(score.values) > 1 else 0 for _, score in points],
                label=" + ".join(check.methods),
                elinewidth=0.6,
            )
            for run, score in points:
                if check in run.regressions:
                    axes.scatter(run.number, 100 * score.mean, s=70, color=ALARM, marker="x", zorder=3)
        low, high = axes.dataLim.intervaly
        room = max(1, (high - low) / 20)  # or a tenth of a point would look like a cliff
        axes.set(xlabel="Run", ylabel=f"{measure}, %", xlim=(span[0] - 0.5, span[1] + 0.5))
        axes.set_ylim(low - room, min(high + room, 100 + room / 4))
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        axes.figure.legend(loc="outside lower center", ncols=LEGEND_COLUMNS, fontsize=7.5, columnspacing=1)
