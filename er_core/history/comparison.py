"""Comparing a run with its baselines. A baseline can rise by itself, but only the user can lower one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from er_core.errors import UserError
from er_core.history.margin import margin
from er_core.history.run import Acceptance, Check, Conditions, Run, Score

Status = Literal["regressed", "missing", "failed", "improved", "new", "steady"]
ROUNDING = 1e-9


class Point(NamedTuple):
    run: Run
    score: Score


@dataclass(frozen=True)
class Verdict:
    check: Check
    status: Status
    baseline: Point | None
    score: Score | None
    margin: float = 0

    @property
    def is_regression(self) -> bool:
        return self.status in ("regressed", "missing")


def series(runs: Sequence[Run]) -> dict[Check, list[Point]]:
    points = defaultdict(list)
    for run in runs:
        for score in run.scores:
            points[score.check].append(Point(run, score))
    return dict(points)


def compare(runs: Sequence[Run], acceptances: Sequence[Acceptance] = ()) -> list[Verdict]:
    """Judge the last run on each check that it measured, or was asked for and had been measured before."""
    run = runs[-1]
    known = [acceptance for acceptance in acceptances if acceptance.run <= run.number]
    accepted = {check: acceptance.run for acceptance in known for check in acceptance.baselines}
    retired = {check: acceptance.run for acceptance in known for check in acceptance.retired}
    verdicts = []
    for check, points in series(runs).items():
        since = [point for point in points if point.run.number >= accepted.get(check, 0)] or points[-1:]
        if points[-1].run is not run:
            if run.asked_for(check) and retired.get(check, 0) < points[-1].run.number:
                verdicts.append(Verdict(check, "failed" if run.failures else "missing", since[0], None))
        elif len(points) == 1:
            verdicts.append(Verdict(check, "new", None, points[0].score))
        else:
            verdicts.append(_judge(_baseline(since, run.conditions(check)), points[-1]))
    return verdicts


def _baseline(points: list[Point], conditions: Conditions) -> Point:
    """The first point, raised by each clear gain before the last point.

    A gain counts only for the same data and settings, so that a trial of others leaves nothing behind.
    """
    baseline = points[0]
    for point in points[1:-1]:
        if (
            point.score.mean > baseline.score.mean
            and len(point.score.values) >= len(baseline.score.values)
            and point.run.conditions(point.score.check) == conditions
            and _judge(baseline, point).status == "improved"
        ):
            baseline = point
    return baseline


def _judge(baseline: Point, point: Point) -> Verdict:
    allowed = margin(baseline.score, point.score, point.run.tolerance)
    change = point.score.mean - baseline.score.mean
    status: Status = (
        "steady" if abs(change) <= allowed + ROUNDING else "improved" if change > 0 else "regressed"
    )
    return Verdict(point.score.check, status, baseline, point.score, allowed)


def acceptance_of(
    run: Run, verdicts: Sequence[Verdict], text: str = "", everything: bool = False
) -> Acceptance:
    """The regressions whose names hold `text`. Other checks keep their baselines, so their drift adds up."""
    chosen = [
        verdict
        for verdict in verdicts
        if text in str(verdict.check) and (verdict.is_regression or (everything and verdict.score))
    ]
    if not chosen:
        kind = "score" if everything else "regression"
        raise UserError(
            f"Run {run.number} has no {kind} to accept{f' that matches {text!r}' if text else ''}."
        )
    return Acceptance(
        time=datetime.now(UTC),
        run=run.number,
        baselines=[verdict.check for verdict in chosen if verdict.score],
        retired=[verdict.check for verdict in chosen if not verdict.score],
    )
