import re
from pathlib import Path

import pytest

from er_core.errors import UserError
from er_core.sweep.config import SweepConfig, read_config
from er_core.sweep.plan import plan_sweep


@pytest.fixture
def plan_with(own_workspace, toy_methods):
    def plan(text, **asked):
        path = own_workspace / "sweep.toml"
        path.write_text(text)
        return plan_sweep(config=read_config(path, SweepConfig), **asked)

    return plan


def test_the_default_sweep_holds_the_baselines_and_no_slow_method(plan_with):
    plan = plan_with("")
    assert [method.label for method in plan.blockers + plan.matchers] == [
        "ngram",
        "bm25",
        "contrast",
        "cordel",
    ]


def test_a_variant_builds_on_its_methods_settings_and_those_on_the_sweeps(plan_with):
    text = """
    k = 7
    methods.overlap = {failures = 2, query = "B"}
    variants.deep = {method = "overlap", k = 50, supervised = true}
    variants.strict = {method = "jaccard", cut = 0.9}
    """
    plan = plan_with(text, blockers=["overlap"], matchers=["none"])
    described = [
        (m.label, m.search.k, m.search.query, m.settings["failures"], m.uses_labels) for m in plan.blockers
    ]
    assert described == [("overlap", 7, "B", 2, False), ("deep", 50, "B", 2, True)]
    assert plan.matchers == []


def test_label_free_runs_unless_turned_off_or_without_matchers(plan_with):
    assert plan_with("", matchers=["jaccard"]).label_free
    assert not plan_with("label_free = false", matchers=["jaccard"]).label_free
    assert not plan_with("", matchers=["none"]).label_free


def test_the_profile_changes_a_methods_settings(plan_with):
    assert (
        plan_with("", matchers=["cordel"], profile="paper").matchers[0].settings["embeddings"] == "fasttext"
    )


def test_the_example_in_the_manual_is_a_valid_config(plan_with):
    manual = (Path(__file__).parents[3] / "docs" / "sweeps.md").read_text()
    plan = plan_with(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
    assert "bm25_reversed" in [method.label for method in plan.blockers]


@pytest.mark.parametrize(
    ("text", "asked", "message"),
    [
        ("k = 0", {}, "k: Input should be greater"),
        ("kay = 3", {}, "kay: there is no such setting"),
        ("k = ", {}, "not valid TOML"),
        ("methods.cordel.learning_rat = 1", {}, "no setting 'learning_rat'"),
        ("methods.cordel.epochs = 'many'", {"matchers": []}, "epochs"),
        ("methods.cordel.learning_rate = -1", {}, "must be above 0"),
        ("methods.cordel.k = 3", {}, "no setting 'k'"),
        ("methods.bm25.query = 'C'", {}, "bm25: query"),
        ("methods.bm52.k = 3", {}, "no method 'bm52'"),
        ("variants.mine.k = 3", {}, "variants.mine.method"),
        ("variants.bm25.method = 'ngram'", {}, "a name that no method has"),
        ("", {"blockers": ["cordel"]}, "no blocker 'cordel'"),
        ("", {"datasets": ["bear"]}, "no data set"),
        ("", {"datasets": []}, "at least one data set"),
        ("", {"seeds": 0}, "at least 1"),
        ("", {"blockers": ["none"], "matchers": []}, "nothing to measure"),
    ],
)
def test_a_bad_request_is_refused(plan_with, text, asked, message):
    with pytest.raises(UserError, match=message):
        plan_with(text, **asked)
