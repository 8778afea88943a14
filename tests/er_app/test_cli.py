import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pytest

from er_app.cli import main

HEAVY = {"prefect", "torch", "great_expectations", "matplotlib", "sklearn", "lightgbm", "sqlalchemy"}


@pytest.fixture(autouse=True)
def people(own_workspace, monkeypatch):
    monkeypatch.chdir(own_workspace)
    path = own_workspace / "people.csv"
    path.write_text(
        "key|name\n007|Zoë Smith\n008|Zoë Smyth\n009|Bob Jones\n010|Bobby Jones\n", encoding="cp437"
    )
    return path


READING = ["--id", "key", "--separator", "|", "--encoding", "cp437"]


def imported_by(*arguments):
    script = "import sys; from er_app.cli import main\ntry: main()\nfinally: print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    return set(output.splitlines()[-1].split())


def test_help_imports_no_library():
    assert not imported_by("--help") & (HEAVY | {"numpy", "pandas", "pydantic", "rich"})


def test_block_reads_as_told_and_imports_nothing_heavy():
    assert not imported_by("block", "people.csv", "-k", "1", "--out", "pairs.csv", *READING) & HEAVY
    pairs = pd.read_csv("pairs.csv", dtype=str)
    assert list(pairs.columns) == ["left_id", "right_id", "rank", "score"]
    assert dict(pairs.to_numpy()[:, :2]) == {"007": "008", "008": "007", "009": "010", "010": "009"}


def test_block_never_overwrites_an_input(people, capsys):
    people.with_name("link.csv").symlink_to(people)
    with closing(sqlite3.connect("people.db")) as database:
        pd.DataFrame({"key": ["1", "2"], "name": ["a", "b"]}).to_sql("people", database)
    for source, out in [
        ("people.csv", "./people.csv"),
        ("people.csv", "link.csv"),
        ("sqlite:///people.db", "people.db"),
    ]:
        before = people.with_name(out.removeprefix("./")).read_bytes()
        assert main(["block", source, "--out", out, *READING]) == 2
        assert "one of the inputs" in capsys.readouterr().err
        assert people.with_name(out.removeprefix("./")).read_bytes() == before


def test_generate_writes_one_table_or_two(own_workspace):
    assert main(["generate", "--rows", "120", "--out", "one"]) == 0
    assert main(["generate", "--rows", "300", "--out", "two", "--kind", "products", "--tables", "2"]) == 0
    assert len(pd.read_csv("one/records.csv")) == len(pd.read_csv("one/entities.csv")) == 120
    assert len(pd.read_csv("two/tableA.csv")) + len(pd.read_csv("two/tableB.csv")) == 300


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("block absent.csv --out x.csv", "absent.csv"),
        ("block people.csv --out data", "is a folder"),
        ("generate --rows 0 --out x", "rows"),
        ("sweep --blockers bm52", "no blocker 'bm52'"),
        ("sweep --config absent.toml", "Cannot read absent.toml"),
        ("sweep --out people.csv", "output folder"),
        ("study stabillity", "no study 'stabillity'"),
        ("study stability --blockers bm25", "matchers only"),
    ],
)
def test_a_mistake_exits_with_2_and_one_line(arguments, message, capsys, own_workspace):
    assert main(arguments.split()) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (own_workspace / "home" / "prefect" / "prefect.db").exists()


def test_a_sweep_names_bad_data_and_an_unchanged_one_loads_no_method(served, shop, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", f"{served.url}/api")
    (shop.parent / "empty").mkdir()
    shutil.copy(shop / "tableA.csv", shop.parent / "empty")
    sweep = ["sweep", "--blockers", "bm25", "--matchers", "none", "--out", "out", "--datasets"]
    done = subprocess.run([served.commands / "erflow", *sweep, "empty,shop"], capture_output=True, text=True)

    assert done.returncode == 2
    assert "erflow: Ingest empty:" in done.stderr
    assert "Traceback" not in done.stderr
    assert done.stdout == f"Report: {shop.parent.parent / 'out' / 'report.html'}\n"
    assert imported_by(*sweep, "shop") & (HEAVY - {"sqlalchemy"} | {"numba"}) == {"prefect"}


def test_block_does_not_write_csv_under_a_workbooks_name(tmp_path, capsys):
    assert main(["block", "table.csv", "--out", str(tmp_path / "pairs.xlsx")]) == 2
    assert "block writes CSV" in capsys.readouterr().err


def test_block_takes_a_read_option_for_each_table(own_workspace):
    (own_workspace / "a.csv").write_text("sku,name\na1,red kettle\na2,blue lamp\n")
    (own_workspace / "b.csv").write_text("item,name\nb1,lamp blue\nb2,kettle red\n")
    assert main(["block", "a.csv", "b.csv", "--id", "sku", "--id", "item", "-k", "1", "--out", "p.csv"]) == 0
    assert dict(pd.read_csv("p.csv").to_numpy()[:, :2]) == {"a1": "b2", "a2": "b1"}
