import os
import re
import signal
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd
import pytest
from prefect.client.schemas.filters import FlowRunFilter
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker

from er_core import UserError, dedupe, link
from er_core.blocking.shard import Shard
from er_core.data.database import redact
from er_core.resolve import steps
from er_core.resolve.shards import search
from er_core.workers.pool import Pool
from flows.passwords import WITH_PASSWORD
from flows.resolve import resolve
from tasks.sharding import search_shards

PASSWORD = "correct-horse-4711"


def files_with_the_password(*folders):
    APILogWorker.drain_all()
    EventsWorker.drain_all()
    files = (Path(at, name) for folder in folders for at, _, names in os.walk(folder) for name in names)
    return [path for path in files if "ui" not in path.parts and holds_the_password(path)]


def holds_the_password(path):
    with suppress(FileNotFoundError):  # the server and its last run still come and go
        return path.is_file() and PASSWORD.encode() in path.read_bytes()


def test_the_flow_retries_reuses_and_writes_what_the_library_does(
    shop, prefect_client, tmp_path, monkeypatch
):
    inputs, calls, learn = [str(shop / "tableA.csv"), str(shop / "tableB.csv")], [], steps.learn
    link(*inputs, threshold=0.9).save(tmp_path / "direct")

    def failing_once(*arguments):
        calls.append(arguments)
        if len(calls) == 1:
            raise ConnectionError("the disk went away")
        return learn(*arguments)

    monkeypatch.setattr(steps, "learn", failing_once)
    state = resolve(inputs, "link", return_state=True)
    assert state.result().is_relative_to(tmp_path / "home" / "runs")
    of_run = FlowRunFilter(id={"any_": [state.state_details.flow_run_id]})
    artifacts = {a.key: str(a.data) for a in prefect_client.read_artifacts(flow_run_filter=of_run)}
    assert set(artifacts) == {"input-checks", "resolve-summary", "scores", "entity-sizes"}
    assert "ExpectColumnValuesToBeUnique" in artifacts["input-checks"]

    resolve(inputs, "link", str(tmp_path / "flow"), threshold=0.9)
    assert len(calls) == 2
    for name in ("matches.csv", "clusters.csv", "review.csv", "report.html"):
        assert (tmp_path / "flow" / name).read_text() == (tmp_path / "direct" / name).read_text()

    resolve(inputs, "link", str(tmp_path / "applied"), model=str(tmp_path / "flow"), threshold=0.9)
    assert (tmp_path / "applied/clusters.csv").read_text() == (tmp_path / "flow/clusters.csv").read_text()


def test_a_rerun_of_the_flow_keeps_ids_and_answers(shop, prefect_client):
    table, out = pd.read_csv(shop / "tableA.csv", dtype=str), shop / "out"
    dedupe(table[:-5]).save(out)
    sheet = pd.read_csv(out / "review.csv", dtype=str)
    sheet.loc[0, "label"] = "1"
    sheet.to_csv(out / "review.csv", index=False)
    sheet[1:2].assign(label="0").to_csv(shop / "labels.csv", index=False)
    options = {"labels": [str(shop / "labels.csv")], "merge": {"*": "longest"}}
    dedupe(table, previous=out, **options).save(shop / "direct")

    resolve([str(shop / "tableA.csv")], out=str(out), **options)
    assert sorted(pd.read_csv(out / "answers_so_far.csv")["label"]) == [0, 1]
    for name in ("clusters.csv", "changes.csv", "merged.csv", "answers_so_far.csv"):
        assert (out / name).read_bytes() == (shop / "direct" / name).read_bytes()
    resolve([str(shop / "tableA.csv")], out=str(out), previous=str(shop / "direct"), fresh=True)
    assert (out / "clusters.csv").read_bytes() == (shop / "direct" / "clusters.csv").read_bytes()
    assert (out / "answers-kept-1.csv").exists()


