"""Runs a kernel on a job: compiles it on first use, lends it scratch memory, and shares out its tasks."""

from __future__ import annotations

import ctypes
import dataclasses
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .job import Job, count_tasks, pack
from .kernels.kernel import Kernel
from .layout import Layout
from .machine import CACHE_LINE, compile_function, compile_lock, known
from .threads import BorrowedPool, Pool
from .worker import Board, Orders

LARGEST_KEPT_SCRATCH = 1 << 22
SHAREABLE_WORK = 2 * BorrowedPool.WORK_PER_THREAD

# The first two are integers, but ctypes passes a pointer the same way, and sooner.
_KERNEL_TYPE = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 7)


class Compiled(NamedTuple):
    address: int
    call: Callable[..., int]


compiled_kernels: dict[Kernel, Compiled] = {}


def compiled(kernel: Kernel) -> Compiled:
    if kernel not in compiled_kernels:
        with compile_lock:
            if kernel not in compiled_kernels:
                address = compile_function(kernel.source(), kernel)
                compiled_kernels[kernel] = Compiled(address, _KERNEL_TYPE(address))
    return compiled_kernels[kernel]


class Plan:
    """How to do one pooling on one layout. This one has nothing to do, as for an empty batch."""

    kernel_name = "nothing"

    def run(self, source: int, target: int, winners: int, pool: Pool) -> bool:
        """Do it for the arrays at these addresses. False means that an index lies outside its plane."""
        return True


class KernelPlan(Plan):
    def __init__(self, kernel: Kernel, job: Job, layout: Layout, work: int) -> None:
        self.kernel, self.kernel_name = kernel, type(kernel).__name__.lower()
        numbers = pack(job, layout)
        self._table = (ctypes.c_int64 * len(numbers))(*map(known, numbers))
        self._table_address = ctypes.addressof(self._table)
        self._job, self._work, self._tasks = job, work, known(count_tasks(job.cut, layout))
        self._first = self._prepare(kernel)
        self._exact: tuple[Compiled, int] | None = None

    def run(self, source: int, target: int, winners: int, pool: Pool) -> bool:
        reached = self._run_from(0, self._first, source, target, winners, pool)
        if reached < self._tasks and not self.kernel.exact:
            # The quick kernel met a NaN or a -0. Where there is one there are usually more, so it is not tried again.
            self._exact = self._exact or self._prepare(dataclasses.replace(self.kernel, exact=True))
            reached = self._run_from(reached, self._exact, source, target, winners, pool)
        return reached == self._tasks

    def _prepare(self, kernel: Kernel) -> tuple[Compiled, int]:
        scratch_bytes = known(kernel.scratch_bytes(self._job))
        return compiled(kernel), scratch_bytes + -scratch_bytes % CACHE_LINE

    def _run_from(
        self, begin: int, prepared: tuple[Compiled, int], source: int, target: int, winners: int, pool: Pool
    ) -> int:
        (address, call), scratch_bytes = prepared
        threads = 1 if self._work < SHAREABLE_WORK else max(min(pool.threads_for(self._work), self._tasks - begin), 1)
        scratch = _scratch(threads * scratch_bytes) if scratch_bytes else _NO_SCRATCH
        if threads == 1:
            return call(begin, self._tasks, self._table_address, source, target, winners, scratch.address)
        arrays = source, target, winners, scratch.address
        board = Board(Orders(address, self._table_address, *arrays, scratch_bytes, begin, self._tasks), threads)
        pool.run(board)
        return board.first_not_done


class TwoPasses(Plan):
    """Values alone, through an array that holds the first pass's result."""

    def __init__(self, first: Plan, second: Plan, interim_bytes: int) -> None:
        self._first, self._second, self._interim_bytes = first, second, interim_bytes
        self.kernel_name = f"{first.kernel_name}, then {second.kernel_name}"

    def run(self, source: int, target: int, winners: int, pool: Pool) -> bool:
        interim = _Scratch(self._interim_bytes)
        return self._first.run(source, interim.address, 0, pool) and self._second.run(interim.address, target, 0, pool)


class _Scratch:
    def __init__(self, size: int) -> None:
        self.size, self._memory = size, np.empty(size + CACHE_LINE, np.uint8)
        start: int = self._memory.ctypes.data
        self.address = start + -start % CACHE_LINE


class _Kept(threading.local):
    scratch = _Scratch(0)


_NO_SCRATCH, _kept = _Scratch(0), _Kept()


def _scratch(size: int) -> _Scratch:
    """Each calling thread keeps its last scratch memory, unless that is large."""
    scratch = _kept.scratch
    if scratch.size < size:
        scratch = _Scratch(size)
        if size <= LARGEST_KEPT_SCRATCH:
            _kept.scratch = scratch
    return scratch
