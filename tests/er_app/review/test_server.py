import signal
import socket
import time

import pandas as pd
import psutil
import pytest
from starlette.testclient import TestClient

from er_app.cli import main
from er_app.review.api import create_app
from er_core.review.learner import Learner
from er_core.review.session import Session


def answer_next(review):
    pair = review.call("question")["pair"]
    keys = [pair["left"]["key"], pair["right"]["key"]]
    assert review.call("answer", pair=keys, label=0)["saved"]["pairs"] == [keys]
    return keys


def test_answers_outlast_a_kill_and_two_reviews_share_them(start_review, out):
    first, second = start_review(), start_review()
    listening = [
        c.laddr.ip for c in psutil.Process(first.process.pid).net_connections() if c.status == "LISTEN"
    ]
    assert listening == ["127.0.0.1"]
    asked = [answer_next(review) for review in (first, second, first)]
    assert "conflict" in second.call("answer", pair=asked[-1], label=1)
    asked.append(answer_next(first))
    first.process.kill()
    assert "Traceback" not in first.process.communicate(timeout=120)[0]  # the worker has this pipe too
    assert second.call("status")["answers"] == 4

    [worker] = psutil.Process(second.process.pid).children()
    worker.kill()
    asked.append(answer_next(second))
    while psutil.Process(second.process.pid).children() in ([], [worker]):
        time.sleep(0.1)
    second.call("finish")
    second.process.terminate()
    output = second.process.communicate(timeout=120)[0]
    assert (second.process.returncode, "Traceback" in output, "not yet" in output) == (0, False, False)
    answers = pd.read_parquet(out / "stored" / "answers.parquet")
    entity = pd.read_csv(out / "clusters.csv").set_index("id")["entity_id"]
    assert len(answers) == 5
    assert all(entity[left[1]] != entity[right[1]] for left, right in asked)


def test_a_busy_port_and_a_wrong_folder_are_named(out, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["review", str(out), "--port", str(taken.getsockname()[1])]) == 2
    assert "Choose another with --port" in capsys.readouterr().err
    assert main(["review", str(tmp_path / "nowhere")]) == 2
    assert "holds no result" in capsys.readouterr().err
    assert not (tmp_path / "nowhere").exists()


@pytest.fixture(scope="module")
def client(written):
    app = create_app(Session(written, Learner(written, 5)), "secret")
    return TestClient(app, base_url="http://127.0.0.1:8000")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://127.0.0.1:8000"}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Authorization": ""}, 403),
        ({"Authorization": "Bearer secre"}, 403),
        ({"Origin": "http://127.0.0.1:8001"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "other.test:8000", "Origin": "http://other.test:8000"}, 403),
        ({"Host": "127.0.0.1.other.test:8000"}, 403),
    ],
)
def test_only_our_own_page_with_the_token_gets_records(client, markup, headers, status):
    reply = client.post("/api/question", json={}, headers={"Authorization": "Bearer secret"} | headers)
    assert (reply.status_code, markup in reply.text) == (status, status == 200)
    assert reply.headers["content-security-policy"].startswith("default-src 'none'")
    assert reply.headers["cache-control"] == "no-store"


def test_a_malformed_call_saves_nothing(client):
    def post(name, **given):
        return client.post(f"/api/{name}", headers={"Authorization": "Bearer secret"}, **given)

    pair = post("question", json={}).json()["pair"]
    keys = [pair["left"]["key"], pair["right"]["key"]]
    for body in ([], {}, {"pair": keys, "label": 2}, {"pair": keys[:1], "label": 1}):
        assert post("answer", json=body).status_code == 400
    assert post("answer", content="{").status_code == 400
    assert post("answer", json={"pair": [keys[0], ["1", "unknown", ""]], "label": 1}).status_code == 410
    assert post("status", json={}).json()["answers"] == 0
