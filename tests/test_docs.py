"""Runs the shell and Python examples of README.md and docs/*.md, and checks their links.

Each block starts in a new folder, where a table of people stands in for every input that it names, and
`result` is an earlier run. NOT_RUN lists what cannot run here; its commands and options must still exist.
"""

import ast
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import chdir, closing
from functools import cache
from importlib.metadata import metadata
from itertools import pairwise, takewhile
from pathlib import Path

import pandas as pd
import pytest

import er_core
from er_app.cli import build_parser, main
from er_core.blocking.registry import BLOCKERS
from er_core.data.dataset import load_dataset
from er_core.data.generator import generate
from er_core.matching.registry import MATCHERS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
NEURAL = "deepblocker|sudowoodo|contriever|splade|colbert|cordel|deepmatcher"
NOT_RUN = {
    r"^python benchmarks/": "a benchmark",
    r"^(make|pip|uv) ": "installs",
    r"^erflow (serve|review)\b|^dask ": "runs until it is stopped",
    r"^read ": "asks a question",
    r"^prefect ": "leaves work on a server; test_wheel.py runs a small deployment",
    r"^erflow history": "needs the runs of earlier nights",
    r"(?<!sqlite)://|[ =]/\w|^ssh |\bscheduler\b": "needs another host, or its files",
    rf"\b({NEURAL})\b|^erflow (sweep(?!.*--matchers)|study(?!.*--(blockers|matchers)))": "downloads a model",
    r"^erflow .*\b(overlap|sorted)\b": "run by test_own_methods.py and test_plugins.py",
}
"""A pattern in a command or a Python block, and why that cannot run here. Each test's id gives the reason."""
PROGRAMS = ("erflow", "prefect", "python", "make", "pip", "uv", "dask", "ssh", "export")
OWN_METHODS = ["overlap", "sorted", "none"]


def examples():
    """Each fenced block that is Python or commands, as a list of its commands or of its one source."""
    for page in PAGES:
        text = page.read_text()
        for found in FENCE.finditer(text):
            language, body = found.groups()
            place = f"{page.name}:{text.count(chr(10), 0, found.start()) + 1}"
            if language in ("python", "py"):
                yield place, "python", [body]
            elif language in ("sh", "bash") or (not language and body.split()[0] in PROGRAMS):
                lines = (shlex.split(line, comments=True) for line in body.replace("\\\n", " ").splitlines())
                yield place, "sh", [shlex.join(words) for words in lines if words]


def without_variables(command):
    """The variables that a command sets, and the rest of its words."""
    words, variables = shlex.split(command.removeprefix("export ")), {}
    while words and (found := re.fullmatch(r"([A-Z_]+)=(.*)", words[0])):
        variables[found[1]] = found[2]
        del words[0]
    return variables, words


def why_not_run(language, code):
    if language == "sh":
        variables, words = without_variables(code)
        code = " ".join([*words, *variables.values()])
    return next((why for pattern, why in NOT_RUN.items() if re.search(pattern, code)), None)


RUN, ONLY_CHECKED = [], []
for place, language, codes in examples():
    reasons = {code: why_not_run(language, code) for code in codes if not code.startswith("export ")}
    if runs := [code for code, why in reasons.items() if not why]:
        RUN.append(pytest.param(language, runs, id=place))
    ONLY_CHECKED += [
        pytest.param(language, code, id=f"{place} {why}") for code, why in reasons.items() if why
    ]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """The folder that each block starts from, and the variables that Python blocks take for granted."""
    folder = tmp_path_factory.mktemp("docs")
    generate(folder / "data" / "people", 240, kind="people", tables=2, seed=2)
    data = load_dataset(folder / "data" / "people", "people")
    crm, shop = (as_customers(table) for table in (data.left, data.right))
    crm.loc[:1, "id"] = [1041, 2877]
    (start := folder / "start").mkdir()
    with chdir(start):
        crm.to_csv("crm.csv", index=False)
        shop.to_csv("shop.csv", index=False)
        crm.rename(columns={"id": "sku"}).to_csv("a.csv", index=False)
        shop.rename(columns={"id": "product_no"}).to_csv("b.csv", index=False)
        shop.to_excel("shop_b.xlsx", index=False)
        pd.DataFrame({"left_id": [1041], "right_id": [2877], "label": [0]}).to_excel(
            "answers.xlsx", index=False
        )
        Path("truth.csv").write_text("source,id,entity\ncrm,17,1\nshop,17,1\n")
        with closing(sqlite3.connect("shop.db")) as database:
            crm.to_sql("customers", database, index=False)
            shop.to_sql("leads", database, index=False)
        assert (
            main(
                [
                    "dedupe",
                    "crm.csv",
                    "shop.csv",
                    "--sources=crm,shop",
                    "--columns=name,street,born",
                    "--out=result",
                ]
            )
            == 0
        )
        shutil.copytree("result", "week_1")
    given = {"er_core": er_core, "left": data.left, "right": data.right, "pairs": data.splits["test"]}
    return start, given | data.splits | {"customers": crm, "shop_a": crm.rename(columns={"name": "title"})}


