import numpy as np
import pytest

from er_core.stages.code import code_fingerprint


def test_a_fingerprint_covers_helpers_imported_late_and_library_versions():
    fingerprint = code_fingerprint(["er_core.matching.cordel"])
    assert "er_core.matching.neural.training" in fingerprint
    assert fingerprint["numpy"] == np.__version__


@pytest.mark.parametrize(
    ("stage", "method", "others"),
    [
        (
            "er_core.sweep.blocking",
            "er_core.blocking.bm25",
            {"er_core.blocking.ngram", "er_core.matching.cordel"},
        ),
        (
            "er_core.sweep.matching",
            "er_core.matching.cordel",
            {"er_core.blocking.bm25", "er_core.matching.registry"},
        ),
    ],
)
def test_a_stage_does_not_depend_on_the_report_or_on_other_methods(stage, method, others):
    report = {"er_core.sweep.report", "er_core.evaluation.sweep_tables", "er_core.sweep.plan"}
    reached = set(code_fingerprint([stage, method]))
    assert {stage, method} <= reached
    assert not reached & (others | report)
