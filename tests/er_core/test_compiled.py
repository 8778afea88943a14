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
