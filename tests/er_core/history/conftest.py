from datetime import UTC, datetime

import pytest

from er_core.history.run import Check, MethodRecord, Run, Score


@pytest.fixture
def runs_of():
    """Runs from each night's F1 percentages by matcher. None: it was asked for, but gave none."""

    def make(*nights, **changes_to_last):
        runs = [one_run(number, night) for number, night in enumerate(nights, start=1)]
        return [*runs[:-1], runs[-1].model_copy(update=changes_to_last)]

    return make


def one_run(number, night):
    night = night if isinstance(night, dict) else {"m": night}
    place = {"dataset": "d", "stage": "matching", "blocker": "", "profile": "cpu", "metric": "f1", "k": None}
    scores = [
        Score(
            check=Check(method=method, **place),
            values=[value / 100 for value in (values if isinstance(values, list) else [values])],
            seeded=isinstance(values, list),
            computed=[],
        )
        for method, values in night.items()
        if values is not None
    ]
    return Run(
        number=number,
        started=datetime.now(UTC),
        parameters={},
        report="report.html",
        profile="cpu",
        tolerance=0.005,
        label_free=False,
        erflow="1",
        code={},
        libraries={"numpy": "2.0"},
        data={"d": {"test.csv": "a"}},
        methods={method: MethodRecord(settings={}, files={}, k=20) for method in night},
        scores=scores,
        failures=[],
    )
