"""A result's `report.html`. Its charts are bars of plain HTML, and it explains only a sample of pairs."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from er_core.evaluation.page import render_page
from er_core.resolve.comparison import compare, evidence
from er_core.resolve.outcome import Outcome
from er_core.resolve.problem import Problem
from er_core.resolve.review import varied
from er_core.resolve.summary import Summary

if TYPE_CHECKING:
    from er_core.engine import Job, Model

SCORE_BINS = 20
SIZE_BINS = (1, 2, 3, 4, 5, 6, 11, 21, 101, 1001)
EXPLAINED_PAIRS = 300
EXAMPLES = 6
MOST_COLUMNS = 40


@dataclass(frozen=True)
class Bar:
    name: str
    count: int
    accepted: int = 0


@dataclass(frozen=True)
class Contribution:
    name: str
    kind: str
    matched: float | None
    rejected: float | None

    @property
    def reach(self) -> float:
        return max(abs(self.matched or 0), abs(self.rejected or 0))


def render_report(
    problem: Problem, job: "Job", model: "Model", outcome: Outcome, summary: Summary, questions: pd.DataFrame
) -> str:
    pairs, entity = outcome.pairs, outcome.entity
    matched, rejected = pairs[pairs["matched"]], pairs[~outcome.together]
    borderline = varied(questions, entity, EXAMPLES, 1)
    sure = matched[matched["score"] >= matched["score"].median()].drop(borderline.index, errors="ignore")
    close = rejected.drop(borderline.index, errors="ignore").nlargest(EXPLAINED_PAIRS, "score")
    examples = {
        "sure": varied(_spread(sure, EXAMPLES), entity, EXAMPLES, 1),
        "borderline": borderline,
        "rejected": varied(_spread(close, EXAMPLES), entity, EXAMPLES, 1),
    }
    return render_page(
        "result.html",
        link=problem.link,
        version=version("erflow"),
        summary=summary,
        scores=score_bars(outcome),
        sizes=size_bars(outcome.sizes),
        contributions=_contributions(problem, job, model, matched, rejected),
        explained=EXPLAINED_PAIRS,
        examples={name: compare(problem, job, model, entity, chosen) for name, chosen in examples.items()},
        most_columns=MOST_COLUMNS,
        height=lambda count, bars: float(np.log1p(count) / np.log1p(max(1, *(bar.count for bar in bars)))),
    )


def _spread(pairs: pd.DataFrame, most: int) -> pd.DataFrame:
    """Evenly spaced rows."""
    return pairs.take(np.linspace(0, len(pairs) - 1, min(most, len(pairs))).astype(int))


def score_bars(outcome: Outcome) -> list[Bar]:
    bins = np.minimum((outcome.pairs["score"].to_numpy("float64") * SCORE_BINS).astype(int), SCORE_BINS - 1)
    counts, accepted = (np.bincount(part, minlength=SCORE_BINS) for part in (bins, bins[outcome.together]))
    counts[0] += outcome.unlisted
    return [
        Bar(f"{at / SCORE_BINS:.2f} to {(at + 1) / SCORE_BINS:.2f}", int(counts[at]), int(accepted[at]))
        for at in range(SCORE_BINS)
    ]


def size_bars(sizes: np.ndarray) -> list[Bar]:
    counts = np.bincount(np.digitize(sizes, SIZE_BINS) - 1)
    ends = [*(start - 1 for start in SIZE_BINS[1:]), int(sizes.max())]
    return [
        Bar(f"{start:,}" if start == end else f"{start:,}–{end:,}", int(count))
        for start, end, count in zip(SIZE_BINS, ends, counts, strict=False)
    ]


def _contributions(
    problem: Problem, job: "Job", model: "Model", matched: pd.DataFrame, rejected: pd.DataFrame
) -> list[Contribution]:
    """Mean log odds on each side, with the terms that most set the two apart first."""
    samples = [_spread(pairs, EXPLAINED_PAIRS) for pairs in (matched, rejected)]
    if not sum(map(len, samples)):
        return []
    odds, split = evidence(problem, job, model, pd.concat(samples)), len(samples[0])
    means = [
        part.mean().tolist() if len(part) else [None] * part.shape[1] for part in (odds[:split], odds[split:])
    ]
    kinds = [*job.kinds, *[""] * odds.shape[1]]
    terms = [Contribution(*term) for term in zip(odds.columns, kinds, *means, strict=False)]
    varying = [term for term in terms if term.kind or term.name != "(baseline)"]
    return sorted(varying, key=lambda term: -abs((term.matched or 0) - (term.rejected or 0)))[:MOST_COLUMNS]
