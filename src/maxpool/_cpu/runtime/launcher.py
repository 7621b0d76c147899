"""A kernel made ready for one problem, so that a call only passes addresses."""

from __future__ import annotations

import ctypes
import struct
import threading
from array import array

from ..ir import CACHE_LINE
from ..kernels.kernel import Kernel
from ..kernels.params import Box, KernelArgs
from .cache import compiled
from .queue import WorkQueue
from .scratch import Scratch, kept_scratch
from .threads import Demand, Threads, run_interruptibly

_pack_args = struct.Struct(f"{len(KernelArgs._fields)}Q").pack
_never_set = ctypes.c_int64(0)
_NEVER_CANCELLED = ctypes.addressof(_never_set)
_NO_SCRATCH = Scratch(0)


class RedoList:
    """The table in which a kernel lists the results that it may have got wrong."""

    def __init__(self, room: int) -> None:
        self._table = array("q", [room, 0] + [0] * room * len(Box._fields))
        self.address = self._table.buffer_info()[0]

    def boxes(self) -> list[Box]:
        size = len(Box._fields)
        return [Box(*self._table[at : at + size]) for at in range(2, 2 + self._table[1] * size, size)]


_NO_ROOM = RedoList(0)


class Launcher:
    def __init__(
        self,
        kernel: Kernel,
        table: bytes,
        tasks: int,
        scratch_bytes: int,
        threads: Threads,
        demand: Demand,
        is_long: bool,
    ) -> None:
        """A call that `is_long` is awaited in Python, where Ctrl-C can stop it."""
        self.kernel, self._threads, self._demand, self._is_long = kernel, threads, demand, is_long
        self._address, self._call = compiled(kernel)
        self._table = array("q", table)
        self._params = self._table.buffer_info()[0]
        self._tasks = tasks
        self._scratch_bytes = scratch_bytes + -scratch_bytes % CACHE_LINE
        self._is_small = max(demand) < 2 and not is_long

    def run(self, source: int, target: int, winners: int, redo: RedoList = _NO_ROOM) -> bool:
        """False if the kernel stopped early: `redo` was full, or an index lay outside its plane."""
        if not self._is_small:
            threads = max(min(self._threads.count_for(self._demand), self._tasks), 1)
            is_awaited = self._is_long and threading.current_thread() is threading.main_thread()
            if threads > 1 or is_awaited:
                return self._run_queued((self._params, source, target, winners, redo.address), threads, is_awaited)
        scratch = kept_scratch(self._scratch_bytes) if self._scratch_bytes else _NO_SCRATCH
        return not self._call(
            _pack_args(
                self._params, source, target, winners, redo.address, scratch.address, _NEVER_CANCELLED, 0, self._tasks
            )
        )

    def _run_queued(self, addresses: tuple[int, ...], threads: int, is_awaited: bool) -> bool:
        # While a call is awaited, a signal's handler may pool on this thread too.
        scratch = (Scratch if is_awaited else kept_scratch)(threads * self._scratch_bytes)
        queue = WorkQueue(self._address, (*addresses, scratch.address), self._tasks, threads, self._scratch_bytes)
        (run_interruptibly if is_awaited else self._threads.run)(queue)
        return not queue.is_cancelled
