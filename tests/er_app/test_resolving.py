import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from er_app.cli import main

pytestmark = pytest.mark.usefixtures("in_shop")


@pytest.fixture
def in_shop(shop, monkeypatch):
    monkeypatch.chdir(shop)


@pytest.fixture
def erflow(capsys):
    def run(*arguments, status=0):
        assert main([str(argument) for argument in arguments]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_link_loads_nothing_heavy_and_evaluate_scores_it(erflow):
    script = "import sys; from er_app.cli import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, "link", "tableA.csv", "tableB.csv", "--out", "out"]
    *summary, modules = subprocess.check_output(command, text=True).splitlines()

    assert not {"prefect", "great_expectations", "matplotlib", "sklearn", "lightgbm"} & set(modules.split())
    assert f"tableA.csv as source 1: {len(pd.read_csv('tableA.csv'))} records (CSV" in summary[0]
    assert f"Matches     {len(pd.read_csv('out/matches.csv'))} of" in "\n".join(summary)
    metrics = json.loads(erflow("evaluate", "out", "--truth", "matches.csv", "--json"))
    assert metrics["f1"] > 0.7
    assert f"F1 {metrics['bcubed_f1']:.4f}" in erflow("evaluate", "out", "--truth", "matches.csv")


def test_two_tables_of_one_database_with_their_own_ids_and_names(erflow):
    left, right = (pd.read_csv(f"table{side}.csv", dtype=str) for side in "AB")
    column = left.columns[1]
    with closing(sqlite3.connect("shop.db")) as database:
        left.rename(columns={"id": "sku"}).to_sql("ours", database, index=False)
        right.rename(columns={column: "a, b"}).to_sql("theirs", database, index=False)
    options = ["--table", "ours", "--table", "theirs", "--id", "sku", "--id", "", "--align", f"{column}=a, b"]
    assert f"{column} = a, b" in erflow("link", "shop.db", "shop.db", "--out", "db", *options)
    erflow("link", "tableA.csv", "tableB.csv", "--out", "csv")
    assert Path("db/clusters.csv").read_text() == Path("csv/clusters.csv").read_text()
    assert "Left out    " in erflow(
        "link", "shop.db", "shop.db", "--out", "db", *options, "--ignore", r"a\, b"
    )


def test_a_sheet_filled_in_where_it_lies_is_used_and_kept(erflow):
    command = ["link", "tableA.csv", "tableB.csv", "--out", "out"]
    erflow(*command)
    sheet = pd.read_csv("out/review.csv", dtype=str)
    sheet.loc[:2, "label"] = "0"
    sheet.to_csv("out/review.csv", index=False)
    summary = erflow(*command, "--labels", "out/review.csv")

    assert "with 3 labels" in summary
    assert "your review.csv as out/review-kept-1.csv" in summary
    assert pd.read_csv("out/review-kept-1.csv", dtype=str).equals(sheet)
    assert not set(sheet["pair_key"][:3]) & set(pd.read_csv("out/review.csv")["pair_key"])


def test_a_link_keeps_its_ids_and_answers_when_the_tables_are_swapped(erflow):
    erflow("link", "tableA.csv", "tableB.csv", "--out", "out", "--merge", "*=source:2")
    pd.read_csv("out/review.csv", dtype=str)[:2].assign(label="0").to_csv("out/review.csv", index=False)
    assert "with 2 labels" in erflow("link", "tableB.csv", "tableA.csv", "--previous", "out", "--out", "next")
    before, after = pd.read_csv("out/tables/1.csv"), pd.read_csv("next/tables/2.csv")
    assert (before["entity_id"] == after["entity_id"]).mean() > 0.9


def test_explain_needs_only_the_folder_and_prints_records_as_text(erflow):
    for side, name in zip(
        "AB", ["[bold]Acme\x1b[2J kettle steel", "[bold]Acme\x1b[2J kettle zinc"], strict=True
    ):
        table = pd.read_csv(f"table{side}.csv", dtype=str).assign(id=lambda table: table.index)
        table.loc[0, table.columns[1]] = name
        table.to_csv(f"{side}.csv", index=False)
    erflow("dedupe", "A.csv", "B.csv", "--sources", "a,b", "--out", "deduped")
    erflow("link", "A.csv", "B.csv", "--out", "linked")
    for side in "AB":
        Path(f"{side}.csv").unlink()

    shown = erflow("explain", "deduped", "a:0", "b:0")
    assert all(text in shown for text in ["[bold]Acme\\x1b[2J", "[steel]", "[zinc]", "'0' of source b"])
    assert "SOURCE:ID, such as a:0" in erflow("explain", "deduped", "0", "1", status=2)
    assert "no id '999' in B.csv" in erflow("explain", "deduped", "a:0", "b:999", status=2)
    left, right, score = pd.read_csv("linked/matches.csv", dtype=str).iloc[0, :3]
    assert f"Score {float(score):.4f}. The records are in one entity" in erflow(
        "explain", "linked", left, right
    )
    assert "No score" in erflow("explain", "linked", "1:1", "1:2")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("link tableA.csv tableB.csv --out .", "matches.csv is not part of an erflow result"),
        ("dedupe tableA.csv --out tableA.csv/out", "not a folder"),
        ("dedupe tableA.csv --out out --id a --id b", "Give --id once"),
        ("dedupe tableA.csv --out out --align a=b", "only one"),
        ("dedupe tableA.csv --out out --model .", "missing"),
        ("evaluate . --truth matches.csv", "holds no result"),
        ("explain absent 1 2", "holds no result"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(erflow, arguments, message):
    before = set(Path().iterdir())
    [line] = erflow(*arguments.split(), status=2).splitlines()
    assert message in line
    assert set(Path().iterdir()) == before
