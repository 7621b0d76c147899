"""Pooling on the CPU, for anything that is an address, a shape and strides."""

from .elements import ELEMENTS
from .machine import can_compile, limit_vector_bits, vector_bits
from .plan import CpuPlanner
from .threads import OUR_THREADS, THIS_THREAD, BorrowedThreads, get_num_threads, set_num_threads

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
