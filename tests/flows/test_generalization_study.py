import json
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import pandas as pd
import pytest
from prefect.client.schemas.filters import LogFilter
from prefect.logging.handlers import APILogWorker

from er_app.progress import showing_progress
from er_core.data.generator import generate
from er_core.study.plan import StudyConfig
from flows.generalization_study import generalization_study

pytestmark = pytest.mark.usefixtures("shop", "toy_methods", "prefect_client")
TABLES = Path(__file__).parents[2] / "benchmarks" / "tables.py"


@pytest.fixture
def study(own_workspace):
    def run(name, datasets, blockers=None, matchers=None, seeds=None, **config):
        out = own_workspace / "out"
        state = generalization_study(
            name,
            datasets,
            blockers,
            matchers,
            seeds,
            config=StudyConfig(**config),
            out=str(out),
            return_state=True,
        )
        return (
            state,
            pd.read_csv(out / "results.csv", na_values={"k": ""}, keep_default_na=False),
            out / "report.html",
        )

    return run


def fits(toy_methods, name="trained"):
    return [given for method, given in toy_methods.FITS if method.name == name]


def recorded(results, setting):
    rows = results[["dataset", "method", "trained_on", "config"]].drop_duplicates().to_numpy()
    return {(*cell,): json.loads(config)[setting] for *cell, config in rows}


def table_on(browser_page, title):
    section = browser_page.locator("section", has=browser_page.get_by_role("heading", name=title, exact=True))
    headings = section.locator("th[scope=col]").all_inner_texts()
    cells = (row.locator("td").all_inner_texts() for row in section.locator("tbody tr").all())
    return pd.DataFrame(cells, columns=headings)


def test_out_of_distribution_trains_once_and_redraws_the_paper(study, shop, toy_methods, browser_page):
    generate(shop.with_name("people"), 200, tables=2)
    config = {"train_on": "shop", "variants": {"untrained": {"method": "trained", "steps": 0}}}
    state, results, page = study("out-of-distribution", ["shop", "people"], ["overlap", "trained"], **config)

    assert state.is_completed()
    assert [("title" in given["queries"], given["matches"]) for given in fits(toy_methods)] == [
        (True, None)
    ] * 2
    assert recorded(results, "checkpoint") == {
        **{(name, "overlap", name): None for name in ("shop", "people")},
        **{
            (name, label, "shop"): "toy-backbone"
            for name in ("shop", "people")
            for label in ("trained", "untrained")
        },
    }
    assert set(recorded(results, "supervision").values()) == {"none"}
    recall = results.query("metric == 'recall'").pivot(
        index=["dataset", "k"], columns="method", values="value"
    )
    assert recall["untrained"].equals(recall["overlap"])
    assert not recall["trained"].equals(recall["overlap"])

    browser_page.goto(page.as_uri())
    assert browser_page.get_by_role("heading", level=1).inner_text() == "Out-of-distribution study"
    assert browser_page.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth && i.alt)") == [
        "Recall on shop: labelled matches",
        "Recall on people, trained on shop: labelled matches",
    ]
    training = table_on(browser_page, "Training seconds").set_index("Trained on")
    assert (training != "").to_dict("list") == {"overlap": [1, 1], "trained": [1, 0], "untrained": [1, 0]}
    for title, metric in [("Indexing seconds", "index_seconds"), ("Retrieval seconds", "retrieve_seconds")]:
        rows = results.query(f"dataset == 'people' and method == 'trained' and metric == '{metric}'")
        [(seconds, threads)] = rows[["value", "threads"]].to_numpy()
        assert table_on(browser_page, title)["trained"][1] == f"{seconds:.2f} ({threads})"

    printed = subprocess.check_output(
        [sys.executable, TABLES, *[page.with_name("results.csv")] * 2], text=True
    )
    at_k = " | ".join(f"{100 * recall['trained']['people', k]:.1f}" for k in (1, 5, 10, 20))
    assert f"| people | labelled matches | trained | shop | {at_k} |\n" in printed

    toy_methods.FITS.clear()
    assert study("out-of-distribution", ["people"], ["trained"], **config)[0].is_completed()
    assert toy_methods.FITS == []


def test_labels_learned_on_one_set_are_not_left_out_of_another(study, shop):
    generate(shop.with_name("twin"), 400, kind="products", tables=2, seed=5)  # the same ids and labels
    config = {"train_on": "shop", "methods": {"trained": {"supervised": True, "steps": 0}}, "k": 1}
    _, results, _ = study("out-of-distribution", ["shop", "twin"], ["overlap", "trained"], **config)
    recall = results.query("metric == 'recall'").set_index(["dataset", "method"])["value"]
    assert recall["twin", "trained"] == recall["twin", "overlap"] != recall["shop", "trained"]
    assert recorded(results, "supervision")["twin", "trained", "shop"] == "labels"


