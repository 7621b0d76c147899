"""A kernel made ready for one problem: compiled, its work cut into tasks, and its scratch memory measured."""

from __future__ import annotations

import ctypes
import struct
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .kernels.kernel import Kernel, Offer
from .machine import CACHE_LINE, compile_function, compile_lock, host, known
from .params import KernelArgs, KernelParams, count_tasks, pack
from .problem import Problem
from .queue import WorkQueue
from .threads import BorrowedThreads, Threads, run_interruptibly

TASK_BYTES, LARGEST_TASK, FEWEST_TASKS = 1 << 16, 1 << 19, 8
CACHED_BYTES = 1 << 20
PREFETCH_BYTES = 1 << 13
LARGEST_KEPT_SCRATCH = 1 << 22
SHAREABLE_WORK = 2 * BorrowedThreads.WORK_PER_THREAD
LONG_INSTRUCTIONS = 1 << 28
"""From here on a call may outlast a user's patience, so it is worth a thread's start to let Ctrl-C stop it."""

_KERNEL_TYPE = ctypes.CFUNCTYPE(ctypes.c_int64)  # Its argument is bytes, which ctypes passes soonest undeclared.
_pack_args = struct.Struct(f"{len(KernelArgs._fields)}Q").pack
_never_set = ctypes.c_int64(0)
_NEVER_ABANDONED = ctypes.addressof(_never_set)


class Compiled(NamedTuple):
    address: int
    call: Callable[..., int]


compiled_kernels: dict[Kernel, Compiled] = {}


def compiled(kernel: Kernel) -> Compiled:
    if kernel not in compiled_kernels:
        with compile_lock:
            if kernel not in compiled_kernels:
                address = compile_function(kernel.source(host()), kernel)
                compiled_kernels[kernel] = Compiled(address, _KERNEL_TYPE(address))
    return compiled_kernels[kernel]


class Launcher:
    def __init__(self, offer: Offer, problem: Problem, threads: Threads) -> None:
        kernel, self._threads = offer.kernel, threads
        self.kernel = kernel
        self._address, self._call = compiled(kernel)
        params = _cut_into_tasks(kernel, problem)
        numbers = pack(params, problem.layout)
        self._table = (ctypes.c_int64 * len(numbers))(*map(known, numbers))
        self._params = ctypes.addressof(self._table)
        self._tasks = known(count_tasks(params.cut, problem.layout))
        scratch_bytes = known(kernel.scratch_bytes(params))
        self._scratch_bytes = scratch_bytes + -scratch_bytes % CACHE_LINE
        self._work, self._is_long = problem.bytes_moved, offer.instructions > LONG_INSTRUCTIONS
        self._is_small = self._work < SHAREABLE_WORK and not self._is_long

    def run(self, source: int, target: int, winners: int) -> bool:
        """False if the kernel gave up."""
        if not self._is_small:
            threads = max(min(self._threads.count_for(self._work), self._tasks), 1)
            is_awaited = self._is_long and threading.current_thread() is threading.main_thread()
            if threads > 1 or is_awaited:
                return self._run_queued(source, target, winners, threads, is_awaited)
        scratch = kept_scratch(self._scratch_bytes) if self._scratch_bytes else _NO_SCRATCH
        return not self._call(
            _pack_args(self._params, source, target, winners, scratch.address, _NEVER_ABANDONED, 0, self._tasks)
        )

    def _run_queued(self, source: int, target: int, winners: int, threads: int, is_awaited: bool) -> bool:
        # While a call is awaited, a signal's handler may pool on this thread too.
        scratch = (Scratch if is_awaited else kept_scratch)(threads * self._scratch_bytes)
        addresses = self._params, source, target, winners, scratch.address
        queue = WorkQueue(self._address, addresses, self._tasks, threads, self._scratch_bytes)
        (run_interruptibly if is_awaited else self._threads.run)(queue)
        return not queue.is_abandoned


def _cut_into_tasks(kernel: Kernel, problem: Problem) -> KernelParams:
    layout = problem.layout
    params = KernelParams.of(layout, problem.nodata)._replace(block=kernel.block_shape(problem))
    cut = kernel.cut(params)
    slices, rows, thinnest, fewest = map(known, cut)
    least_bytes = max(problem.bytes_moved // layout.planes // slices, 1) * min(fewest, layout.batch[-1].size)
    size = min(max(problem.bytes_moved // FEWEST_TASKS, TASK_BYTES), LARGEST_TASK)
    band = min(max(size * rows // least_bytes, thinnest, 1), rows)
    cut = cut._replace(band=band, group=max(size // least_bytes, 1) * fewest)
    ahead = PREFETCH_BYTES // problem.element.kind.size if problem.bytes_moved > CACHED_BYTES else 0
    return params._replace(cut=cut, ahead=ahead)


class Scratch:
    def __init__(self, size: int) -> None:
        self.size, self._memory = size, np.empty(size + CACHE_LINE, np.uint8)
        start: int = self._memory.ctypes.data
        self.address = start + -start % CACHE_LINE

    def at_least(self, size: int) -> Scratch:
        return self if self.size >= size else Scratch(size)


class _Kept(threading.local):
    scratch = Scratch(0)


_NO_SCRATCH, _kept = Scratch(0), _Kept()


def kept_scratch(size: int) -> Scratch:
    """Each calling thread keeps its last scratch memory, unless that is large."""
    scratch = _kept.scratch
    if scratch.size < size:
        scratch = Scratch(size)
        if size <= LARGEST_KEPT_SCRATCH:
            _kept.scratch = scratch
    return scratch
