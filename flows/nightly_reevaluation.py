"""The `nightly-reevaluation` flow."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.utilities.annotations import quote
from pydantic_core import to_jsonable_python

from er_core.history.comparison import compare
from er_core.history.margin import DEFAULT_TOLERANCE
from er_core.history.recording import run_of, with_latest_checkpoints
from er_core.history.settings import BlockName, Tolerance
from er_core.history.store import BusyError, History, workspace_history
from er_core.history.wording import how_to_accept, regression_lines, tally
from er_core.sweep.config import SweepConfig
from er_core.sweep.plan import (
    DEFAULT_BLOCKERS,
    DEFAULT_DATASETS,
    DEFAULT_MATCHERS,
    DEFAULT_SEEDS,
    Profile,
    plan_sweep,
)
from er_core.workers.store import local_workers
from er_core.workspace import output_folder
from flows.backlog import is_covered, skip_backlog, skipped
from flows.notifying import notifying_of_failure
from flows.sweep_grid import SweepFailedError, measure_sweep
from tasks.history import record, show_trends
from tasks.report import report


class RegressionError(Exception):
    """Some scores fell below their baselines. The run is in the history, and has its report."""


@flow(
    name="nightly-reevaluation",
    description="Repeat a sweep, and fail if a score has fallen below its baseline.",
    persist_result=False,
)
def nightly_reevaluation(
    datasets: list[str] = DEFAULT_DATASETS,
    config: SweepConfig | None = None,
    blockers: list[str] = DEFAULT_BLOCKERS,
    matchers: list[str] = DEFAULT_MATCHERS,
    seeds: int = DEFAULT_SEEDS,
    profile: Profile = "cpu",
    tolerance: Tolerance = DEFAULT_TOLERANCE,
    notify: BlockName | None = None,
    scheduler: str | None = None,
) -> Path | State:
    """Measure again what changed data, code, libraries or models affect, and give the path of the report.

    Args:
        datasets: Built-in or public data sets, or folders under ERFLOW_DATA.
        config: Method settings, k, the query direction and named variants.
        blockers: Blockers by name. Leave empty for none.
        matchers: Matchers by name. Leave empty for none.
        seeds: How many seeds to run, counting from 0.
        profile: cpu, or paper for each method's published settings.
        tolerance: A drop of up to this much is never a regression. 0.005 is half a point.
        notify: A notification block to tell of a failure, such as slack-webhook/alerts.
        scheduler: A Dask scheduler's address, or none. By default, that of ERFLOW_SCHEDULER.
    """
    sweep: dict[str, Any] = {
        "datasets": datasets,
        "blockers": blockers,
        "matchers": matchers,
        "seeds": seeds,
        "profile": profile,
        "config": config,
    }
    history = workspace_history()
    with notifying_of_failure(notify, "erflow: the nightly re-evaluation failed"):
        try:
            with history.held():
                return _reevaluate(history, sweep, tolerance, scheduler)
        except BusyError:
            return skipped("Another nightly run is under way in this workspace.")


def _reevaluate(
    history: History, sweep: dict[str, Any], tolerance: float, scheduler: str | None
) -> Path | State:
    context, logger = FlowRunContext.get(), get_run_logger()
    assert context and context.flow_run
    started, parameters = datetime.now(UTC), to_jsonable_python(sweep)
    earlier, number = history.runs(), history.next_number()  # a damaged history is refused before the work
    if is_covered(context.flow_run, (run.started for run in earlier if run.parameters == parameters)):
        return skipped("The same sweep has run since this one came due.")
    if count := skip_backlog(context.flow_run):
        logger.info("This run stands for %d others that were due.", count)

    with local_workers():
        plan = with_latest_checkpoints(plan_sweep(**sweep))
        findings = measure_sweep(plan, scheduler).findings
    # Quoted, here and below, because these are slow to search for futures.
    written = report(plan, quote(findings), output_folder(None))  # type: ignore[call-overload]
    run = run_of(
        plan,
        findings,
        number=number,
        started=started,
        parameters=parameters,
        report=str(written.page),
        tolerance=tolerance,
    )
    verdicts = compare([*earlier, run], history.acceptances())
    run.regressions = [verdict.check for verdict in verdicts if verdict.is_regression]
    record(history, quote(run), quote(written))  # type: ignore[call-overload]
    show_trends(history, quote([*earlier, run]), quote(verdicts), quote(written))  # type: ignore[call-overload]
    logger.info(tally(run, verdicts))
    if lines := regression_lines(run, verdicts):
        lines += [f"Failed: {failure.step}" for failure in written.failures]
        lines = [tally(run, verdicts), *lines, how_to_accept(run), f"Report: {written.page}"]
        raise RegressionError("\n".join(lines))
    if written.failures:
        raise SweepFailedError(written)
    return written.page