def as_customers(people):
    names = {"address": "street", "date_of_birth": "born"}
    return (
        people.rename(columns=names)[[*names.values(), "city", "email"]]
        .assign(name=people["first_name"] + " " + people["last_name"], country="NZ", updated_at="2024-05-01")
        .reset_index(drop=True)
        .reset_index(names="id")
    )


def stand_in_for_inputs(code, customers):
    for name in re.findall(r"(?<!--out )(?<![\w/.])\w+\.(?:csv|parquet)\b", code):
        if not Path(name).exists():
            (customers.to_csv if name.endswith(".csv") else customers.to_parquet)(name, index=False)


def stand_in_for_datasets(command, data):
    for names in re.findall(r"datasets[ =](\S+)", command):
        for name in re.findall(r"\w+", names):
            if not (data / name).exists() and not name.startswith("generated_"):
                generate(data / name, 240, kind="people", tables=2, seed=len(name))


@pytest.mark.parametrize(("language", "codes"), RUN)
def test_an_example_runs(language, codes, prepared, own_workspace, monkeypatch, served):
    start, given = prepared
    monkeypatch.chdir(shutil.copytree(start, own_workspace / "here"))
    for code in codes:
        stand_in_for_inputs(code, given["customers"])
        if language == "python":
            copies = {name: value.copy() for name, value in given.items() if isinstance(value, pd.DataFrame)}
            exec(code, given | copies | {"__name__": "__main__"})
            continue
        variables, (program, *arguments) = without_variables(code)
        assert program == "erflow", f"Add `{code}` to NOT_RUN, with the reason."
        if arguments[0] in ("sweep", "study"):
            stand_in_for_datasets(code, own_workspace / "data")
            done = served.run(program, *arguments, ERFLOW_DATA=os.environ["ERFLOW_DATA"], **variables)
            assert done.returncode == 0, done.stdout + done.stderr
        else:
            for name, value in variables.items():
                monkeypatch.setenv(name, value)
            assert main(arguments) == 0, code


@pytest.mark.parametrize(("language", "code"), ONLY_CHECKED)
def test_what_cannot_run_here_names_only_what_exists(language, code, served):
    if language == "python":
        imports = [node for node in ast.parse(code).body if isinstance(node, ast.Import | ast.ImportFrom)]
        exec("\n".join(map(ast.unparse, imports)), {})
        return
    match without_variables(code)[1]:
        case ["erflow", *arguments]:
            check_erflow(vars(build_parser().parse_args(arguments)))
        case ["prefect", "deployment", "run", name, *arguments]:
            check_deployment(served, name, arguments)
            check_options("prefect", "deployment", "run", *arguments)
        case ["prefect" | "dask", *_] as words:
            check_options(*words)
        case ["python", script, *arguments]:
            source = (ROOT / script).read_text() + (ROOT / "benchmarks" / "common.py").read_text()
            assert all(f'"{word.partition("=")[0]}"' in source for word in arguments if word.startswith("--"))
        case ["make", target]:
            assert re.search(rf"^{target}:", (ROOT / "Makefile").read_text(), re.MULTILINE)
        case ["pip" | "uv", *_]:
            extras = {name for names in re.findall(r"\[(.*?)\]", code) for name in names.split(",")}
            assert extras <= set(metadata("erflow").get_all("Provides-Extra"))


def check_erflow(options):
    for kind, registry in (("blocker", BLOCKERS), ("matcher", MATCHERS)):
        named = {*(options.get(f"{kind}s") or []), options.get(kind, "none")}
        assert named <= {*registry.names(), *OWN_METHODS}


def check_deployment(served, name, arguments):
    deployment = served.request("GET", f"/deployments/name/{name}").raise_for_status().json()
    given = {value.partition("=")[0] for flag, value in pairwise(arguments) if flag in ("-p", "--param")}
    assert given <= set(deployment["parameter_openapi_schema"]["properties"])


def check_options(program, *arguments):
    text = help_of(program, *takewhile(re.compile(r"[a-z][a-z-]*").fullmatch, arguments[:2]))
    options = [word.partition("=")[0] for word in arguments if word.startswith("--")]
    assert set(options) <= set(re.findall(r"--[\w-]+", text))


@cache
def help_of(program, *command):
    executable = Path(sys.executable).with_name(program)
    return subprocess.check_output(
        [executable, *command, "--help"], env=os.environ | {"COLUMNS": "400"}, text=True
    )


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    """As GitHub names a page's headings. A repeated one would get a number, so no link may rely on it."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    names = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {name for name in names if names.count(name) == 1}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []
