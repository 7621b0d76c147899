"""The threads that kernels run on: a small pool of ours, or one borrowed from another library."""

from __future__ import annotations

import ctypes
import functools
import math
import operator
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import SupportsIndex

from .._core.errors import PoolingError, brief
from .queue import WorkQueue, worker

MOST_THREADS = 1024
SIGNAL_CHECK_SECONDS = 0.1
PF_FORKNOEXEC = 0x40

_cap: int | None = None


def set_num_threads(n: SupportsIndex) -> None:
    """Let maxpool's kernels use at most `n` threads, for every kind of array."""
    global _cap
    if isinstance(n, bool) or not hasattr(n, "__index__"):
        raise TypeError(f"the number of threads must be an integer, not {brief(n)}")
    if not 1 <= operator.index(n) <= MOST_THREADS:
        raise PoolingError(f"set_num_threads({brief(n)}) is out of range; use from 1 to {MOST_THREADS} threads")
    _cap = operator.index(n)


def get_num_threads() -> int:
    """The most threads that a call on a NumPy array uses. A tensor uses torch's setting, up to `set_num_threads`."""
    return _cap or default_threads()


@functools.cache
def default_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    wanted = int(asked) if asked.isdecimal() and int(asked) > 0 else MOST_THREADS
    return min(cores, wanted, cpu_quota(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")))


def cpu_quota(membership: Path, groups: Path) -> int:
    """How many cores' worth of time the process's control groups allow."""
    cores = MOST_THREADS
    for line in _text(membership).splitlines() or [""]:
        own = Path(line.rpartition(":")[2].lstrip("/"))
        for group in (own, *own.parents):
            version_1 = [_text(groups / "cpu" / group / f"cpu.cfs_{name}_us").strip() for name in ("quota", "period")]
            for limit in (_text(groups / group / "cpu.max").split(), version_1):
                if len(limit) == 2 and all(number.isdecimal() and int(number) > 0 for number in limit):
                    cores = min(cores, math.ceil(int(limit[0]) / int(limit[1])))
    return cores


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


class Threads:
    """The caller's thread alone."""

    def count_for(self, work: int) -> int:
        """How many threads are worth waking for about this many bytes of reading and writing."""
        return 1

    def run(self, queue: WorkQueue) -> None:
        worker().call(0, 1, queue.address)


class OwnThreads(Threads):
    """Python threads that sleep until there is a queue to work on."""

    WORK_PER_THREAD = 1 << 20

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._calls: SimpleQueue[tuple[int, WorkQueue]] = SimpleQueue()
        self._hiring = threading.Lock()
        self._helpers = 0

    def count_for(self, work: int) -> int:
        return min(work // self.WORK_PER_THREAD, get_num_threads())

    def run(self, queue: WorkQueue) -> None:
        """The caller works too, and never waits for a helper to wake."""
        worker()  # Compiled before a helper can wake.
        for thread in range(1, self._hire(queue.threads - 1) + 1):
            self._calls.put((thread, queue))
        super().run(queue)

    def _hire(self, wanted: int) -> int:
        with self._hiring:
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
    """torch's pool: ours would fight its spinning threads. It hangs in a forked child, which therefore uses ours."""

    WORK_PER_THREAD = 1 << 17
    _PARALLEL_FOR = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int64] * 3, *[ctypes.c_void_p] * 2)

    def __init__(self, parallel_for: int | None, size: Callable[[], int]) -> None:
        self._parallel_for = None if parallel_for is None else self._PARALLEL_FOR(parallel_for)
        self._size = size

    def count_for(self, work: int) -> int:
        share = OwnThreads.WORK_PER_THREAD if self._parallel_for is None or _forked else self.WORK_PER_THREAD
        return min(work // share, self._size(), _cap or MOST_THREADS)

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
        queue.abandon()
        # The arrays may be freed as soon as this returns, so a second Ctrl-C must not cut the wait short.
        while not (done.is_set() or undecided.acquire(blocking=False)):
            with suppress(BaseException):
                done.wait()
        raise


def _was_forked() -> bool:
    """Whether Linux says that this process was forked and has run no program since, perhaps before we were imported."""
    fields = _text(Path("/proc/self/stat")).rpartition(")")[2].split()
    return len(fields) > 6 and bool(int(fields[6]) & PF_FORKNOEXEC)


def _after_fork() -> None:
    global _forked
    _forked = True
    OUR_THREADS.forget()
    default_threads.cache_clear()


_forked = _was_forked()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
