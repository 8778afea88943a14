import platform
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest

from er_core.stages.code import code_fingerprint


def test_a_fingerprint_covers_helpers_imported_late_and_library_versions():
    fingerprint = code_fingerprint(["er_core.matching.cordel"])
    assert "er_core.matching.neural.training" in fingerprint
    assert "er_core.method_registry" in code_fingerprint(["er_core.sweep.matching"])  # it loads the model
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


def test_a_fingerprint_covers_libraries_imported_by_name_and_what_libraries_require():
    fingerprint = code_fingerprint(["er_core.matching.cordel"])
    for library in ("tokenizers", "llvmlite", "scikit-learn"):
        assert fingerprint[library] == version(library)
    assert fingerprint["python"] == platform.python_version()


def test_a_stage_is_computed_again_when_a_helpers_library_or_weights_change(tmp_path):
    def install(name, number, requires=""):
        (tmp_path / f"{name}.dist-info").mkdir(exist_ok=True)
        (tmp_path / f"{name}.dist-info" / "METADATA").write_text(
            f"Name: {name}\nVersion: {number}\n{requires}"
        )

    def reused():
        script = (
            "import pathlib; from er_core.stages.store import StageStore; from stage import make;"
            "print(StageStore(pathlib.Path('stages')).compute('s', make, {}).reused)"
        )
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "True\n"

    (tmp_path / "stage.py").write_text("import helper\ndef make(folder): return {}")
    (tmp_path / "helper.py").write_text("import named_otherwise")
    (tmp_path / "named_otherwise.py").touch()
    install("direct", 1, "Requires-Dist: indirect>=1")
    (tmp_path / "direct.dist-info" / "top_level.txt").write_text("named_otherwise")
    install("indirect", 1)
    assert not reused()
    install("unrelated", 1)
    assert reused()
    install("indirect", 2)
    assert not reused()
    (tmp_path / "helper.json").write_text("[0.5]")
    assert not reused()
