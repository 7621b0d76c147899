"""The native loop that each thread runs to share a kernel's tasks, and the board on which they keep count."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from typing import NamedTuple

from .machine import INT64, Index, Int, Pointer, Variable, compile_function, least, loop, repeat, when, write_function

# Each thread's own count has a cache line to itself.
COUNT_SPACING = 8
CLAIMS_PER_THREAD = 8


class Orders(NamedTuple):
    """What the threads are to do. All but the last three are addresses."""

    kernel: int
    table: int
    source: int
    target: int
    winners: int
    scratch: int
    scratch_bytes: int
    begin: int
    end: int


THREADS, IS_OPEN, FINISHED, GIVEN_UP = range(len(Orders._fields), len(Orders._fields) + 4)
COUNTS = 2 * COUNT_SPACING


class Board:
    def __init__(self, orders: Orders, threads: int) -> None:
        self.threads = threads
        self._entries = _entries(threads)(*orders, threads, 0, 0, orders.end)
        self.address = ctypes.addressof(self._entries)

    def open(self) -> None:
        """Let threads start before thread 0 has. Only for a pool that waits for them all."""
        self._entries[IS_OPEN] = 1

    @property
    def first_not_done(self) -> int:
        return int(self._entries[GIVEN_UP])


class Worker(NamedTuple):
    address: int
    call: Callable[[int, int, int], int]


@functools.cache
def worker() -> Worker:
    """`work(thread, _, board)`, which is the signature that `torch_parallel_for` calls."""
    address = compile_function(worker_source(), "the threads' loop")
    return Worker(address, ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p)(address))


def worker_source() -> str:
    return write_function(_work, [Int, Int, Pointer])


@functools.cache
def _entries(threads: int) -> type[ctypes.Array[ctypes.c_int64]]:
    return ctypes.c_int64 * (COUNTS + threads * COUNT_SPACING)


def _work(thread: Int, _: Int, board: Pointer) -> Index:
    """Do this thread's share, then help with the others', so that no one waits for a thread that starts late.

    Thread 0 opens the board and stays until all is done. No other thread touches the arrays before or after that, so
    they stay safe however Python interrupts the caller.
    """
    board = board.view(INT64)
    kernel, *arrays, scratch, scratch_bytes, begin, end = (board[at] for at in range(len(Orders._fields)))
    threads, total = board[THREADS], end - begin
    claim = total // (threads * CLAIMS_PER_THREAD) + 1
    own_scratch = scratch + thread * scratch_bytes
    with when(thread.equals(0)):
        (board + IS_OPEN).update_shared("xchg", 1)
    with when((board + IS_OPEN).read_shared() > 0):
        for turn in loop(0, threads):
            share = (thread + turn) % threads
            first, stop = begin + share * total // threads, begin + (share + 1) * total // threads
            count = board + (COUNTS + share * COUNT_SPACING)
            start = Variable(first + count.update_shared("add", claim))
            for _turn in repeat(lambda: start.value < stop):  # noqa: B023
                until = least(start.value + claim, stop)
                with when(start.value < (board + GIVEN_UP).read_shared()):
                    reached = Pointer.at(kernel).call(start.value, until, *map(Pointer.at, [*arrays, own_scratch]))
                    with when(reached < until):
                        (board + GIVEN_UP).update_shared("min", reached)
                (board + FINISHED).update_shared("add", until - start.value)
                start.value = first + count.update_shared("add", claim)
    for _turn in repeat(lambda: thread.equals(0) & ((board + FINISHED).read_shared() < total)):
        pass
    return 0
