"""Sharing a machine's cores among worker processes, which start when a stage first needs one."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from er_core.workers.process import Worker, WorkerDiedError

T = TypeVar("T")


class StoppedError(BaseException):
    """The flow has ended. Like KeyboardInterrupt, it is no failure of the stage, and is not retried."""


class Pool:
    """At most `size` calls run at once, and their threads never add up to more than `cores`."""

    def __init__(
        self, size: int, cores: int, timeout: int, meanwhile: Callable[[], object] = lambda: None
    ) -> None:
        """A caller does `meanwhile` while it waits for its worker."""
        self.size, self.cores, self.timeout, self._meanwhile = size, cores, timeout, meanwhile
        self.demand = 1
        """How many callers the cores are to be shared among."""
        self._idle: list[Worker] = []
        self._busy: dict[Worker, int] = {}
        self._died: set[str] = set()
        self._closed = False
        self._changed = threading.Condition()
        self._queue = threading.Lock()  # so that a call which needs every core is not overtaken for ever

    def call(self, work: Callable[[], T], name: str, kind: str, alone: bool) -> tuple[T, int]:
        """The result of `work()`, and the threads that it had.

        Calls of one `kind` load the same libraries. If a call of this `name` has died, memory may have run
        out, so the next has the machine to itself.
        """
        with self._worker(kind, alone, name in self._died) as (worker, threads):
            try:
                return worker.call(work, threads, self.timeout, self._meanwhile), threads
            except WorkerDiedError:
                if self._closed:
                    raise StoppedError from None
                self._died.add(name)
                raise

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for worker in (*self._idle, *self._busy):
                worker.stop()
            self._changed.notify_all()

    @contextmanager
    def _worker(self, kind: str, alone: bool, afresh: bool) -> Iterator[tuple[Worker, int]]:
        with self._queue, self._changed:
            self._changed.wait_for(lambda: self._closed or self._has_room(alone or afresh))
            if self._closed:
                raise StoppedError
            while afresh and self._idle:
                self._idle.pop().stop()
            share = self.cores if alone or afresh else self.cores // min(self.size, self.demand)
            worker = self._idle_worker(kind) if self._idle else Worker()
            worker.loaded.add(kind)
            threads = self._busy[worker] = min(share, self._free_cores())
        try:
            yield worker, threads
        finally:
            with self._changed:
                del self._busy[worker]
                if worker.alive:
                    self._idle.append(worker)
                self._changed.notify_all()

    def _idle_worker(self, kind: str) -> Worker:
        worker = max(reversed(self._idle), key=lambda worker: kind in worker.loaded)
        self._idle.remove(worker)
        return worker

    def _free_cores(self) -> int:
        return self.cores - sum(self._busy.values())

    def _has_room(self, alone: bool) -> bool:
        return not self._busy if alone else len(self._busy) < self.size and self._free_cores() > 0
