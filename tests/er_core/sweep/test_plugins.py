"""Methods from another package's entry points."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest

from er_app.cli import main
from er_core.blocking.registry import BLOCKERS
from er_core.errors import UserError
from er_core.matching.registry import MATCHERS
from er_core.own_methods import offered
from er_core.stages.code import code_fingerprint
from er_core.sweep.plan import plan_sweep

MANUAL = (Path(__file__).parents[3] / "docs" / "sweeps.md").read_text()
FILES = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", MANUAL, re.DOTALL))
BLOCKER, MATCHER = FILES["neighbours/neighbours.py"], FILES["~/.erflow/methods/overlap.py"]
SWEEP, BLOCK = (shlex.split(line) for line in re.findall(r"^erflow (.* sorted\b.*)", MANUAL, re.MULTILINE))


@pytest.fixture
def site(own_workspace, monkeypatch):
    """A folder of installed packages that only this test sees, with `customers.csv` beside it."""
    monkeypatch.chdir(own_workspace)
    Path("customers.csv").write_text("id,name\n1,Ann Lee\n2,Zoe Ray\n3,Ann Lea\n4,Bo Chen\n")
    (site := own_workspace / "site").mkdir()
    monkeypatch.syspath_prepend(site)
    offered.cache_clear()
    with patch.dict(BLOCKERS.entries), patch.dict(MATCHERS.entries):
        yield site
    offered.cache_clear()
    for name, module in list(sys.modules.items()):
        if str(site) in str(vars(module).get("__file__") or vars(module).get("__path__")):
            del sys.modules[name]


def install(site, package, source, entry_point, group="blockers"):
    (site / f"{package}.py").write_text(source)
    (info := site / f"{package}-1.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[erflow.{group}]\n{entry_point}\n")


def block(name):
    return main(["block", "customers.csv", "--blocker", name, "--out", "candidates.csv"])


def test_the_manuals_package_blocks_and_sweeps_and_its_code_keys_its_stages(site, served):
    Path("neighbours").mkdir()
    for name in ("neighbours/pyproject.toml", "neighbours/neighbours.py"):
        Path(name).write_text(FILES[name])
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, "./neighbours"], check=True)

    assert main(BLOCK) == 0
    assert pd.read_csv("candidates.csv").query("left_id == 1")["right_id"].tolist() == [3, 4, 2]

    def sweep():
        done = served.run("erflow", *SWEEP, PYTHONPATH=str(site), ERFLOW_WORKERS="1")
        assert done.returncode == 0, done.stderr
        return done

    page = Path(sweep().stdout.splitlines()[-1].removeprefix("Report: "))
    recall = pd.read_csv(page.with_name("results.csv")).query("metric == 'recall_full'")
    best = recall.groupby("method")["value"].max()
    assert best["bm25"] > best["sorted"] > 0.5
    (site / "neighbours.py").write_text(BLOCKER.replace('" ".join(row)', '" ".join(row[::-1])'))
    page = Path(sweep().stdout.splitlines()[-1].removeprefix("Report: "))
    recall = pd.read_csv(page.with_name("results.csv")).query("metric == 'recall_full'")
    assert (recall.groupby("method")["value"].max() == best).to_dict() == {"bm25": True, "sorted": False}


def test_a_packages_matcher_is_listed_and_planned(site):
    install(site, "overlaps", MATCHER, "overlap = overlaps:Overlap", "matchers")
    with pytest.raises(UserError, match=r"Choose from: contrast, .*, overlap\."):
        plan_sweep(matchers=["overlop"])
    [planned] = plan_sweep(blockers=[], matchers=["overlap"]).matchers
    assert (planned.module, planned.settings) == ("overlaps", {"shortest": 2})


@pytest.mark.parametrize("package", ["regular", "namespace"])
def test_a_helper_elsewhere_in_the_package_is_part_of_the_key(site, package):
    (site / package).mkdir()
    if package == "regular":
        (site / package / "__init__.py").touch()
    (site / package / "method.py").write_text("from . import helper")
    (site / package / "helper.py").touch()
    assert {f"{package}.method", f"{package}.helper"} <= set(code_fingerprint([f"{package}.method"]))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def (", "Cannot load broken:SortedBlocker of the package broken: SyntaxError"),
        ("import absent_library", "No module named 'absent_library'"),
        ("raise SystemExit(0)", "SystemExit"),
        ("", "has no attribute 'SortedBlocker'"),
        ("SortedBlocker = 1", 'is no Blocker with name = "sorted"'),
        (BLOCKER.replace('"sorted"', '"other"'), 'is no Blocker with name = "sorted"'),
        (BLOCKER.replace("def retrieve", "def other"), "SortedBlocker lacks retrieve"),
    ],
    ids=["syntax", "import", "exit", "no class", "not a class", "another name", "unfinished"],
)
def test_a_broken_package_is_named_and_stops_nothing_else(site, capsys, source, message):
    install(site, "broken", source, "sorted = broken:SortedBlocker")
    assert block("sorted") == 2
    assert message in capsys.readouterr().err
    with pytest.raises(UserError, match=re.escape(message)):
        plan_sweep(blockers=["sorted"], matchers=[])
    assert block("bm25") == 0


def test_a_name_that_two_packages_offer_is_refused(site, capsys):
    for package in ("one", "two"):
        install(site, package, BLOCKER, f"sorted = {package}:SortedBlocker")
    assert block("sorted") == 2
    assert "package one and two:SortedBlocker of the package two" in capsys.readouterr().err


def test_a_package_is_found_beside_dask_which_changes_the_class_of_entry_points(site):
    pytest.importorskip("importlib_metadata")
    install(site, "neighbours", BLOCKER, "sorted = neighbours:SortedBlocker")
    assert block("sorted") == 0


def test_a_packages_blocker_hides_no_built_in_matcher(site):
    install(site, "rival", "raise SystemExit", "contrast = rival:Rival")
    assert plan_sweep(blockers=[], matchers=["contrast"]).matchers[0].module == "er_core.matching.contrast"
    with pytest.raises(UserError, match="There is no blocker 'contrast'"):
        plan_sweep(blockers=["contrast"], matchers=[])


def test_a_package_never_replaces_a_built_in_method(site):
    install(site, "rival", "raise SystemExit", "bm25 = rival:Rival")
    command = [sys.executable, "-c", "import er_core; er_core.block('customers.csv', blocker='bm25')"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": site}, capture_output=True, text=True)
    assert done.returncode == 0
    assert "Using erflow's own bm25. rival:Rival of the package rival" in done.stderr
