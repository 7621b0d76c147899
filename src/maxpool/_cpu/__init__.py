"""Pooling on the CPU, for anything that is an address, a shape and strides.

Make a `Plan` once and keep it; then `plan.run(source, target, winners, pool)` with the arrays' addresses. Strides
count elements, an element type goes by its NumPy name, and winners are laid out like the pooled array.
"""

from .elements import ELEMENTS
from .layout import dense_strides
from .machine import can_compile, limit_vector_bits, vector_bits
from .plan import plan_backward, plan_forward, plan_spread
from .run import Plan
from .threads import OUR_POOL, THIS_THREAD, BorrowedPool, Pool, get_num_threads, set_num_threads
from .winners import Winners

__all__ = [
    "ELEMENTS",
    "OUR_POOL",
    "THIS_THREAD",
    "BorrowedPool",
    "Plan",
    "Pool",
    "Winners",
    "can_compile",
    "dense_strides",
    "get_num_threads",
    "limit_vector_bits",
    "plan_backward",
    "plan_forward",
    "plan_spread",
    "set_num_threads",
    "vector_bits",
]
