import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from er_core.errors import UserError
from er_core.sweep.plan import plan_sweep

MANUAL = Path(__file__).parents[3] / "docs" / "own-methods.md"


@pytest.fixture
def methods(own_workspace):
    (own_workspace / "home" / "methods").mkdir(parents=True)
    return own_workspace / "home" / "methods"


def test_the_manuals_file_runs_in_a_sweep_and_an_edit_is_noticed(methods, shop, served, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", f"{served.url}/api")
    source = re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    (methods / "unused.py").write_text("raise SystemExit")

    def f1(code):
        (methods / "overlap.py").write_text(code)
        options = [
            "--datasets",
            "shop",
            "--blockers",
            "none",
            "--matchers",
            "overlap",
            "--out",
            methods / "out",
        ]
        (methods / "sweep.toml").write_text("label_free = false")
        subprocess.run(
            [served.commands / "erflow", "sweep", *options, "--config", methods / "sweep.toml"], check=True
        )
        return pd.read_csv(methods / "out" / "results.csv").query("metric == 'f1'")["value"].mean()

    assert f1(source) > f1(source.replace("len(a & b)", "0 * len(a & b)")) + 0.1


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
