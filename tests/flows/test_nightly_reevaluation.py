import json
import re
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pandas as pd
import pytest
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.flow_engine import run_flow
from prefect.schedules import Cron
from prefect.states import Pending

from er_app.cli import main
from er_core.history.store import workspace_history
from flows.nightly_reevaluation import nightly_reevaluation

pytestmark = pytest.mark.usefixtures("shop", "toy_methods", "prefect_client")

BLOCKING = {"datasets": ["shop"], "blockers": ["overlap"], "matchers": [], "seeds": 1}


def nightly(cut=0.4, refuses="", **parameters):
    config = {"label_free": False, "methods": {"jaccard": {"cut": cut}, "overlap": {"refuses": refuses}}}
    parameters = BLOCKING | {"matchers": ["jaccard"], "seeds": 2, "config": config} | parameters
    return nightly_reevaluation(**parameters, return_state=True)


@pytest.fixture
def webhook(monkeypatch):
    """A notification block, `name`, whose loopback server keeps the `messages` and answers with `status`."""
    state = SimpleNamespace(name="custom-webhook/alerts", messages=[], status=200)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            state.messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"])
            self.send_response(state.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        url = f"http://127.0.0.1:{server.server_port}/secret"
        block = CustomWebhookNotificationBlock(name="alerts", url=url, json_data={"text": "{{body}}"})
        block.save("alerts", overwrite=True)
        yield state
        server.shutdown()


def test_a_regression_fails_notifies_and_shows_until_it_is_accepted(webhook, prefect_client, browser_page):
    first = nightly(notify=webhook.name)
    assert first.is_completed()
    assert not webhook.messages

    fallen = nightly(cut=0.99, notify=webhook.name)
    assert fallen.is_failed()
    for text in (fallen.message, *webhook.messages):
        assert "jaccard · shop: matching f1 fell from" in text
        assert "Changed since run 1: settings (cut)" in text
        assert "erflow history accept 2" in text
    assert len(webhook.messages) == 1

    history = workspace_history()
    before, after = history.runs()
    assert {score.check.stage for score in after.scores if not score.computed} == {"blocking"}
    results = pd.read_csv(history.root / "runs" / "000001.csv.gz")
    f1 = results.query("stage == 'matching' and metric == 'f1'")["value"].tolist()
    assert [score.values for score in before.scores if score.check.measure == "matching f1"] == [
        pytest.approx(f1)
    ]
    assert before.libraries["pandas"] == pd.__version__

    browser_page.goto(f"file://{after.report}")
    assert browser_page.get_by_role("alert").get_by_role("listitem").count() == 2
    assert browser_page.get_by_alt_text("matching f1 on shop").evaluate("image => image.naturalWidth")
    assert browser_page.get_by_role("cell", name="▼").count() == 2
    of_run = FlowRunFilter(id={"any_": [fallen.state_details.flow_run_id]})
    artifacts = {
        artifact.key: artifact.data for artifact in prefect_client.read_artifacts(flow_run_filter=of_run)
    }
    assert artifacts["nightly-trends"].count("data:image/png") == 3
    assert list(json.loads(artifacts["trend-table"])[0]) == ["Cell", "Measure", "Run 2", "Run 1"]

    webhook.status = 500
    again = nightly(cut=0.99, notify=webhook.name)
    assert "RegressionError" in again.message
    assert not any(score.computed for score in history.runs()[-1].scores)
    assert main(["history", "accept"]) == 0
    assert nightly(cut=0.99).is_completed()


def test_changed_data_is_measured_again_and_a_lost_or_failed_cell_fails_the_run(shop, webhook):
    nightly(seeds=1)
    (shop / "test.csv").unlink()
    lost = nightly(seeds=1)
    assert re.search(r"jaccard · shop: matching f1 was \S+ and has no result", lost.message)
    assert "data (test.csv)" in lost.message
    blocking = [score.computed for score in workspace_history().runs()[-1].scores]
    assert blocking == [["evaluate"]] * 4

    failed = nightly(matchers=[], refuses="no such model", notify=webhook.name)
    assert "SweepFailedError" in failed.message
    assert "overlap · shop" in webhook.messages[0]
    assert "no such model" in workspace_history().runs()[-1].failures[0]


def test_a_wrong_block_is_refused_before_any_work(toy_methods):
    assert "Cannot load the block 'slack-webhook/none'" in nightly(notify="slack-webhook/none").message
    assert not toy_methods.FITS


def test_a_run_is_skipped_while_another_is_under_way(served, toy_methods, monkeypatch, prefect_client):
    """The second is a served one, whose process is its own."""
    monkeypatch.setenv("ERFLOW_HOME", str(served.folder / "workspace"))
    deployment = prefect_client.read_deployment_by_name("nightly-reevaluation/default")
    fit, others = toy_methods.OverlapBlocker.fit, []

    def fit_after_another_run(*arguments):
        other = prefect_client.create_flow_run_from_deployment(deployment.id)
        while not (state := prefect_client.read_flow_run(other.id).state).is_final():
            time.sleep(0.2)
        others.append(state.name)
        return fit(*arguments)

    monkeypatch.setattr(toy_methods.OverlapBlocker, "fit", fit_after_another_run)
    assert nightly_reevaluation(**BLOCKING).is_file()
    assert others == ["Skipped"]
    assert len(workspace_history().runs()) == 1


def test_a_week_of_missed_nights_is_made_up_by_one_run(prefect_client):
    now = datetime.now(UTC)
    schedule = Cron(f"0 {(now.hour + 12) % 24} * * *", "UTC")  # so that no run comes due during the test
    identity = nightly_reevaluation.to_deployment("missed", schedule=schedule, parameters=BLOCKING).apply()
    week = {
        "start_time": str(now - timedelta(days=7)),
        "end_time": str(now + timedelta(days=1)),
        "min_runs": 8,
    }
    prefect_client.request("POST", "/deployments/{id}/schedule", path_params={"id": identity}, json=week)
    by_hand = prefect_client.create_flow_run_from_deployment(identity)

    def scheduled():
        runs = prefect_client.read_flow_runs(deployment_filter=DeploymentFilter(id={"any_": [identity]}))
        return sorted((run for run in runs if run.auto_scheduled), key=lambda run: run.expected_start_time)

    taken = scheduled()[:2]  # as a worker with two slots would
    for run in taken:
        prefect_client.set_flow_run_state(run.id, Pending())
    for run in taken:
        run_flow(nightly_reevaluation, flow_run=run, parameters=run.parameters, return_type="state")

    assert [run.state_name for run in scheduled()[:8]] == ["Completed", *["Skipped"] * 6, "Scheduled"]
    assert prefect_client.read_flow_run(by_hand.id).state.is_scheduled()
    assert len(workspace_history().runs()) == 1
    prefect_client.delete_deployment(identity)
