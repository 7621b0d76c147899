"""The threads that kernels run on: a small pool of ours, or one borrowed from another library."""

from __future__ import annotations

import ctypes
import functools
import math
import operator
import os
import queue
import threading
from collections.abc import Callable
from pathlib import Path
from typing import SupportsIndex

from .._core.errors import PoolingError
from .worker import Board, worker

MOST_THREADS = 1024

_cap: int | None = None
_forked = False


def set_num_threads(n: SupportsIndex) -> None:
    """Let maxpool's kernels use at most `n` threads, for every kind of array."""
    global _cap
    if isinstance(n, bool) or not hasattr(n, "__index__"):
        raise TypeError(f"the number of threads must be an integer, not {n!r}")
    if not 1 <= operator.index(n) <= MOST_THREADS:
        raise PoolingError(f"set_num_threads({n!r}) is out of range; use from 1 to {MOST_THREADS} threads")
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


class Pool:
    """The caller's thread alone."""

    def threads_for(self, work: int) -> int:
        """How many threads are worth waking for about this many bytes of reading and writing."""
        return 1

    def run(self, board: Board) -> None:
        worker().call(0, 1, board.address)


class OwnPool(Pool):
    """Python threads that sleep until there is a board to work on. The caller works too, and never waits for one."""

    WORK_PER_THREAD = 1 << 20

    def __init__(self) -> None:
        self.forget_threads()

    def forget_threads(self) -> None:
        self._calls: queue.SimpleQueue[tuple[int, Board]] = queue.SimpleQueue()
        self._hiring = threading.Lock()
        self._helpers = 0

    def threads_for(self, work: int) -> int:
        return min(work // self.WORK_PER_THREAD, get_num_threads())

    def run(self, board: Board) -> None:
        worker()  # Compiled before a helper can wake.
        for thread in range(1, self._hire(board.threads - 1) + 1):
            self._calls.put((thread, board))
        super().run(board)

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
            thread, board = self._calls.get()
            worker().call(thread, thread + 1, board.address)


class BorrowedPool(Pool):
    """torch's pool: ours would fight its spinning threads. It hangs in a forked child, which therefore uses ours."""

    WORK_PER_THREAD = 1 << 17
    _PARALLEL_FOR = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int64] * 3, *[ctypes.c_void_p] * 2)

    def __init__(self, parallel_for: int | None, size: Callable[[], int]) -> None:
        self._parallel_for = None if parallel_for is None else self._PARALLEL_FOR(parallel_for)
        self._size = size

    def threads_for(self, work: int) -> int:
        share = OwnPool.WORK_PER_THREAD if self._parallel_for is None or _forked else self.WORK_PER_THREAD
        return min(work // share, self._size(), _cap or MOST_THREADS)

    def run(self, board: Board) -> None:
        if self._parallel_for is None or _forked:
            OUR_POOL.run(board)
            return
        board.open()
        if self._parallel_for(0, board.threads, 1, worker().address, board.address):
            super().run(board)  # The pool reported a failure; whatever it left is done here.


THIS_THREAD, OUR_POOL = Pool(), OwnPool()


def _after_fork() -> None:
    global _forked
    _forked = True
    OUR_POOL.forget_threads()
    default_threads.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
