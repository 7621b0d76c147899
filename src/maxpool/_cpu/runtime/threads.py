"""The threads that kernels run on: a small pool of ours, or one borrowed from another library."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from .cores import capped, default_threads, get_num_threads, text_of
from .queue import WorkQueue, worker

SIGNAL_CHECK_SECONDS = 0.1
PF_FORKNOEXEC = 0x40


class Demand(NamedTuple):
    """How many threads a call has enough work for, in a pool whose idle threads spin and in one where they sleep."""

    spinning: int
    sleeping: int


class Threads:
    """The caller's thread alone."""

    def count_for(self, demand: Demand) -> int:
        return 1

    def run(self, queue: WorkQueue) -> None:
        worker().call(0, 1, queue.address)


class OwnThreads(Threads):
    """Python threads that sleep until there is a queue to work on."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._calls: SimpleQueue[tuple[int, WorkQueue]] = SimpleQueue()
        self._starting = threading.Lock()
        self._helpers = 0

    def count_for(self, demand: Demand) -> int:
        return min(demand.sleeping, get_num_threads())

    def run(self, queue: WorkQueue) -> None:
        """The caller works too, and never waits for a helper to wake."""
        worker()  # Compiled before a helper can wake.
        for thread in range(1, self._start_helpers(queue.threads - 1) + 1):
            self._calls.put((thread, queue))
        super().run(queue)

    def _start_helpers(self, wanted: int) -> int:
        with self._starting:
            while self._helpers < wanted:
                try:
                    threading.Thread(target=self._help, name="maxpool", daemon=True).start()
                except RuntimeError:  # The system has no more threads, or Python is shutting down.
                    break
                self._helpers += 1
            return min(wanted, self._helpers)

    def _help(self) -> None:
        while True:
            thread, queue = self._calls.get()
            worker().call(thread, thread + 1, queue.address)


class BorrowedThreads(Threads):
    """Torch's pool, whose spinning threads would compete with ours. It hangs in a forked child, which uses ours."""

    _PARALLEL_FOR = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int64] * 3, *[ctypes.c_void_p] * 2)

    def __init__(self, parallel_for: int | None, size: Callable[[], int]) -> None:
        self._parallel_for = None if parallel_for is None else self._PARALLEL_FOR(parallel_for)
        self._size = size

    def count_for(self, demand: Demand) -> int:
        return min(demand.sleeping if self._parallel_for is None or _forked else demand.spinning, capped(self._size()))

    def run(self, queue: WorkQueue) -> None:
        if self._parallel_for is None or _forked:
            OUR_THREADS.run(queue)
            return
        queue.open()
        if self._parallel_for(0, queue.threads, 1, worker().address, queue.address):
            super().run(queue)  # The pool reported a failure; whatever it left is done here.


THIS_THREAD, OUR_THREADS = Threads(), OwnThreads()


def run_interruptibly(queue: WorkQueue) -> None:
    """Work on other threads while this one waits in Python, where Ctrl-C and other signals can reach it."""
    worker()
    # Whoever takes this first decides whether the work begins at all.
    undecided, done = threading.Lock(), threading.Event()

    def work() -> None:
        if undecided.acquire(blocking=False):
            try:
                OUR_THREADS.run(queue)
            finally:
                done.set()

    try:
        try:
            threading.Thread(target=work, name="maxpool", daemon=True).start()
        except RuntimeError:
            work()
        while not done.wait(SIGNAL_CHECK_SECONDS):
            pass
    except BaseException:
        queue.cancel()
        # The arrays may be freed as soon as this returns, so a second Ctrl-C must not cut the wait short.
        while not (done.is_set() or undecided.acquire(blocking=False)):
            with suppress(BaseException):
                done.wait()
        raise


def _was_forked() -> bool:
    """Whether Linux says that this process was forked without a later exec, perhaps before we were imported."""
    fields = text_of(Path("/proc/self/stat")).rpartition(")")[2].split()
    return len(fields) > 6 and bool(int(fields[6]) & PF_FORKNOEXEC)


def _after_fork() -> None:
    global _forked
    _forked = True
    OUR_THREADS.forget()
    default_threads.cache_clear()


_forked = _was_forked()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
