"""Who can reach the server. Every server here listens on loopback."""

import base64
import json

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from deployments import supervisor
from deployments.loopback import is_loopback, local_url
from er_app.cli import main

PASSWORD = "correct horse"

FROM_A_PAGE = """async ([url, deployment]) => {
    const outcome = promise => promise.then(reply => reply.status, () => "refused");
    const start = `${url}/api/deployments/${deployment}/create_flow_run`;
    const body = JSON.stringify({name: "from-a-page", state: {type: "CANCELLED"}});
    const json = {method: "POST", headers: {"Content-Type": "application/json"}, body};
    const started = await outcome(fetch(start, json));
    await outcome(fetch(start, {method: "POST", mode: "no-cors", body: new Blob([body])}));
    const read = await outcome(fetch(`${url}/api/deployments/${deployment}`));
    const paths = ["events/out", "events/in", "logs/out"];
    const streams = await Promise.all(paths.map(path => new Promise(done => {
        const socket = new WebSocket(`${url.replace("http", "ws")}/api/${path}`, "prefect");
        socket.onopen = () => done("open");
        socket.onerror = () => done("refused");
    })));
    return [started, read, ...streams];
}"""


def test_a_page_of_another_origin_can_neither_read_nor_start_a_run(
    served, prefect_client, browser_page, download_server
):
    deployment = str(prefect_client.read_deployment_by_name("benchmark-sweep/default").id)

    def runs():
        named = {"flow_runs": {"name": {"any_": ["from-a-page"]}}}
        return served.request("POST", "/flow_runs/count", json=named).raise_for_status().json()

    download_server.body = f"<!doctype html><iframe src='{served.url}/'></iframe>".encode()
    for page in (download_server.url, download_server.url.replace("127.0.0.1", "localhost")):
        with browser_page.expect_response(f"{served.url}/") as framed:
            browser_page.goto(page)
        assert framed.value.status == 403
        assert browser_page.evaluate(FROM_A_PAGE, [served.url, deployment]) == ["refused"] * 5
    assert runs() == 0

    browser_page.goto(f"{served.url}/api/health")  # the same script does work from the server's own origin
    for _ in range(30):  # while SQLite is busy, a write gets 503, and Prefect's own clients try again
        before, answers = runs(), browser_page.evaluate(FROM_A_PAGE, [served.url, deployment])
        if (started := runs() - before) == 2:
            break
        browser_page.wait_for_timeout(500)
    assert (answers, started) == ([201, 200, "open", "open", "open"], 2)


@pytest.mark.parametrize(
    ("host", "password", "message"),
    [("0.0.0.0", "", "a password in ERFLOW_PASSWORD"), ("::", "", "a password"), ("", "", "a password"),
     ("0.0.0.0", "short", "at least 8"), ("127.0.0.1", "pässwörter", "ASCII")],
)  # fmt: skip
def test_serving_beyond_loopback_needs_a_password(
    own_workspace, monkeypatch, capsys, host, password, message
):
    monkeypatch.setattr(supervisor, "listen", lambda *_: pytest.fail("It went on to listen."))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setenv("ERFLOW_PASSWORD", password)
    assert main(["serve", "--host", host]) == 2
    assert message in capsys.readouterr().err


def test_addresses():
    hosts = ["127.0.0.1", "127.0.0.2", "::1", "localhost", "0.0.0.0", "127.0.0.1.example.org", "192.0.2.1"]
    assert [is_loopback(host) for host in hosts] == [True] * 4 + [False] * 3
    assert [local_url(host, 1) for host in ("0.0.0.0", "::")] == ["http://127.0.0.1:1", "http://[::1]:1"]


def basic(password):
    return {"Authorization": f"Basic {base64.b64encode(password.encode()).decode()}"}


def test_a_password_covers_the_api_the_streams_and_the_ui(serving, tmp_path, monkeypatch, request):
    monkeypatch.setenv("ERFLOW_PASSWORD", PASSWORD)
    with serving(tmp_path) as served, httpx.Client(base_url=f"{served.url}/api", timeout=300) as api:
        for path in ("/deployments/filter", "/flow_runs/filter", "/ui/flow_runs/history"):
            statuses = [
                api.post(path, headers=headers, json={}).status_code
                for headers in (
                    {},
                    basic("wrong horse"),
                    basic(PASSWORD) | {"Origin": "http://127.0.0.1:1"},
                    basic(PASSWORD) | {"Host": "erflow.example.org"},
                )
            ]
            assert statuses == [401, 401, 403, 200]
        assert PASSWORD not in api.get("/admin/settings", headers=basic(PASSWORD)).text + served.output

        streams = f"{served.url.replace('http', 'ws')}/api"
        for path in ("events/in", "events/out", "logs/out", "task_runs/subscriptions/scheduled"):
            with pytest.raises(InvalidStatus):
                connect(f"{streams}/{path}", open_timeout=300)
            with pytest.raises(ConnectionClosed):
                greet(f"{streams}/{path}", "wrong horse")
            assert greet(f"{streams}/{path}", PASSWORD) == {"type": "auth_success"}

        sweep = served.run("erflow", "sweep", "--blockers=bm25", "--matchers=none", ERFLOW_PASSWORD="")
        assert sweep.returncode == 2 and "needs its password" in sweep.stderr

        page = request.getfixturevalue("browser_page")
        page.goto(f"{served.url}/deployments")
        page.get_by_placeholder("admin:pass").fill(PASSWORD)
        assert "nightly-reevaluation" not in page.content()
        page.get_by_role("button", name="Login").click()
        page.get_by_text("nightly-reevaluation").first.wait_for()


def greet(address, password):
    with connect(address, subprotocols=["prefect"], open_timeout=300) as stream:
        stream.send(json.dumps({"type": "auth", "token": password}))
        return json.loads(stream.recv())
