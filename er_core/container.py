"""The limits of the container that this process runs in, under cgroups v2 and v1.

joblib reads the CPU quota too, but importing it would add a tenth of a second to every command.
"""

import math
from contextlib import suppress
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")


def cores_within_quota(cores: int) -> int:
    limit = _numbers("cpu.max") or _numbers("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    return min(cores, math.ceil(limit[0] / limit[1])) if limit and limit[0] > 0 else cores


def memory_within_limit(memory: int) -> int:
    return min([memory, *_numbers("memory.max"), *_numbers("memory/memory.limit_in_bytes")])


def _numbers(*files: str) -> list[int]:
    with suppress(OSError, ValueError):  # "max" is no limit
        return [int(word) for file in files for word in (_CGROUP / file).read_text().split()]
    return []
