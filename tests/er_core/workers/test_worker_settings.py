import os

import numba
import pytest

from er_core.compiled import thread_count
from er_core.errors import UserError
from er_core.workers.settings import core_count, scheduler_address, stage_timeout, worker_count

GB = 2**30


@pytest.fixture
def cgroup(tmp_path, monkeypatch):
    """A host of 64 cores and 16 GB, and the folder that stands for its /sys/fs/cgroup."""
    monkeypatch.setattr("er_core.container._CGROUP", tmp_path)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 64)
    host, real = {"SC_PHYS_PAGES": 2**22, "SC_PAGE_SIZE": 2**12}, os.sysconf
    monkeypatch.setattr(os, "sysconf", lambda name: host.get(name) or real(name))
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    for folder in ("cpu", "memory"):
        (tmp_path / folder).mkdir()
    return tmp_path


def version_1(quota, memory):
    return {
        "cpu/cpu.cfs_quota_us": quota,
        "cpu/cpu.cfs_period_us": 1000,
        "memory/memory.limit_in_bytes": memory,
    }


@pytest.mark.parametrize(
    ("files", "cores", "workers"),
    [
        ({}, 64, 5),
        ({"cpu.max": "max 1000", "memory.max": "max"}, 64, 5),
        ({"cpu.max": "2000 1000", "memory.max": 4 * GB}, 2, 1),
        ({"cpu.max": "2000 1000", "memory.max": 100 * GB}, 2, 2),
        ({"cpu.max": "500 1000", "memory.max": GB}, 1, 1),
        (version_1(-1, 2**63 - 4096), 64, 5),
        (version_1(8000, 9 * GB), 8, 3),
    ],
)
def test_the_defaults_keep_within_a_containers_limits(cgroup, files, cores, workers):
    for name, content in files.items():
        (cgroup / name).write_text(f"{content}\n")
    assert (core_count(), thread_count(), worker_count()) == (cores, cores, workers)


def test_settings_override_the_defaults(cgroup, monkeypatch):
    (cgroup / "cpu.max").write_text("2000 1000")
    monkeypatch.setenv("NUMBA_NUM_THREADS", "64")
    monkeypatch.setenv("ERFLOW_WORKERS", "100")
    assert (thread_count(), worker_count()) == (64, 64)
    monkeypatch.setenv("ERFLOW_STAGE_TIMEOUT", "2h")
    with pytest.raises(UserError, match="ERFLOW_STAGE_TIMEOUT must be a whole number"):
        stage_timeout()
    monkeypatch.setenv("ERFLOW_SCHEDULER", "a")
    assert [scheduler_address(given) for given in (None, "b", "none")] == ["a", "b", None]
