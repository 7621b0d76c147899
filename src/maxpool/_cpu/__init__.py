"""Pooling on the CPU, for anything that is an address, a shape and strides."""

from .elements import ELEMENTS
from .ir import can_compile, limit_vector_bits, vector_bits
from .runtime.cores import get_num_threads, set_num_threads
from .runtime.threads import OUR_THREADS, THIS_THREAD, BorrowedThreads
from .schedule.planner import CpuPlanner

__all__ = [
    "ELEMENTS",
    "OUR_THREADS",
    "THIS_THREAD",
    "BorrowedThreads",
    "CpuPlanner",
    "can_compile",
    "get_num_threads",
    "limit_vector_bits",
    "set_num_threads",
    "vector_bits",
]
