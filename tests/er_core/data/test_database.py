import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import traceback
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest
import sqlalchemy

from er_core.data.database import redact
from er_core.data.tables import ReadOptions, read_table
from er_core.errors import UserError

PASSWORD = "s3cret@/pass"
SCHEMA = """
    CREATE TABLE people (id INTEGER, name TEXT, zip TEXT, born DATE, score REAL);
    INSERT INTO people VALUES (1, 'Zoë 100%', '007', '1980-03-04', 2.0), (2, NULL, 'NA', NULL, 0.5);
    CREATE TABLE "Odd Name" (name TEXT);
    INSERT INTO "Odd Name" VALUES ('x');
"""
PEOPLE = {
    "1": {"name": "Zoë 100%", "zip": "007", "born": "1980-03-04", "score": "2"},
    "2": {"name": "", "zip": "NA", "born": "", "score": "0.5"},
}


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.executescript(SCHEMA)
    return f"sqlite:///{tmp_path / 'shop.db'}"


@pytest.fixture(scope="module")
def postgres():
    psycopg = pytest.importorskip("psycopg")
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        pytest.skip("PostgreSQL's initdb and pg_ctl are not installed")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    # Not tmp_path, which only its owner may enter.
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, capture_output=True)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)
        run("initdb", "-U", "ann", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync")
        run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F", "start")
        try:
            url = f"postgresql://ann:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/postgres"
            with psycopg.connect(url) as connection:
                connection.execute(SCHEMA)
            yield url
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    return request.getfixturevalue(request.param)


def failure(url, **options):
    """The message, having checked that nothing in or behind the exception shows the password."""
    with pytest.raises(UserError) as caught:
        read_table(url, ReadOptions(**options))
    assert caught.value.__context__ is None
    assert "s3cret" not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def test_tables(url):
    table = read_table(url, ReadOptions(table="people"))
    assert table.records.to_dict("index") == PEOPLE
    assert "s3cret" not in repr(table)
    assert len(read_table(sqlalchemy.make_url(url), ReadOptions(table="Odd Name")).records) == 1


def test_a_query_runs_as_typed(url):
    query = "SELECT id, name, ':x' AS name FROM people WHERE name LIKE 'Z%'"
    records = read_table(url, ReadOptions(query=query)).records
    assert records.to_dict("index") == {"1": {"name": "Zoë 100%", "name_2": ":x"}}


def test_mistakes_say_what_to_do(url):
    assert "Its tables are: Odd Name, people" in failure(url)
    assert "no table 'persons'" in failure(url, table="persons")
    assert "nope" in failure(url, query="SELECT nope FROM people")
    assert "no records" in failure(url, query="SELECT * FROM people WHERE id < 0")
    assert "not both" in failure(url, table="people", query="SELECT 1")


def test_reading_never_changes_the_database(url):
    assert "Cannot read" in failure(url, query="DROP TABLE people")
    assert len(read_table(url, ReadOptions(table="people")).records) == 2


def test_a_table_in_a_schema(postgres):
    assert read_table(postgres, ReadOptions(table="public.people")).records.to_dict("index") == PEOPLE


def test_failed_connections_hide_the_password(postgres):
    assert "authentication failed" in failure(postgres.replace("s3cret", "s3cret2"), table="people")
    assert "%40" in failure(postgres.replace("%40", "@"), table="people")
    assert "Cannot read" in failure(postgres.replace("postgresql:", "postgressql:"), table="people")
    assert "does not exist" in failure(Path(postgres))


def test_the_flow_reads_postgres_and_records_no_password(
    postgres, served, prefect_client, own_workspace, monkeypatch, caplog
):
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    from flows.resolve import resolve

    monkeypatch.setenv("SHOP_DB", postgres)
    report = resolve(["env:SHOP_DB"], table=["people"])
    assert "Zoë 100%" in report.with_name("merged.csv").read_text(encoding="utf-8")
    for address, query in [(postgres, "SELECT nope"), (postgres.replace("s3cret", "s3cret2"), "SELECT 1")]:
        monkeypatch.setenv("SHOP_DB", address)
        with pytest.raises(UserError, match=r"nope|authentication failed"):
            resolve(["env:SHOP_DB"], query=[query])
    APILogWorker.drain_all()
    EventsWorker.drain_all()

    files = [
        path for folder in (served.folder, own_workspace) for path in folder.rglob("*") if path.is_file()
    ]
    assert any(b"authentication failed" in path.read_bytes() for path in files if "prefect.db" in path.name)
    assert [path for path in files if b"s3cret" in path.read_bytes()] == []
    assert "s3cret" not in caplog.text


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    assert "no such file" in failure(f"sqlite:///{tmp_path / 'typo.db'}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("postgresql://ann:pw@db:5432/shop", "postgresql://ann:***@db:5432/shop"),
        ("postgresql://ann:p@s/s:w@db/shop", "postgresql://ann:***@db/shop"),
        ("postgresql://ann:a?pwd=b@db/shop", "postgresql://ann:***"),
        (
            "postgresql://db/shop?password=pw&sslmode=require",
            "postgresql://db/shop?password=***&sslmode=require",
        ),
        (
            "mssql+pyodbc:///?odbc_connect=UID%3Dann%3BPWD%3Dpw",
            "mssql+pyodbc:///?odbc_connect=UID%3Dann%3BPWD%3D***",
        ),
        ("postgresql://ann@db:5432/shop", "postgresql://ann@db:5432/shop"),
        ("exports/ann@home.csv", "exports/ann@home.csv"),
    ],
)
def test_redact(given, shown):
    assert redact(given) == shown
