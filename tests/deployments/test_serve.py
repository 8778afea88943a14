from contextlib import suppress

import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from er_core.blocking.registry import BLOCKERS
from er_core.data.registry import BUILT_IN_DATASETS, PUBLIC_DATASETS
from er_core.matching.registry import MATCHERS
from er_core.study.plan import STUDIES


def test_the_deployments_are_registered_with_typed_parameters(prefect_client):
    default, public, nightly = map(
        prefect_client.read_deployment_by_name,
        ["benchmark-sweep/default", "benchmark-sweep/public", "nightly-reevaluation/default"],
    )
    parameters = default.parameter_openapi_schema["properties"]
    assert parameters["datasets"]["default"] == BUILT_IN_DATASETS
    assert parameters["profile"]["enum"] == ["cpu", "paper"]
    assert public.parameters == {"datasets": PUBLIC_DATASETS}
    assert [(entry.schedule.cron, entry.active) for entry in nightly.schedules] == [("0 2 * * *", True)]


def test_the_papers_and_their_studies_are_deployed(prefect_client):
    papers, study = map(
        prefect_client.read_deployment_by_name, ["benchmark-sweep/papers", "generalization-study/default"]
    )
    assert set(papers.parameters["blockers"]) >= {"sparkly", "colbert"}
    assert set(papers.parameters["matchers"]) >= {"cordel", "magellan"}
    assert set(papers.parameters["blockers"] + papers.parameters["matchers"]) <= {
        *BLOCKERS.names(),
        *MATCHERS.names(),
    }
    assert len(papers.parameters["datasets"]) == 8
    assert study.parameter_openapi_schema["properties"]["study"]["enum"] == list(STUDIES)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "{url}"}, 200),
        ({"Origin": "https://example.org"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "example.org"}, 403),
    ],
)
def test_other_web_origins_are_refused(served, headers, status):
    headers = {name: value.format(url=served.url) for name, value in headers.items()}
    assert served.request("POST", "/deployments/filter", headers=headers).status_code == status


def test_another_origin_cannot_open_the_event_stream(served):
    address = f"{served.url.replace('http', 'ws')}/api/events/out"
    with pytest.raises(InvalidStatus, match="403"):
        connect(address, origin="https://example.org", subprotocols=["prefect"], open_timeout=300)


def test_the_server_listens_on_loopback_with_telemetry_off(served):
    sockets = []
    for process in psutil.Process(served.process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # that of an earlier test's run may be ending
            sockets += process.net_connections()
    assert {connection.laddr.ip for connection in sockets if connection.status == "LISTEN"} == {"127.0.0.1"}
    assert served.request("GET", "/admin/settings").json()["server"]["analytics_enabled"] is False


def test_a_second_server_is_refused_in_the_same_workspace_or_on_the_same_port(served, tmp_path):
    again = served.run("erflow", "serve", "--port", "0")
    assert (again.returncode, again.stderr) == (
        2,
        f"erflow: This workspace is already served at {served.url}.\n",
    )
    taken = served.run("erflow", "serve", "--port", served.url.rpartition(":")[2], ERFLOW_HOME=str(tmp_path))
    assert taken.returncode == 2
    assert "--port" in taken.stderr
