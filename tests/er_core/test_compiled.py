import subprocess
import sys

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
