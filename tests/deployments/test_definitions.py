from pathlib import Path

import pytest
import yaml

from deployments.definitions import deployments
from er_app.cli import main
from er_core.history.settings import NightlyParameters, nightly_settings
from flows.benchmark_sweep import benchmark_sweep
from flows.nightly_reevaluation import nightly_reevaluation


def described(deployment):
    schedules = [
        {"slug": entry.slug, "cron": entry.schedule.cron, "timezone": entry.schedule.timezone}
        for entry in deployment.schedules or []
    ]
    fields = {name: getattr(deployment, name) for name in ("name", "entrypoint", "description", "parameters")}
    return fields | {"schedules": schedules}


def nightly(*settings):
    served = deployments(nightly_settings(*settings))
    return next(one for one in served if one.flow_name == "nightly-reevaluation")


def test_prefect_yaml_holds_the_deployments_that_are_served():
    listed = yaml.safe_load((Path(__file__).parents[2] / "prefect.yaml").read_text())["deployments"]
    assert [{"parameters": {}, "schedules": []} | entry for entry in listed] == [
        described(deployment) | {"work_pool": {"name": "erflow"}} for deployment in deployments()
    ]


def test_the_nightly_and_its_file_take_every_parameter_of_a_sweep():
    parameters = set(nightly_reevaluation.parameters.properties)
    assert parameters == set(NightlyParameters.model_fields)
    assert parameters >= set(benchmark_sweep.parameters.properties) - {"out"}


def test_the_settings_reach_the_deployment(own_workspace):
    file = own_workspace / "nightly.toml"
    file.write_text('blockers = ["bm25"]\nmatchers = []\nnotify = "slack-webhook/a"\n[config]\nk = 10\n')
    deployment = described(nightly("30 1 * * 1-5", "Europe/Berlin", file))
    assert deployment["schedules"] == [
        {"slug": "nightly", "cron": "30 1 * * 1-5", "timezone": "Europe/Berlin"}
    ]
    assert deployment["parameters"] == {
        "blockers": ["bm25"],
        "matchers": [],
        "notify": "slack-webhook/a",
        "config": {"k": 10},
    }


def test_each_start_replaces_the_schedule_of_the_last(prefect_client):
    def registered(cron):
        identity = nightly(cron, None, None).model_copy(update={"name": "restarted"}).apply()
        return prefect_client.read_deployment(identity)

    starts = [registered(cron) for cron in ("0 3 * * *", "off", "0 4 * * *")]
    active = [[entry.schedule.cron for entry in start.schedules if entry.active] for start in starts]
    assert active == [["0 3 * * *"], [], ["0 4 * * *"]]
    prefect_client.delete_deployment(starts[0].id)


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--cron", "nightly", "five fields"),
        ("--cron", "", "five fields"),
        ("--cron", "0 25 * * *", "bad hour"),
        ("--cron", "0 2 31 2 *", "bad day-of-month"),
        ("--cron", "0 2 LW * *", "does not know LW"),
        ("--timezone", "Berlin", "no time zone 'Berlin'"),
        ("--nightly", 'dataset = ["beer"]', "dataset: there is no such setting"),
        ("--nightly", 'datasets = ["bear"]', "Did you mean beer"),
        ("--nightly", 'blockers = ["bm26"]', "no blocker 'bm26'"),
        ("--nightly", "tolerance = 2", "tolerance"),
        ("--nightly", 'notify = "alerts"', "notify"),
    ],
)
def test_a_bad_setting_is_refused_before_a_server_starts(own_workspace, capsys, option, value, message):
    if option == "--nightly":
        (own_workspace / "nightly.toml").write_text(value)
        value = str(own_workspace / "nightly.toml")
    assert main(["serve", "--port", "0", option, value]) == 2
    assert message in capsys.readouterr().err
    assert not (own_workspace / "home" / "prefect").exists()
