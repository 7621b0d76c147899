"""The `Schedule` record, and the costs that all kernels share.

A cost is a rough count of instructions. The bare numbers in this folder's formulas count the loads, stores and loop
overhead of the generated code. Whatever stands for a cache miss or a stall is a field of `Tuning`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from ..._core.geometry import Axis, ceil_div
from ..ir import CACHE_LINE
from ..kernels.kernel import Kernel
from ..kernels.params import BlockShape
from ..kernels.vertical import Down, Unrolled
from ..problem import Problem
from .tuning import Tuning


@dataclass(kw_only=True, slots=True)
class Schedule:
    """One way to run a problem."""

    problem: Problem
    kernel: Kernel
    """What is compiled in."""
    block: BlockShape = BlockShape()  # noqa: RUF009
    """The tiling that the kernel reads at run time."""
    cost: float


Family: TypeAlias = Callable[[Problem, Tuning], Iterator[Schedule]]
"""Offers the schedules of one kernel that can take a problem, if there are any."""


def read_cost(problem: Problem) -> int:
    """The cost of turning a vector of cells into keys, and of checking it for NaN."""
    element = problem.element
    return (5 if element.is_half else 1 if element.is_float or element.name == "bool" else 0) + 4 * element.has_missing


def unaligned_cost(problem: Problem, tuning: Tuning) -> float:
    """The cost of an unaligned load or store. The wider a vector is, the more often it straddles two cache lines."""
    return 1 + tuning.cache_line_split * problem.vector_bits / (8 * CACHE_LINE)


def pick_cost(problem: Problem) -> float:
    """The cost of `Comparator.pick`: the better of two vectors, with its position if winners are wanted."""
    element = problem.element
    lacks_maximum = element.kind.bits == 64 and not element.is_float and problem.vector_bits < 512
    exactness = problem.is_exact * (4 if element.is_half else 2 * element.is_float)
    return (3 if lacks_maximum else 1) + exactness + (2 + exactness / 2 if problem.winners else 0)


def vertical_cost(down: Down, rows: Axis, windows: int, read: float, pick: float) -> float:
    """The cost of pooling one vector down `windows` windows, given the costs of reading a row and of a comparison."""
    if isinstance(down, Unrolled):
        reads = windows * min(down.kernel_size, down.stride) + max(down.kernel_size - down.stride, 0)
        return reads * (read + pick) + windows * (down.waiting * (pick + 0.5) + 2 - pick)
    scans = ceil_div(windows, ceil_div(rows.kernel_size, rows.stride))
    reads = scans * rows.kernel_size + (windows - scans) * rows.stride
    return reads * (read + pick + 1) + windows * 2 + (windows - scans) * (pick + 2) + scans * 4


def streams_factor(problem: Problem, tuning: Tuning, rows: int, step: int) -> float:
    """The slowdown from interleaving reads of `rows` rows, `step` cells apart, if the prefetcher cannot follow."""
    are_streams = abs(step) * problem.element.kind.size >= tuning.stream_bytes and problem.bytes_moved > tuning.l2_bytes
    return tuning.many_streams if are_streams and rows > 2 * tuning.streams else 1


def evenly(count: int, most: int) -> int:
    """The size of the fewest equal shares of at most `most`."""
    return ceil_div(count, ceil_div(count, max(most, 1)))


def strip_width(vectors: int, most: int, tuning: Tuning) -> int:
    """The width of strip, in vectors, that covers a row of `vectors` vectors at the least cost."""
    most = min(max(most, 1), tuning.strip_vectors)
    if vectors > 4 * tuning.strip_vectors:
        return most
    return min(range(1, min(most, vectors) + 1), key=lambda each: ceil_div(vectors, each) * (each + 0.7))
