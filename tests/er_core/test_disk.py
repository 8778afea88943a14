"""On a real disk that is too small: a tmpfs that only the test's own process can see."""

import shutil
import subprocess
import sys

import pytest

from er_core.data.generator import generate

SCRIPT = """
import pathlib, shutil
import numpy as np, pandas as pd, pytest
from er_app.cli import main
from er_core.data.fetching import build_once
from er_core.disk import DiskFullError, replacing_files
from er_core.digest import digest_folder
from er_core.stages.store import StageStore

disk, noise = pathlib.Path('disk'), np.random.default_rng(0).random(1_000_000)
store = StageStore(disk / 'stages')
for write in (
    lambda folder: np.save(folder / 'a.npy', noise),
    lambda folder: pd.DataFrame({'a': noise}).to_parquet(folder / 'a.parquet'),
    lambda folder: (folder / 'a').write_bytes(noise.tobytes()),
):
    with pytest.raises(DiskFullError, match='disk/stages'):
        store.compute('big', write, {})
    with pytest.raises(DiskFullError, match='disk/datasets'):
        build_once(disk / 'datasets' / 'big', write)
    (disk / 'results.csv').write_text('earlier')
    with pytest.raises(DiskFullError), replacing_files(disk) as draft:
        (draft / 'results.csv').write_text('later')
        write(draft)
    assert (disk / 'results.csv').read_text() == 'earlier'
    assert shutil.disk_usage(disk).used < 50_000

dedupe = ['dedupe', 'people/records.csv', '--out', 'disk/result']
assert main(dedupe) == 0
earlier = digest_folder(disk / 'result')
(disk / 'ballast').write_bytes(bytes(shutil.disk_usage(disk).free - 30_000))
assert main([*dedupe, '--threshold', '0.9']) == 2
assert digest_folder(disk / 'result') == earlier
(disk / 'ballast').unlink()
assert main(dedupe) == 0
"""


def test_a_full_disk_gives_a_message_and_leaves_earlier_results_whole(tmp_path):
    (tmp_path / "disk").mkdir()
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=4m tmpfs disk && exec "$@"', "-"]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"], cwd=tmp_path).returncode:
        pytest.skip("a private tmpfs cannot be mounted here")
    generate(tmp_path / "people", 100)
    (tmp_path / "filling.py").write_text(SCRIPT)
    command = [*mount, sys.executable, "-c", "import filling"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "erflow: Cannot write to disk/result: " in done.stderr
