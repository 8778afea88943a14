import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from er_core.history.recording import with_latest_checkpoints
from er_core.matching.neural.checkpoints import checkpoint_file
from er_core.sweep.config import SweepConfig
from er_core.sweep.plan import plan_sweep


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A model hub on loopback, whose files hold its `revision`."""
    constants = pytest.importorskip("huggingface_hub.constants")
    state = SimpleNamespace(revision="a" * 40, lacks="nothing", status=200, requests=0)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            state.requests += 1
            lacking = self.path.endswith(state.lacks)
            self.send_response(404 if lacking else state.status)
            headers = {"X-Repo-Commit": state.revision, "ETag": state.revision, "Content-Length": "40"}
            for header in (headers | ({"X-Error-Code": "EntryNotFound"} if lacking else {})).items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(state.revision.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        yield state
        server.shutdown()


def plan_with(checkpoint):
    config = SweepConfig(methods={"cordel": {"checkpoint": checkpoint}})
    return plan_sweep(blockers=[], matchers=["cordel"], config=config)


@pytest.mark.parametrize("lacks", ["nothing", "config.json"])
def test_a_key_holds_the_revision_that_is_loaded_and_only_the_nightly_asks_again(own_workspace, hub, lacks):
    def keyed_and_loaded(plan):
        return plan.matchers[0].files["checkpoint"], checkpoint_file("team/model", "weights").read_text()

    hub.lacks = lacks
    assert keyed_and_loaded(plan_with("team/model")) == ("a" * 40,) * 2
    hub.revision, hub.requests = "b" * 40, 0
    assert keyed_and_loaded(plan_with("team/model")) == ("a" * 40,) * 2
    assert hub.requests == 0
    assert keyed_and_loaded(with_latest_checkpoints(plan_with("team/model"))) == ("b" * 40,) * 2

    hub.revision, hub.status, hub.lacks = "c" * 40, 403, "nothing"
    assert keyed_and_loaded(with_latest_checkpoints(plan_with("team/model"))) == ("b" * 40,) * 2


def test_a_key_follows_a_checkpoint_in_the_home_folder(own_workspace, monkeypatch):
    monkeypatch.setenv("HOME", str(own_workspace))
    (own_workspace / "model").mkdir()
    before = plan_with("~/model").matchers[0].files
    (own_workspace / "model" / "weights").write_text("new")
    assert plan_with("~/model").matchers[0].files != before
