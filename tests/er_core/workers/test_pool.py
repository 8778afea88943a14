import logging
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing
from functools import partial

import psutil
import pytest

from er_core.errors import UserError
from er_core.method import TRAINING_LOG
from er_core.sweep.training import hearing_progress
from er_core.workers.jobs import run_jobs
from er_core.workers.pool import Pool
from er_core.workers.process import StageTimeoutError, WorkerDiedError, WorkerError
from er_core.workers.store import DelegatingStore, stages_in


@pytest.fixture(scope="module")
def pool():
    """It counts on four cores, whatever the machine has."""
    with pytest.MonkeyPatch.context() as patch, closing(Pool(size=2, cores=4, timeout=0)) as pool:
        patch.setenv("NUMBA_NUM_THREADS", "4")
        yield pool


@pytest.fixture
def store(tmp_path):
    return DelegatingStore(tmp_path / "stages")


def test_stages_share_the_cores_and_every_library_is_told(pool, store, tmp_path):
    def make(name, partner, _):
        import pyarrow
        import scipy.linalg  # noqa: F401 (a BLAS that loads within the stage)
        from threadpoolctl import threadpool_info

        from er_core.compiled import thread_count

        (tmp_path / name).touch()
        while not (tmp_path / partner).exists():  # so two can only finish side by side
            time.sleep(0.01)
        limits = {thread_count(), pyarrow.cpu_count(), int(os.environ["OMP_NUM_THREADS"])}
        pools = [library["num_threads"] for library in threadpool_info()]
        return {"seconds": 0, "limits": sorted(limits), "pools": pools, "pid": os.getpid()}

    facts = {}

    def job(name, partner, alone=False):
        with stages_in(pool, alone):
            facts[name] = store.compute(name, lambda folder: make(name, partner, folder), {}).facts

    a, b, last = partial(job, "a", "b"), partial(job, "b", "a"), partial(job, "last", "a")
    run_jobs({a: [], b: [], last: [a, b]}, 2, pool)
    run_jobs({partial(job, "alone", "a", alone=True): [], partial(job, "beside", "a"): []}, 2, pool)

    for name, threads in {"a": 2, "b": 2, "last": 4, "alone": 4}.items():
        assert [facts[name]["threads"]] == facts[name]["limits"] == [threads]
        assert 0 < max(facts[name]["pools"]) <= threads
    assert len({each["pid"] for each in facts.values()} - {os.getpid()}) == 2


def test_threads_never_add_up_to_more_than_the_cores(pool):
    def work():
        start = time.monotonic()
        time.sleep(0.02)
        return start, time.monotonic()

    spans = []
    jobs = [lambda at=at: spans.append(pool.call(work, "", "", alone=at % 5 == 0)) for at in range(20)]
    run_jobs(dict.fromkeys(jobs, ()), 6, pool)
    assert len(spans) == 20
    for (moment, _), _ in spans:
        assert sum(threads for (start, end), threads in spans if start <= moment < end) <= 4


def test_a_fault_keeps_its_kind_and_its_traceback(pool):
    def fail(kind):
        class OddError(Exception):
            pass

        raise (kind or OddError)("the cause")

    with pytest.raises(UserError, match="the cause") as caught:
        pool.call(partial(fail, UserError), "", "", False)
    assert "in fail" in str(caught.value.__cause__)
    with pytest.raises(WorkerError, match="OddError: the cause"):
        pool.call(partial(fail, None), "", "", False)


def test_progress_reaches_its_own_listener_and_keeps_a_slow_stage_alive(pool, monkeypatch):
    def train(name):
        for _ in range(25):
            time.sleep(0.1)
            logging.getLogger(TRAINING_LOG).info(name)

    def job(name):
        with hearing_progress(heard[name].append):
            pool.call(partial(train, name), name, "", False)

    heard = {"a": [], "b": []}
    monkeypatch.setattr(pool, "timeout", 2)
    run_jobs({partial(job, name): [] for name in heard}, 2, pool)
    assert heard == {"a": ["a"] * 25, "b": ["b"] * 25}


def test_a_spinning_stage_is_killed_and_its_lock_is_free(pool, store, monkeypatch, timing_only_hangs):
    def spin(_):
        import numba

        @numba.njit("i8(i8)")  # it holds the GIL
        def loop(value):
            while value:
                value = value * 3 | 1
            return value

        logging.getLogger(TRAINING_LOG).info("about to hang")
        loop(1)

    worker, _ = pool.call(os.getpid, "", __name__, True)
    monkeypatch.setattr(pool, "timeout", 1)
    with stages_in(pool), pytest.raises(StageTimeoutError, match="ERFLOW_STAGE_TIMEOUT"):
        store.compute("stage", spin, {})
    assert not psutil.pid_exists(worker)
    assert not store.compute("stage", lambda _: {}, {}).reused  # the same key


def test_a_call_that_died_next_runs_alone(pool):
    pool.demand = 2
    with pytest.raises(WorkerDiedError, match="memory"):
        pool.call(lambda: os.kill(os.getpid(), signal.SIGKILL), "greedy", "", False)
    assert [pool.call(int, name, "", False)[1] for name in ("greedy", "other")] == [4, 2]


def test_reuse_starts_no_process(store, monkeypatch):
    store.compute("stage", lambda _: {}, {})
    monkeypatch.setattr(subprocess, "Popen", None)
    with stages_in(Pool(2, 2, 0)):
        assert store.compute("stage", lambda _: {}, {}).reused


FLOW = """
import os, subprocess
from er_core.workers.jobs import run_jobs
from er_core.workers.store import local_workers

def hang():
    subprocess.Popen(["sleep", "600"])
    print(os.getpid())
    sum(range(10**18))  # never lets go of the GIL

with local_workers() as pool:
    run_jobs({lambda: pool.call(hang, "", "", False): []}, 2, pool)
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_workers_and_their_children_die_with_the_flow(ending):
    command = [sys.executable, "-c", FLOW]
    with psutil.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as flow:
        worker = int(flow.stdout.readline())
        started = flow.children(recursive=True)
        os.killpg(flow.pid, ending)
        flow.communicate(timeout=60)  # they all hold the pipe
    assert worker in [process.pid for process in started]
    assert len(started) == 3
    assert not psutil.pid_exists(worker)


def test_jobs_wait_for_what_they_need_and_a_fault_is_raised():
    done, gate = [], threading.Event()

    def slow():
        assert gate.wait(60)
        done.append("slow")

    after, free = partial(done.append, "after"), lambda: (done.append("free"), gate.set())
    run_jobs({slow: [], after: [slow], free: []}, 2)
    assert done == ["free", "slow", "after"]
    with pytest.raises(ZeroDivisionError):
        run_jobs({lambda: 1 / 0: []}, 2)
