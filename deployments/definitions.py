"""The deployments that `erflow serve` registers."""

from typing import Any

from prefect import Flow
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from er_core.data.registry import PUBLIC_DATASETS
from er_core.history.settings import DEFAULT_CRON, OFF, NightlySettings
from er_core.sweep.plan import PAPER_BLOCKERS, PAPER_MATCHERS
from flows.benchmark_sweep import benchmark_sweep
from flows.generalization_study import generalization_study
from flows.nightly_reevaluation import nightly_reevaluation
from flows.resolve import resolve


def deployments(nightly: NightlySettings | None = None) -> list[RunnerDeployment]:
    """`prefect.yaml` holds the same, for another server."""
    nightly = nightly or NightlySettings()
    # Off is an inactive schedule, since Prefect keeps the old one when it is given none.
    active = nightly.cron != OFF
    schedule = Cron(nightly.cron if active else DEFAULT_CRON, nightly.timezone, active=active, slug="nightly")
    return [
        _deployment(benchmark_sweep, "default", "A sweep on the built-in generated data."),
        _deployment(
            benchmark_sweep,
            "public",
            "A sweep on the public benchmark sets, downloaded unless ERFLOW_DATA holds them.",
            parameters={"datasets": list(PUBLIC_DATASETS)},
        ),
        _deployment(
            benchmark_sweep,
            "papers",
            "Every method of both papers beside erflow's own, on the papers' two-table sets.",
            parameters={
                "datasets": [name for name in PUBLIC_DATASETS if not name.startswith("dirty_")],
                "blockers": ["ngram", *PAPER_BLOCKERS],
                "matchers": ["contrast", *PAPER_MATCHERS],
                "seeds": 1,
                "config": {"label_free": False},
            },
        ),
        _deployment(generalization_study, "default", "A study of the papers; `study` says which."),
        _deployment(
            nightly_reevaluation,
            "default",
            "A sweep on a schedule, compared with its baseline.",
            parameters=nightly.parameters,
            schedule=schedule,
        ),
        _deployment(resolve, "default", "Link or deduplicate your own tables."),
    ]


def _deployment(flow: Flow[..., Any], name: str, description: str, **options: Any) -> RunnerDeployment:
    # By module, not by file: a file's path means nothing once erflow is installed from a wheel.
    return RunnerDeployment.from_flow(
        flow, name, description=description, entrypoint_type=EntrypointType.MODULE_PATH, **options
    )
