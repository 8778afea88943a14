"""Running jobs on threads, each once those that it needs have finished."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextvars import copy_context
from graphlib import TopologicalSorter
from queue import SimpleQueue
from threading import Thread
from time import monotonic

from er_core.workers.pool import Pool

Job = Callable[[], object]

UNWINDING_SECONDS = 2


def run_jobs(needs: Mapping[Job, Iterable[Job]], at_once: int, pool: Pool | None = None) -> None:
    """Run them in the order in which they become ready. `pool` is told how many share its cores."""
    order = TopologicalSorter(dict.fromkeys(needs, ()))
    for job, earlier in needs.items():
        order.add(job, *earlier)
    if at_once <= 1:
        for job in order.static_order():
            job()
        return

    order.prepare()
    ready: deque[Job] = deque()
    running: dict[Job, Thread] = {}
    ended: SimpleQueue[tuple[Job, BaseException | None]] = SimpleQueue()

    def attend(job: Job) -> None:
        try:
            job()
            ended.put((job, None))
        except BaseException as error:
            ended.put((job, error))

    try:
        while order.is_active():
            ready.extend(order.get_ready())
            if pool:
                pool.demand = len(ready) + len(running)
            while ready and len(running) < at_once:
                # A daemon, or Ctrl-C would wait for a job that waits for another sweep's lock.
                job = ready.popleft()
                running[job] = Thread(target=copy_context().run, args=(attend, job), daemon=True)
                running[job].start()
            job, error = ended.get()
            del running[job]
            if error:
                raise error
            order.done(job)
    except BaseException:
        if pool:
            pool.close()
            deadline = monotonic() + UNWINDING_SECONDS
            for thread in filter(Thread.is_alive, running.values()):
                thread.join(max(0, deadline - monotonic()))
        raise
