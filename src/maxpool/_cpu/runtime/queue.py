"""How threads share a kernel's tasks: the counts that they keep, and the native loop that each of them runs."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from typing import NamedTuple

from ..ir import (
    INT64,
    Index,
    InstructionSet,
    Int,
    Pointer,
    Variable,
    compile_function,
    host,
    loop,
    minimum,
    repeat,
    when,
    write_function,
)
from ..kernels.params import KernelArgs

CLAIMS_PER_THREAD = 8

# A queue is a table of integers. Entries that change often lie a cache line apart, to avoid false sharing.
LINE, ARGUMENTS = 8, len(KernelArgs._fields)
KERNEL, THREADS, SCRATCH_PER_THREAD, IS_OPEN, CANCELLED = range(ARGUMENTS, ARGUMENTS + 5)
FINISHED = CANCELLED + LINE
# Then each thread has the count of the tasks taken from its share, and a kernel's arguments of its own.
SHARES, SHARE = FINISHED + LINE, 2 * LINE + ARGUMENTS


class WorkQueue:
    def __init__(self, kernel: int, addresses: tuple[int, ...], tasks: int, threads: int, scratch_bytes: int) -> None:
        """`addresses` are the first of `KernelArgs`, up to the scratch memory, which the threads divide."""
        self.threads = threads
        self._entries = _table(threads)()
        self.address = ctypes.addressof(self._entries)
        cancelled = self.address + CANCELLED * INT64.size
        self._entries[:IS_OPEN] = [*addresses, cancelled, 0, tasks, kernel, threads, scratch_bytes]

    def open(self) -> None:
        """Let threads start before thread 0 has. Only for a caller that waits for them all."""
        self._entries[IS_OPEN] = 1

    def cancel(self) -> None:
        """Have every kernel stop at its next row."""
        self._entries[CANCELLED] = 1

    @property
    def is_cancelled(self) -> bool:
        return bool(self._entries[CANCELLED])


class Worker(NamedTuple):
    address: int
    call: Callable[[int, int, int], int]


@functools.cache
def worker() -> Worker:
    """`work(thread, _, queue)`, which is the signature that `torch_parallel_for` calls."""
    address = compile_function(worker_source(host()), "the threads' loop")
    return Worker(address, ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p)(address))


def worker_source(isa: InstructionSet) -> str:
    return write_function(_work, [Int, Int, Pointer], isa)


@functools.cache
def _table(threads: int) -> type[ctypes.Array[ctypes.c_int64]]:
    return ctypes.c_int64 * (SHARES + threads * SHARE)


def _work(thread: Int, _: Int, queue: Pointer) -> Index:
    """Do this thread's share, then steal from the others', so that no one waits for a thread that starts late.

    Thread 0 opens the queue and stays until all is done. No other thread touches the arrays before or after that, so
    they stay safe however Python interrupts the caller.
    """
    queue = queue.view(INT64)
    kernel, threads, args = Pointer.at(queue[KERNEL]), queue[THREADS], KernelArgs.read(queue)
    tasks, own_args = args.stop_task, queue + (SHARES + thread * SHARE + LINE)
    args = args._replace(scratch=args.scratch + thread * queue[SCRATCH_PER_THREAD])
    claim = tasks // (threads * CLAIMS_PER_THREAD) + 1
    with when(thread.equals(0)):
        (queue + IS_OPEN).atomic_update("xchg", 1)
    with when((queue + IS_OPEN).atomic_load() > 0):
        for turn in loop(0, threads):
            share = (thread + turn) % threads
            first, stop = share * tasks // threads, (share + 1) * tasks // threads
            taken = queue + (SHARES + share * SHARE)
            start = Variable(first + taken.atomic_update("add", claim))
            for _turn in repeat(lambda: start.value < stop):  # noqa: B023
                until = minimum(start.value + claim, stop)
                with when((queue + CANCELLED).atomic_load().equals(0)):
                    for at, entry in enumerate([*args[:-2], start.value, until]):
                        own_args[at] = entry
                    with when(kernel.call(own_args) > 0):
                        (queue + CANCELLED).atomic_update("xchg", 1)
                (queue + FINISHED).atomic_update("add", until - start.value)
                start.value = first + taken.atomic_update("add", claim)
    for _turn in repeat(lambda: thread.equals(0) & ((queue + FINISHED).atomic_load() < tasks)):
        pass
    return 0