def test_a_table_that_fails_validation_writes_nothing(own_workspace, prefect_client):
    (own_workspace / "blank.csv").write_text("id,name\n1,\n2,\n")
    with pytest.raises(UserError, match=r"blank\.csv failed validation"):
        resolve([str(own_workspace / "blank.csv")], out=str(own_workspace / "out"))
    assert not (own_workspace / "out").exists()


def test_the_deployment_runs_from_a_second_terminal(served, shop):
    parameters = [f'--param=inputs=["{shop / "tableA.csv"}"]', f"--param=out={shop / 'out'}"]
    done = served.run("prefect", "deployment", "run", "resolve/default", "--watch", *parameters)
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(pd.read_csv(shop / "out" / "clusters.csv")) == len(pd.read_csv(shop / "tableA.csv"))


def test_a_password_never_reaches_prefect(served, prefect_client, shop, own_workspace, monkeypatch):
    with closing(sqlite3.connect(shop / "shop.db")) as database:
        pd.read_csv(shop / "tableA.csv", dtype=str).to_sql("products", database, index=False)
    working = f"sqlite:///file:{shop / 'shop.db'}?uri=true&password={PASSWORD}"
    failing = f"sqlite://ann:{PASSWORD}@/{shop / 'shop.db'}"

    deployment = prefect_client.read_deployment_by_name("resolve/default")
    for address in (working, failing):
        with pytest.raises(UserError, match="env:NAME"):
            resolve([address])
        body = {"parameters": {"inputs": [address]}}
        refusal = served.request("POST", f"/deployments/{deployment.id}/create_flow_run", json=body)
        assert refusal.is_client_error
        assert "env:NAME" in refusal.text

    monkeypatch.setenv("SHOP_DB", working)
    assert "password=***" in resolve(["env:SHOP_DB"]).read_text()
    for value, message in [(failing, r"ann:\*\*\*@"), (PASSWORD, "must hold a database address")]:
        monkeypatch.setenv("SHOP_DB", value)
        with pytest.raises(UserError, match=message):
            resolve(["env:SHOP_DB"])
    assert files_with_the_password(served.folder, own_workspace) == []


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://ann:s3@cret@db/shop",
        "postgresql://db/shop?user=ann&PASSWORD=x",
        "mssql+pyodbc:///?odbc_connect=DSN%3Dshop%3BPWD%3Dx",
        "postgresql://ann@db:5432/shop",
        "sqlite:///tokens.db",
        "/data/a:b@c.csv",
    ],
)
def test_what_is_refused_is_what_a_message_would_hide(address):
    assert bool(re.search(WITH_PASSWORD, address)) == (redact(address) != address)


@pytest.mark.parametrize("mode", ["dedupe", "link"])
def test_a_sharded_job_gives_the_result_of_one_machine(
    shop, prefect_client, dask_cluster, tmp_path, monkeypatch, mode
):
    inputs, stages = [str(shop / "tableA.csv"), str(shop / "tableB.csv")], tmp_path / "home" / "stages" / "v1"
    {"dedupe": dedupe, "link": link}[mode](*inputs).save(tmp_path / "direct")

    def search_or_die(problem, span, index):
        """The first worker to search is killed within the stage, with its lock and its unfinished output."""
        from distributed import get_worker

        with suppress(FileExistsError), (tmp_path / "killed").open("x") as killed:
            killed.write(get_worker().name)
            Pool.call = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        return search(problem, span, index)

    if mode == "link":
        monkeypatch.setattr(search_shards, "fn", search_or_die)
    resolve(inputs, mode, str(tmp_path / "flow"), scheduler=dask_cluster.address)
    if mode == "link":
        assert dask_cluster.workers.pop((tmp_path / "killed").read_text()).wait(120) == -signal.SIGKILL
    for name in ("matches.csv", "clusters.csv", "review.csv"):
        assert (tmp_path / "flow" / name).read_text() == (tmp_path / "direct" / name).read_text()
    shards = [
        Shard.load(path.parent / "files") for path in stages.glob("resolve-index-shard/*/manifest.json")
    ]
    rows = [shard.records.rows for shard in shards]
    assert max(rows) <= sum(rows) // 2 + 1
    assert not (stages / "resolve-retrieve").exists()
