import json
import shutil
import time

import pandas as pd
import pytest
from prefect.client.schemas.filters import FlowRunFilter

from er_core import dedupe, link
from er_core.data.generator import generate
from er_core.resolve.truth import evaluate_folder
from er_core.sweep.config import SweepConfig
from flows.benchmark_sweep import benchmark_sweep

pytestmark = pytest.mark.usefixtures("shop", "toy_methods", "prefect_client")


@pytest.fixture
def sweep(own_workspace):
    def run(datasets=("shop",), blockers=("overlap",), matchers=("jaccard",), seeds=1, **config):
        config.setdefault("label_free", False)
        out = own_workspace / "out"
        arguments = list(datasets), list(blockers), list(matchers), seeds
        state = benchmark_sweep(*arguments, config=SweepConfig(**config), out=str(out), return_state=True)
        return state, pd.read_csv(out / "results.csv", keep_default_na=False), out / "report.html"

    return run


def of_run(state):
    return FlowRunFilter(id={"any_": [state.state_details.flow_run_id]})


def tasks_that_ended(client, state, names):
    """Their states. The server records task runs a moment after they end, and not always in order."""
    for _ in range(1500):
        runs = client.read_task_runs(flow_run_filter=of_run(state))
        states = {run.name: run.state_name for run in runs if run.name in names and run.state.is_final()}
        if len(states) == len(names):
            break
        time.sleep(0.2)
    return states


def test_a_sweep_gives_a_row_for_each_seed_and_a_rerun_fits_nothing(sweep, toy_methods, prefect_client, shop):
    generate(shop.with_name("people"), 100)
    shutil.copytree(
        shop, shop.with_name("unlabelled"), ignore=shutil.ignore_patterns("train*", "valid*", "test*")
    )
    datasets = ["shop", "people", "unlabelled"]
    state, results, _ = sweep(datasets, seeds=2)

    assert state.is_completed()
    promised = "dataset,stage,method,blocker,trained_on,seed,k,metric,value,config"
    assert ",".join(results.columns) == f"{promised},threads"
    assert (results["threads"] != "").equals(results["metric"].str.endswith("_seconds"))
    assert not results.duplicated(["dataset", "stage", "method", "blocker", "seed", "k", "metric"]).any()
    assert results.groupby(["dataset", "stage"])["seed"].agg(set).to_dict() == {
        **{(name, "blocking"): {0, 1} for name in datasets},
        ("shop", "matching"): {0, 1},
        ("shop", "end_to_end"): {0, 1},
    }
    assert set(results.query("metric == 'recall_full'")["k"]) == {str(k) for k in range(1, 21)}
    assert set(results.query("stage == 'end_to_end'")["blocker"]) == {"overlap"}
    assert json.loads(results.query("stage == 'matching'")["config"].iloc[0])["cut"] == 0.4
    assert [given["seed"] for _, given in toy_methods.FITS if "seed" in given] == [0, 1]
    names = {
        "Ingest shop",
        "Build index overlap · shop",
        "Match candidates overlap + jaccard · shop · seed 1",
    }
    assert tasks_that_ended(prefect_client, state, names) == dict.fromkeys(names, "Completed")
    keys = {artifact.key for artifact in prefect_client.read_artifacts(flow_run_filter=of_run(state))}
    assert keys >= {
        "sweep-summary",
        "recall-curves",
        "blocking",
        "matching",
        "end-to-end",
        "seconds-per-stage",
    }

    toy_methods.FITS.clear()
    assert sweep(datasets, seeds=2)[1].equals(results)
    assert toy_methods.FITS == []


def test_a_passing_fault_is_retried_and_one_failed_cell_stops_no_other(sweep, toy_methods, prefect_client):
    variants = {
        "flaky": {"method": "overlap", "failures": 1},
        "broken": {"method": "overlap", "failures": 99},
        "refusing": {"method": "overlap", "refuses": "Mend the input."},
    }
    state, results, page = sweep(variants=variants)

    assert state.is_failed()
    assert "Train broken · shop; Train refusing · shop" in state.message
    fitted = [(method.failures, method.refuses) for method, given in toy_methods.FITS if "queries" in given]
    assert [fitted.count(kind) for kind in [(1, ""), (99, ""), (0, "Mend the input.")]] == [2, 3, 1]
    assert set(results.query("stage == 'end_to_end'")["blocker"]) == {"overlap", "flaky"}
    assert "Train broken · shop" in page.read_text()
    assert "ConnectionError: the line dropped" in page.with_name("errors.log").read_text()
    assert tasks_that_ended(prefect_client, state, {"Train broken · shop"}) == {
        "Train broken · shop": "Failed"
    }


