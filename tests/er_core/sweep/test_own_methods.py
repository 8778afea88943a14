import re
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest

from er_core.digest import digest_file
from er_core.errors import UserError
from er_core.matching.registry import MATCHERS
from er_core.stages.code import code_fingerprint
from er_core.sweep.config import SweepConfig
from er_core.sweep.plan import plan_sweep
from flows.benchmark_sweep import benchmark_sweep

MANUAL = Path(__file__).parents[3] / "docs" / "sweeps.md"


@pytest.fixture
def methods(own_workspace):
    (own_workspace / "home" / "methods").mkdir(parents=True)
    return own_workspace / "home" / "methods"


def test_the_manuals_file_runs_in_a_sweep_and_keys_its_stages(methods, shop, prefect_client):
    (methods / "overlap.py").write_text(re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1])
    (methods / "unused.py").write_text("raise SystemExit")
    config = SweepConfig(label_free=False, methods={"overlap": {"shortest": 3}})
    with patch.dict(MATCHERS.entries):
        page = benchmark_sweep(["shop"], [], ["overlap"], config=config)
        fingerprint = code_fingerprint([MATCHERS.entries["overlap"].module])

    results = pd.read_csv(page.with_name("results.csv")).query("metric == 'prauc'")
    assert (results["value"] > 0.3).tolist() == [True] * 3  # chance is 0.13
    assert '"shortest": 3' in results["config"].iloc[0]
    assert digest_file(methods / "overlap.py") in fingerprint.values()


@pytest.mark.parametrize(
    ("body", "message"),
    [("name = 'other'", 'no Blocker or Matcher with name = "mine"'), ("name = 'mine'", "lacks")],
)
def test_an_unfinished_file_is_named(methods, body, message):
    (methods / "mine.py").write_text(
        f"from er_core.blocking.base import Blocker\nclass Mine(Blocker): {body}"
    )
    with pytest.raises(UserError, match=message):
        plan_sweep(blockers=["mine"], matchers=[])


def test_a_file_is_run_once_and_is_a_method_of_its_own_kind_only(methods, capsys):
    source = re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    (methods / "overlap.py").write_text(f"{source}\nprint('run')")
    with patch.dict(MATCHERS.entries):
        with pytest.raises(UserError, match="There is no blocker 'overlap'"):
            plan_sweep(blockers=["overlap"], matchers=[])
        assert MATCHERS.create("overlap").settings() == {"shortest": 2}
    assert capsys.readouterr().out == "run\n"
