import re
from pathlib import Path

import pytest

from er_core.errors import UserError
from er_core.study.plan import StudyConfig, plan_study
from er_core.sweep.config import read_config

pytestmark = pytest.mark.usefixtures("own_workspace", "toy_methods")


@pytest.mark.parametrize(("study", "supervised"), [("in-distribution", True), ("out-of-distribution", False)])
def test_only_the_trained_blockers_get_labels_and_only_in_distribution(study, supervised):
    config = StudyConfig(variants={"unlabelled": {"method": "trained", "supervised": False}})
    plan = plan_study(study, blockers=["overlap", "trained"], config=config).sweep
    assert [method.uses_labels for method in plan.blockers] == [False, supervised, False]


def test_the_mixed_set_is_downloaded_only_beside_a_wdc_category():
    assert plan_study("in-distribution", blockers=["overlap"]).mixed == ["wdc_mixed"]
    assert plan_study("in-distribution", ["generated_customers"], ["overlap"]).mixed == []


def test_stability_takes_ten_seeds_and_no_blocker():
    plan = plan_study("stability", blockers=["none"], matchers=["jaccard"]).sweep
    assert (plan.seeds, plan.blockers, plan.label_free) == (10, [], False)


def test_the_example_in_the_manual_is_a_valid_config(tmp_path):
    manual = (Path(__file__).parents[3] / "docs" / "sweeps.md").read_text()
    example = re.search(r"## Studies\n.*?```toml\n(.*?)```", manual, re.DOTALL)[1]
    (tmp_path / "study.toml").write_text(example.replace("sudowoodo", "trained"))  # spares importing torch
    config = read_config(tmp_path / "study.toml", StudyConfig)
    plan = plan_study("out-of-distribution", blockers=["bm25"], config=config).sweep
    assert [method.transfers for method in plan.blockers] == [False, True]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"matchers": ["jaccard"]}, "blockers only"),
        ({"blockers": ["none"]}, "nothing to measure"),
        ({"seeds": 0}, "at least 1"),
        ({"config": StudyConfig(train_on="abt")}, "no data set named 'abt'"),
        ({"config": StudyConfig(mixed=["wdc_sports_large"])}, "both a category and a mixed set"),
    ],
)
def test_a_bad_request_is_refused(asked, message):
    with pytest.raises(UserError, match=message):
        plan_study("in-distribution", **{"blockers": ["overlap"]} | asked)