def test_invalid_data_stops_only_its_data_set(sweep, shop):
    bad = shutil.copytree(shop, shop.with_name("bad"))
    pd.read_csv(bad / "train.csv").assign(label=7).to_csv(bad / "train.csv", index=False)
    state, results, page = sweep(["bad", "shop"], blockers=[])

    assert state.is_failed()
    assert set(zip(results["dataset"], results["stage"], strict=True)) == {("shop", "matching")}
    assert "Validate bad" in page.read_text()
    assert "train.csv" in page.read_text()


def test_a_sweep_in_which_everything_fails_still_reports(sweep, shop):
    (shop / "tableA.csv").unlink()
    state, results, page = sweep()
    assert state.is_failed()
    assert results.empty
    assert "is not a data set" in page.read_text()


def test_label_free_runs_agree_with_the_commands_and_are_reused(sweep, shop, prefect_client, own_workspace):
    people = shop.with_name("people")
    generate(people, 200)
    shutil.copytree(people, shop.with_name("unknown"), ignore=shutil.ignore_patterns("entities*"))
    datasets = ["shop", "people", "unknown"]
    state, results, page = sweep(datasets, blockers=[], seeds=2, label_free=True)

    assert state.is_completed()
    rows = results.query("stage == 'label_free' and metric == 'f1'")
    link(shop / "tableA.csv", shop / "tableB.csv").save(own_workspace / "linked")
    dedupe(people / "records.csv").save(own_workspace / "deduped")
    linked = evaluate_folder(own_workspace / "linked", shop / "matches.csv")["f1"]
    deduped = evaluate_folder(own_workspace / "deduped", people / "entities.csv")["f1"]
    assert rows[["dataset", "method", "seed", "value"]].to_numpy().tolist() == [
        [name, method, seed, pytest.approx(f1)]
        for name, method, f1 in [("shop", "link", linked), ("people", "dedupe", deduped)]
        for seed in (0, 1)
    ]
    assert "<h2>Label-free</h2>" in page.read_text()
    assert "label-free" in {a.key for a in prefect_client.read_artifacts(flow_run_filter=of_run(state))}
    assert sweep(datasets, blockers=[], seeds=2, label_free=True)[1].equals(results)  # seconds and all


def test_the_real_methods_run_end_to_end(sweep):
    state, results, _ = sweep(
        blockers=["ngram", "bm25"], matchers=["contrast", "cordel"], methods={"cordel": {"epochs": 1}}
    )
    assert state.is_completed()
    assert (results.query("metric == 'recall' and k == '20'")["value"] > 0.9).tolist() == [True, True]
    assert set(results.query("stage == 'end_to_end'")["blocker"]) == {"ngram", "bm25"}
    assert results.query("metric == 'f1_without_competition'")["method"].tolist() == ["contrast"]


MARKUP = "<img src=x onerror=alert(1)> *$a^$* | [link](x)"


def test_the_report_in_a_browser(sweep, shop, browser_page):
    shop.rename(shop.with_name("beer"))
    variants = {MARKUP: {"method": "overlap", "k": 3}, "refusing": {"method": "overlap", "refuses": MARKUP}}
    _, results, page = sweep(["beer"], variants=variants)
    requests = []
    browser_page.on("request", lambda request: requests.append(request.url))
    browser_page.goto(page.as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [page.as_uri()]
    assert browser_page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth > 0)") == [
        True
    ]
    assert browser_page.get_by_role("alert").locator("dd").inner_text() == MARKUP
    assert browser_page.get_by_role("cell", name=MARKUP, exact=True).count() > 0

    table = browser_page.locator("section", has_text="Beside the published figures")
    row = dict(
        zip(*(table.locator(cells).all_inner_texts() for cells in ("th[scope=col]", "tbody td")), strict=True)
    )
    ours = results.query("stage == 'matching'").set_index("metric")["value"]
    assert row["jaccard"] == f"{100 * ours['f1']:.1f}"
    assert row["jaccard when strict"] == f"{100 * ours['f1_when_strict']:.1f}"
    assert row["CorDEL-Sum"] == "88.9"
    assert "CorDEL-Sum" in table.locator("th.published").all_inner_texts()

    browser_page.set_viewport_size({"width": 390, "height": 800})
    assert browser_page.evaluate("document.documentElement.scrollWidth") <= 390


def test_an_artifact_in_prefects_ui_shows_names_as_text(sweep, served, prefect_client, browser_page):
    state, _, _ = sweep(matchers=[], variants={MARKUP: {"method": "overlap"}})
    artifacts = {a.key: a.id for a in prefect_client.read_artifacts(flow_run_filter=of_run(state))}
    requests = []
    browser_page.on("request", lambda request: requests.append(request.url))
    browser_page.goto(f"{served.url}/artifacts/artifact/{artifacts['blocking']}")
    browser_page.get_by_role("cell", name=MARKUP, exact=True).first.wait_for()
    browser_page.goto(f"{served.url}/artifacts/artifact/{artifacts['sweep-summary']}")
    browser_page.locator("p", has_text=MARKUP).first.wait_for()
    assert [url for url in requests if not url.startswith((served.url, "data:"))] == []
