import os
import subprocess
import sys

import pytest

CALLER = """
from er_core.compiled import kernel
from helper import constant

@kernel
def call():
    return constant()

print(call())
"""


def test_a_cached_kernel_sees_a_change_to_a_helper_in_another_file(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    for value in ("1", "22"):
        helper = f"from er_core.compiled import inline\n@inline\ndef constant():\n    return {value}\n"
        (tmp_path / "helper.py").write_text(helper)
        assert subprocess.check_output([sys.executable, tmp_path / "caller.py"], text=True).strip() == value


def test_a_cached_kernel_runs_without_loading_the_compiler(tmp_path):
    (tmp_path / "sums.py").write_text(
        "import sys, numpy as np\nfrom er_core.compiled import kernel\n"
        "@kernel\ndef total():\n    return len(np.empty(3))\n"
        "print(total(), 'numba.np.linalg' in sys.modules)"
    )
    runs = [subprocess.check_output([sys.executable, tmp_path / "sums.py"], text=True) for _ in range(2)]
    assert runs == ["3 True\n", "3 False\n"]


ONE = "from er_core.compiled import kernel\n@kernel\ndef one():\n    return 1\nprint(one(), one())"


@pytest.mark.parametrize("writable", ["user_cache", "workspace", None])
def test_a_read_only_install_compiles_once_and_says_so(tmp_path, writable):
    """A file where a folder should be stops root too."""
    (tmp_path / "one.py").write_text(ONE)
    for name in {"__pycache__", "user_cache", "workspace"} - {writable}:
        (tmp_path / name).touch()
    folders = {"XDG_CACHE_HOME": tmp_path / "user_cache", "ERFLOW_HOME": tmp_path / "workspace"}
    env = os.environ | folders | {"NUMBA_CACHE_DIR": ""}
    first, second = (
        subprocess.run([sys.executable, tmp_path / "one.py"], env=env, capture_output=True, text=True)
        for _ in range(2)
    )
    assert first.stdout == second.stdout == "1 1\n"
    assert first.stderr.count("Compiling") == 1
    if writable:
        assert list((tmp_path / writable).rglob("*.nbc"))
        assert second.stderr == ""
    else:
        assert "set NUMBA_CACHE_DIR" in second.stderr


SLOW_DISK = """
import sys, time
from numba.core.caching import IndexDataCacheFile
from er_core.compiled import kernel

save_index = IndexDataCacheFile._save_index
IndexDataCacheFile._save_index = lambda *arguments: (time.sleep(1), save_index(*arguments))

@kernel
def double(value):
    return value + value

print([double(eval(value)) for value in sys.argv[1:]], len(double.stats.cache_misses))
"""


def test_processes_that_compile_at_once_keep_each_others_code(tmp_path):
    command = [sys.executable, tmp_path / "double.py"]
    command[1].write_text(SLOW_DISK)
    processes = [subprocess.Popen([*command, value]) for value in ("1", "0.25")]
    assert [process.wait() for process in processes] == [0, 0]
    assert subprocess.check_output([*command, "1", "0.25"], text=True) == "[2, 0.5] 0\n"