def test_in_distribution_counts_recall_with_and_without_the_training_clusters(study, shop, toy_methods):
    people, other = shop.with_name("people"), shop.with_name("other")
    generate(people, 200)
    generate(other, 60, kind="products")
    pd.read_csv(other / "entities.csv").assign(entity=[0] * 50 + [1] * 10).to_csv(
        other / "entities.csv", index=False
    )
    config = {"training_clusters": 12, "mixed": ["other"], "k": 2, "methods": {"trained": {"steps": 0}}}
    state, results, page = study("in-distribution", ["people"], ["overlap", "trained"], **config)

    assert state.is_completed()
    names = ["people_training", "people", "other"]
    assert recorded(results, "supervision") == {
        **{(name, "overlap", name): "none" for name in names},
        **{(name, "trained", "people_training"): "labels" for name in names},
    }
    entity = pd.read_csv(people / "entities.csv", dtype=str).set_index("id")["entity"].to_dict()
    true = {frozenset(pair) for pair in combinations(entity, 2) if entity[pair[0]] == entity[pair[1]]}
    [given] = fits(toy_methods)
    learned = {entity[id_] for id_ in given["queries"].index}
    shown = [frozenset(pair) for pair in given["matches"].to_numpy()]
    assert len(learned) == 12
    assert sorted(map(sorted, shown)) == sorted(sorted(pair) for pair in true if entity[min(pair)] in learned)

    _, records, capped = (given["queries"] for given in fits(toy_methods, "overlap"))
    assert (len(records), len(capped)) == (200, 30)
    candidates = toy_methods.OverlapBlocker().block(records, None, 2)
    found = {frozenset(pair) for pair in candidates[["left_id", "right_id"]].to_numpy()}
    for metric, truth in [("recall_with_training", true), ("recall_full", true - set(shown))]:
        values = results.query(f"dataset == 'people' and metric == '{metric}' and k == 2")["value"]
        assert values.tolist() == [pytest.approx(len(found & truth) / len(truth))] * 2
    assert results.query("dataset == 'people_training' and metric == 'recall_full'").empty
    assert "the 12 training clusters among them" in page.read_text()


def test_stability_reports_ten_seeds_and_names_a_set_without_labels(study, shop, toy_methods, browser_page):
    generate(shop.with_name("people"), 50)
    state, results, page = study("stability", ["people", "shop"], matchers=["jaccard"])

    assert "Failed: Match people" in state.message
    assert [given["seed"] for given in fits(toy_methods, "jaccard")] == list(range(10))
    assert len({method.scratch for method, _ in toy_methods.FITS}) == 10
    browser_page.goto(page.as_uri())
    [row] = table_on(browser_page, "Stability").to_dict("records")
    prauc = 100 * results.query("metric == 'prauc'")["value"].mean()
    assert (row["Seeds"], row["PRAUC"], row["Parameters"]) == ("10", f"{prauc:.1f} ± 0.0", "1")


def test_training_resumes_and_shows_progress_and_a_missing_checkpoint_is_tried_once(
    study, shop, toy_methods, prefect_client, capsys, own_workspace
):
    generate(shop.with_name("people"), 100)
    config = {
        "methods": {"trained": {"crash_after": 2}},
        "variants": {"lost": {"method": "trained", "checkpoint": "nobody/nothing"}},
    }
    with showing_progress("Starting"):
        state, results, page = study("in-distribution", ["shop", "people"], ["trained"], **config)

    assert "Failed: Sample training clusters of shop; Train lost · people_training · seed 0." in state.message
    assert [given["resumed_at"] for given in fits(toy_methods)] == [0, 2, 0]
    assert set(results["method"]) == {"trained"}
    assert "nobody/nothing" in page.read_text()
    assert "cannot be a category" in page.read_text()
    assert not page.with_name("errors.log").exists()
    assert not list(own_workspace.rglob("step"))

    assert "Train trained · people_training · seed 0: step 3 of 3" in capsys.readouterr().err
    APILogWorker.drain_all()
    logs = prefect_client.read_logs(LogFilter(flow_run_id={"any_": [state.state_details.flow_run_id]}))
    assert [log.message for log in logs if log.message.startswith("step")] == [
        f"step {n} of 3" for n in (1, 2, 3)
    ]
