"""Running Great Expectations on a data frame: in memory, silently, and with no network."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import pandas as pd

# Great Expectations keeps its current context in a global.
_ONE_AT_A_TIME = threading.Lock()
SAMPLE_ROWS = 5


@dataclass(frozen=True)
class Check:
    column: str
    requirement: str
    """What must hold, in words for the user."""
    expectation: str
    """The name of a class in `great_expectations.expectations`."""
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    check: Check
    passed: bool
    failing_rows: int
    sample: list[Any]
    """Index labels of the first rows that fail."""


def run_checks(frame: pd.DataFrame, checks: Sequence[Check]) -> list[Outcome]:
    with _ONE_AT_A_TIME:
        batch = _batch_definition().get_batch({"dataframe": frame})
        from great_expectations import ExpectationSuite, expectations

        expected = [
            getattr(expectations, check.expectation)(**check.arguments, meta={"position": at})
            for at, check in enumerate(checks)
        ]
        suite = ExpectationSuite("erflow", expectations=expected)
        result_format = {"result_format": "SUMMARY", "partial_unexpected_count": SAMPLE_ROWS}
        results = batch.validate(suite, result_format=result_format).results
    results.sort(key=lambda result: result.expectation_config.meta["position"])
    return [_outcome(check, result) for check, result in zip(checks, results, strict=True)]


def _batch_definition() -> Any:
    """In a context of its own, because a context holds on to the frames that it has seen."""
    gx = _import_great_expectations()
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    source = gx.get_context(project_config=config, mode="ephemeral").data_sources.add_pandas("erflow")
    return source.add_dataframe_asset("table").add_batch_definition_whole_dataframe("whole")


@cache
def _import_great_expectations() -> Any:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations

    return great_expectations


def _outcome(check: Check, result: Any) -> Outcome:
    # A check that could not run is reported as a failure, but says nothing about the user's data.
    if not result.success and not result.result:
        raise RuntimeError(f"Great Expectations could not run {check.expectation}: {result.exception_info}")
    return Outcome(
        check,
        bool(result.success),
        int(result.result.get("unexpected_count") or 0),
        list(result.result.get("partial_unexpected_index_list") or []),
    )
