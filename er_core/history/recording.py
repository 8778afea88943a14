"""A finished sweep as a run of the history."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from er_core.history.run import Check, MethodRecord, Run, Score
from er_core.stages.checkpoints import file_versions
from er_core.stages.code import reach
from er_core.storage import read_json
from er_core.sweep.cell import MethodSpec
from er_core.sweep.plan import Plan
from er_core.sweep.results import Findings, Measurement

# No timings, which vary from night to night, and no precision or recall that could be traded for the other.
WATCHED = {"matching": ("f1", "prauc"), "end_to_end": ("f1",), "label_free": ("f1", "bcubed_f1")}
WATCHED_K = (1, 5, 10, 20, 50, 100)
STAGE_MODULES = ("er_core.sweep.ingest", "er_core.sweep.evaluate", "er_core.sweep.label_free")
DIGEST_LENGTH = 16


def with_latest_checkpoints(plan: Plan) -> Plan:
    def refreshed(methods: list[MethodSpec]) -> list[MethodSpec]:
        return [replace(one, files=file_versions(one.module, one.settings, refresh=True)) for one in methods]

    return replace(plan, blockers=refreshed(plan.blockers), matchers=refreshed(plan.matchers))


def run_of(plan: Plan, findings: Findings, **particulars: Any) -> Run:
    """`particulars` are the fields of a run that a sweep does not know."""
    methods = [*plan.blockers, *plan.matchers]
    reached = reach([*STAGE_MODULES, *(method.module for method in methods)])
    read = {data.name: data.output.facts["files"] for data in findings.datasets}
    return Run(
        profile=plan.profile,
        label_free=plan.label_free,
        erflow=version("erflow"),
        code={module: digest[:DIGEST_LENGTH] for module, digest in sorted(reached.modules.items())},
        libraries=dict(sorted(reached.libraries.items())),
        data={name: read.get(name, {}) for name in plan.datasets},
        methods={method.label: _record(method, method in plan.blockers) for method in methods},
        scores=_scores(findings.measurements, plan.profile),
        failures=[f"{failure.step}: {failure.message}" for failure in findings.failures],
        **particulars,
    )


def _record(method: MethodSpec, blocks: bool) -> MethodRecord:
    search = {"query": method.search.query, "end_to_end_k": method.search.matched_k} if blocks else {}
    settings = {"method": method.name, **method.settings, **search}
    return MethodRecord(settings=settings, files=method.files, k=method.search.k)


def _scores(measurements: list[Measurement], profile: str) -> list[Score]:
    scores: dict[Check, Score] = {}
    for measured in measurements:
        cell, blocker = measured.cell, measured.blocker
        steps = measured.timed_steps | {"evaluate": measured.metrics}
        computed = [step for step, output in steps.items() if not output.reused]
        seeded = any(part.method.seeded for part in (cell, blocker) if part)
        for metric, k, value in _watched(measured):
            check = Check(
                dataset=cell.data.name,
                stage=measured.stage,
                method=cell.method.label,
                blocker=blocker.method.label if blocker else "",
                profile=profile,
                metric=metric,
                k=k,
            )
            if score := scores.get(check):
                score.values.append(value)
                score.computed = [step for step in steps if step in (*score.computed, *computed)]
            else:
                scores[check] = Score(check=check, values=[value], seeded=seeded, computed=computed)
    return list(scores.values())


def _watched(measured: Measurement) -> Iterator[tuple[str, int | None, float]]:
    metrics = read_json(measured.metrics.folder / "metrics.json")
    if measured.stage == "blocking":
        name = "recall" if "recall" in metrics else "recall_full"
        curve = metrics.get(name, [])
        yield from ((name, k, curve[k - 1]) for k in WATCHED_K if k <= len(curve))
    else:
        yield from ((name, None, metrics[name]) for name in WATCHED[measured.stage])
