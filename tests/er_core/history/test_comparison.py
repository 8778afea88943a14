import numpy as np
import pytest
from scipy.stats import ttest_ind

from er_core.errors import UserError
from er_core.history.comparison import acceptance_of, compare
from er_core.history.wording import regression_lines


def statuses(runs, acceptances=()):
    return {verdict.check.method: verdict.status for verdict in compare(runs, acceptances)}


@pytest.mark.parametrize(
    ("nights", "status"),
    [
        ([90], "new"),
        ([90, 89.5], "steady"),
        ([90, 89.4], "regressed"),
        ([[86, 90, 94], [83, 87, 91]], "steady"),
        ([[89.9, 90, 90.1], [86.9, 87, 87.1]], "regressed"),
        ([[89, 90, 91], [89, 90, 30]], "regressed"),  # one seed collapses
        ([[100, 100, 100], [100, 100, 98]], "steady"),
        ([[90], [88.5]], "steady"),
        ([[90], [87]], "regressed"),
        ([[90], [70, 80, 90]], "regressed"),
        ([[89, 90, 91], [87]], "steady"),
        ([[89, 90, 91], [80]], "regressed"),
        ([90, 80, 80], "regressed"),  # it does not become the baseline
        ([90, 80, 90], "steady"),
        ([90, 89.8, 89.6, 89.4], "regressed"),  # drift
        ([80, 90], "improved"),
        ([80, 90, 90], "steady"),
        ([80, 90, 85], "regressed"),  # a gain is kept
        ([90, 90.4, 89.6], "steady"),  # luck is not
        ([[79, 80, 81], [95], [79, 80, 81]], "steady"),  # nor is a gain on fewer seeds
        ([90, None], "missing"),
        ([90, None, 80], "regressed"),
        ([90, {"other": 1}], None),
        ([90, {"other": 1}, 80], "regressed"),
    ],
)
def test_verdicts(runs_of, nights, status):
    assert statuses(runs_of(*nights)).get("m") == status


def test_the_margin_is_a_pooled_t_test_that_chance_seldom_fails(runs_of):
    old, new = np.random.default_rng(0).normal(80, 2, (2, 1500, 3))
    alarms, found = (
        np.array([statuses(runs_of(list(a), list(b - drop)))["m"] for a, b in zip(old, new, strict=True)])
        == "regressed"
        for drop in (0, 10)
    )
    uncapped = new.std(axis=1) <= 3 * old.std(axis=1)
    assert (found == (ttest_ind(old, new - 10, axis=1).statistic > 4))[uncapped].all()
    assert alarms.mean() < 0.02
    assert found.mean() > 0.9


def test_changed_data_is_still_compared_and_named_with_all_else_that_changed(runs_of):
    runs = runs_of(90, 80, data={"d": {"test.csv": "b"}}, libraries={"numpy": "2.1"})
    assert regression_lines(runs[-1], compare(runs)) == [
        "m · d: matching f1 fell from 90.0 to 80.0 (margin 0.5). "
        "Changed since run 1: data (test.csv); libraries (numpy 2.0 → 2.1)."
    ]


def test_a_trial_of_other_settings_or_another_profile_leaves_no_baseline_behind(runs_of):
    runs = runs_of(80, 90, 80)
    runs[1].methods["m"].settings["epochs"] = 100
    assert statuses(runs) == {"m": "steady"}
    assert statuses(runs_of(80, None, profile="paper")) == {}


def test_accepting_moves_only_the_baselines_that_regressed(runs_of):
    nights = [{"a": 90, "b": 90, "c": 90}, {"a": 80, "b": 80, "c": 89.6}, {"a": 80, "b": 80, "c": 89.2}]
    runs = runs_of(*nights)

    def after(**options):
        return list(statuses(runs, [acceptance_of(runs[1], compare(runs[:2]), **options)]).values())

    assert after() == ["steady", "steady", "regressed"]
    assert after(text="b ·") == ["regressed", "steady", "regressed"]
    assert after(everything=True) == ["steady"] * 3


def test_a_retired_cell_keeps_its_baseline_and_a_failed_one_cannot_be_retired(runs_of):
    runs = runs_of(90, None, None, 70, None)
    accepted = [acceptance_of(runs[1], compare(runs[:2]))]
    assert [statuses(runs[:count], accepted).get("m") for count in (3, 4, 5)] == [
        None,
        "regressed",
        "missing",
    ]
    runs = runs_of(90, None, failures=["Train m: broken"])
    assert statuses(runs) == {"m": "failed"}
    with pytest.raises(UserError, match="no regression to accept"):
        acceptance_of(runs[1], compare(runs))
