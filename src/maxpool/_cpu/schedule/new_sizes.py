"""Schedules for a size that is new, found without comparing all offers. `tiers.py` decides when they are used."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from ..._core.geometry import AnyAxis, Axis
from ..kernels.channels_last import ChannelsLast
from ..kernels.kernel import Kernel
from ..kernels.packed import Packed
from ..kernels.params import BlockShape
from ..kernels.sliding import Sliding
from ..layout import SINGLE_CELL
from ..problem import Problem
from ..runtime.cache import compiled_kernels
from .costs import Family, Schedule
from .small_windows import sliding_block
from .tuning import Tuning


def class_of(problem: Problem) -> Hashable:
    """Problems of one class differ only in their sizes, by less than a factor of two, and suit the same kernel."""
    layout = problem.layout
    cells = problem.element, problem.winners, problem.position, problem.is_exact, problem.vector_bits
    memory = layout.channels, layout.has_dense_rows, layout.batch[-1].size.bit_length()
    return cells, memory, problem.is_evenly_spaced, *map(_axis_class, layout.axes)


def _axis_class(axis: AnyAxis) -> Hashable:
    if axis is SINGLE_CELL:
        return None
    # The first two kinds of window change with the input's size.
    if type(axis) is not Axis:
        return axis.size.bit_length(), (axis.length // axis.size).bit_length()
    if axis.size == 1 < axis.kernel_size:
        return axis.kernel_size.bit_length(), axis.dilation, None
    return axis.size.bit_length(), axis[2:], max(axis.overhang, 0)


def scaled(known: Schedule, problem: Problem, block: BlockShape) -> Schedule:
    cost = known.cost * problem.bytes_moved / known.problem.bytes_moved
    return Schedule(problem=problem, kernel=known.kernel, block=block, cost=cost)


def resized(known: Schedule, new: Problem, families: Mapping[type[Kernel], Family], tuning: Tuning) -> Schedule | None:
    """Adapt the schedule of another problem in the same class. Return None if no compiled kernel fits."""
    kernel, source = known.kernel, known.problem.row_source
    if type(kernel) is Packed or not (problem := new.with_rows(source) if source else new):
        return None
    depth, rows, columns = problem.axes
    # ChannelsLast and Sliding are slow to schedule. If the window is that of the class, one check of size will do.
    if not (
        depth.size == 1 < depth.kernel_size
        or rows.size == 1 < rows.kernel_size
        or columns.size == 1 < columns.kernel_size
    ):
        if type(kernel) is ChannelsLast and rows.size >= kernel.together:
            return scaled(known, problem, known.block)
        if type(kernel) is Sliding and columns.size >= kernel.tiler.across.pixels:
            return scaled(known, problem, sliding_block(problem, tuning, kernel))
    ready = [each for each in families[type(kernel)](problem, tuning) if each.kernel in compiled_kernels]
    return min(ready, key=lambda each: each.cost, default=None)
