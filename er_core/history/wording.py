"""The history in words and tables, for the report, Prefect, notifications and the command line."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import stdev
from typing import get_args

from er_core.digest import digest_value
from er_core.evaluation.page import Table
from er_core.history.comparison import Status, Verdict
from er_core.history.run import Acceptance, Check, Run, Score

STATUSES = get_args(Status)
MOST_NAMED = 4
SHORT_DIGEST = 12


def percent(score: Score) -> str:
    spread = f" ± {100 * stdev(score.values):.1f}" if len(set(score.values)) > 1 else ""
    return f"{100 * score.mean:.1f}{spread}"


def tally(run: Run, verdicts: Sequence[Verdict]) -> str:
    counts = Counter(verdict.status for verdict in verdicts)
    outcomes = ", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status])
    reused = sum(not score.computed for score in run.scores)
    return (
        f"Run {run.number}: {outcomes or 'no scores'}. "
        f"Scores measured: {len(run.scores) - reused}; reused: {reused}."
    )


def regression_lines(run: Run, verdicts: Sequence[Verdict]) -> list[str]:
    """A line for each cell that regressed, with what has changed since its baseline."""
    falls = defaultdict(list)
    for verdict in verdicts:
        if verdict.is_regression and verdict.baseline:
            check, (old_run, old), new = verdict.check, verdict.baseline, verdict.score
            changed = "; ".join([*_cell_changes(old_run, run, check), *_code_changes(old_run, run)])
            since = f"Changed since run {old_run.number}: {changed or 'nothing that is recorded'}"
            fall = (
                f"fell from {percent(old)} to {percent(new)} (margin {100 * verdict.margin:.1f})"
                if new
                else f"was {percent(old)} and has no result"
            )
            falls[check.cell, since].append(f"{check.measure} {fall}")
    return [f"{cell}: {'; '.join(measures)}. {since}." for (cell, since), measures in falls.items()]


def how_to_accept(run: Run) -> str:
    return f"If this is expected, make it the baseline: erflow history accept {run.number}"


def _code_changes(old: Run, new: Run) -> list[str]:
    libraries = [
        f"{name} {old.libraries[name]} → {version}"
        for name, version in new.libraries.items()
        if old.libraries.get(name, version) != version
    ]
    modules = [module for module, digest in new.code.items() if old.code.get(module, digest) != digest]
    return [
        f"{kind} ({_some(names)})" for kind, names in (("libraries", libraries), ("code", modules)) if names
    ]


def _cell_changes(old: Run, new: Run, check: Check) -> list[str]:
    changes = {"data": _differing(old.data[check.dataset], new.data[check.dataset])}
    for before, after in zip(old.records_of(check), new.records_of(check), strict=False):
        changes.setdefault("settings", []).extend(_differing(before.settings, after.settings))
        changes.setdefault("model files", []).extend(_differing(before.files, after.files))
    return [f"{kind} ({_some(names)})" for kind, names in changes.items() if names]


def _differing(old: dict, new: dict) -> list[str]:
    return [key for key in old | new if old.get(key) != new.get(key)]


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def comparison_table(run: Run, verdicts: Sequence[Verdict]) -> Table:
    rows = []
    for verdict in sorted(verdicts, key=lambda verdict: STATUSES.index(verdict.status)):
        check, old, new = verdict.check, verdict.baseline, verdict.score
        rows.append(
            {
                "Cell": check.cell,
                "Measure": check.measure,
                "Verdict": verdict.status,
                "Source": ("measured" if new.computed else "reused") if new else "",
                "Changed": "; ".join(_cell_changes(old.run, run, check)) if old and new else "",
                "Score": percent(new) if new else "",
                "Baseline": percent(old.score) if old else "",
                "From run": str(old.run.number) if old else "",
                "Change": f"{100 * (new.mean - old.score.mean):+z.1f}" if old and new else "",
                "Margin": f"{100 * verdict.margin:.1f}" if old and new else "",
            }
        )
    note = (
        "Percentages: the mean and standard deviation over seeds. A drop beyond the margin is a regression. "
        "A score is reused when nothing that it depends on has changed since it was last measured."
    )
    return Table("Comparison with the baseline", note, rows, label_columns=5)


def runs_table(runs: Sequence[Run], acceptances: Sequence[Acceptance], most: int) -> Table:
    rows = []
    for previous, run in list(zip([None, *runs], runs, strict=False))[-most:]:
        reused = sum(not score.computed for score in run.scores)
        rows.append(
            {
                "Run": str(run.number),
                "Started": f"{run.started:%Y-%m-%d %H:%M %Z}",
                "Outcome": _outcome(run, acceptances),
                "Changed": "; ".join(_run_changes(previous, run)) if previous else "",
                "Measured": str(len(run.scores) - reused),
                "Reused": str(reused),
            }
        )
    note = "The latest runs, what changed since the run before each, and how many scores each measured."
    return Table("Nightly runs", note, rows, label_columns=4)


def _run_changes(old: Run, new: Run) -> list[str]:
    both = [(label, old.methods[label], now) for label, now in new.methods.items() if label in old.methods]
    changes = {
        "data": [
            name for name, files in new.data.items() if files and (old.data.get(name) or files) != files
        ],
        "settings": [label for label, before, now in both if before.settings != now.settings],
        "model files": [label for label, before, now in both if before.files != now.files],
    }
    return [
        *(f"{kind} ({_some(names)})" for kind, names in changes.items() if names),
        *_code_changes(old, new),
    ]


def _outcome(run: Run, acceptances: Sequence[Acceptance]) -> str:
    accepted = {
        check for one in acceptances if one.run == run.number for check in (*one.baselines, *one.retired)
    }
    counts = {"regressed": len(run.regressions), "accepted": len(accepted), "failed": len(run.failures)}
    return ", ".join(f"{count} {word}" for word, count in counts.items() if count) or "passed"


def versions_table(run: Run) -> Table:
    versions = [("Code", "erflow", f"{run.erflow}, source {digest_value(run.code)[:SHORT_DIGEST]}")]
    versions += [
        ("Data", name, digest_value(files)[:SHORT_DIGEST]) for name, files in run.data.items() if files
    ]
    versions += [
        ("Model files", f"{label}: {method.settings[key]}", version[:SHORT_DIGEST])
        for label, method in run.methods.items()
        for key, version in method.files.items()
    ]
    versions += [("Libraries", "", ", ".join(f"{name} {version}" for name, version in run.libraries.items()))]
    rows = [dict(zip(("Kind", "Name", "Version"), version, strict=True)) for version in versions]
    return Table("Versions", "Digests and hub revisions are shortened. The history has each.", rows, 3)
