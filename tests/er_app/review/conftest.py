import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pandas as pd
import pytest

from er_core import dedupe
from er_core.data.generator import generate


@pytest.fixture(scope="session")
def markup():
    return "<img/src=x/onerror=alert(1)>"


@pytest.fixture(scope="session")
def written(tmp_path_factory, markup):
    folder = tmp_path_factory.mktemp("written")
    generate(folder, 150)
    people = pd.read_csv(folder / "records.csv", dtype=str, keep_default_na=False)
    people = people.assign(id=markup + people["id"], **{markup: markup})
    dedupe(people).save(folder / "first")
    dedupe(people, model=folder / "first").save(folder / "result")  # so that only the answers change it
    return folder / "result"


@pytest.fixture
def out(written, tmp_path):
    return shutil.copytree(written, tmp_path / "result")


class Review:
    def __init__(self, process):
        self.process = process
        self.address = next(line.strip() for line in process.stdout if "http://" in line)

    def call(self, name, **body):
        base, token = self.address.split("#")
        headers = {"Authorization": f"Bearer {token}"}
        reply = httpx.post(f"{base}api/{name}", json=body, headers=headers, timeout=120, trust_env=False)
        return reply.raise_for_status().json()


@pytest.fixture
def start_review(out, tmp_path):
    """Runs `erflow review` on `out`, in a process group of its own, as a terminal would."""
    command = [Path(sys.executable).with_name("erflow"), "review", out, "--audit", "5"]
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with ExitStack() as stack:

        def start():
            env = os.environ | {"TMPDIR": str(tmp_path)}
            process = stack.enter_context(subprocess.Popen(command, env=env, process_group=0, **piped))
            stack.callback(process.terminate)
            return Review(process)

        yield start
