"""The environment variables that say where stages run, and for how long."""

import os

from er_core.container import cores_within_quota, memory_within_limit
from er_core.errors import UserError

MEMORY_FOR_A_WORKER = 3 * 2**30
DEFAULT_STAGE_TIMEOUT = 6 * 3600


def scheduler_address(given: str | None) -> str | None:
    """The Dask scheduler that was given, or else that of `ERFLOW_SCHEDULER`. `none` means this machine."""
    address = given or os.environ.get("ERFLOW_SCHEDULER")
    return address if address and address != "none" else None


def stage_timeout() -> int:
    """`ERFLOW_STAGE_TIMEOUT`: the seconds that a stage may go without reporting progress. 0 is no limit."""
    seconds = _whole_number("ERFLOW_STAGE_TIMEOUT", DEFAULT_STAGE_TIMEOUT)
    return seconds if seconds * 1000 < 2**31 else 0  # the system cannot wait for longer than 24 days


def worker_count() -> int:
    """`ERFLOW_WORKERS`: how many stages run at once on this machine. 0 keeps them in the flow's process."""
    memory = memory_within_limit(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min(core_count(), _whole_number("ERFLOW_WORKERS", max(1, memory // MEMORY_FOR_A_WORKER)))


def core_count() -> int:
    """As `compiled.thread_count`, whose import of numba would slow a sweep that has nothing to compute."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _whole_number("NUMBA_NUM_THREADS", cores_within_quota(allowed or 1)) or 1


def _whole_number(variable: str, default: int) -> int:
    value = os.environ.get(variable, "").strip()
    if value and not value.isdecimal():
        raise UserError(f"{variable} must be a whole number, 0 or more, not {value!r}.")
    return int(value) if value else default
