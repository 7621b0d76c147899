"""The numbers that a kernel reads at run time.

The schedule holds `KernelParams` of plain integers. The kernel holds the same record of run-time integers, and replaces
by constants the few that are compiled in.
"""

from __future__ import annotations

import itertools
import struct
from typing import NamedTuple

from ..._core.geometry import Axis
from ..ir import INT64, Index, Int, Pointer, ceil_div, clamp, maximum, minimum
from ..layout import Layout, Pooled, Spacing


class KernelArgs(NamedTuple):
    """A kernel's one argument: a table of what changes from call to call. All but the last two are addresses."""

    params: Int
    source: Int
    target: Int
    winners: Int
    redo: Int
    """The table in which a quick kernel lists what an exact one must redo: its capacity, its count, and each `Box`."""
    scratch: Int
    cancelled: Int
    """An integer that is set on Ctrl-C, or when another thread has stopped early."""
    first_task: Int
    stop_task: Int

    @staticmethod
    def read(table: Pointer) -> KernelArgs:
        return KernelArgs(*(table.view(INT64)[at] for at in range(len(KernelArgs._fields))))


class AxisParams(NamedTuple):
    """An axis of the geometry with its steps in memory, in a form that machine code can work out."""

    length: Index
    size: Index
    kernel_size: Index
    stride: Index
    """0 for adaptive bins."""
    dilation: Index
    before: Index
    input_step: Index
    pooled_step: Index

    @staticmethod
    def of(pooled: Pooled) -> AxisParams:
        axis, input_step, pooled_step = pooled
        if type(axis) is Axis:
            return AxisParams(*axis, input_step, pooled_step)
        return AxisParams(axis.length, axis.size, axis.kernel_size, 0, 1, 0, input_step, pooled_step)

    def spaced(self, spacing: Spacing) -> AxisParams:
        if spacing is Spacing.ADAPTIVE:
            return self._replace(stride=0, dilation=1)
        if spacing is Spacing.ONE_TAP:
            return self._replace(kernel_size=1, dilation=1)
        return self._replace(dilation=1) if spacing is Spacing.ADJACENT else self

    @property
    def span(self) -> Index:
        return (self.kernel_size - 1) * self.dilation + 1

    def covered(self, windows: Index) -> Index:
        """The cells from the first tap of so many windows to the last, if they were not dilated."""
        return (windows - 1) * self.stride + self.kernel_size

    def start(self, window: Index) -> Index:
        return window * self.length // self.size if self.stride == 0 else window * self.stride - self.before

    def taps(self, window: Index) -> tuple[Index, Index]:
        """The range of a window's taps that land inside the input."""
        if self.kernel_size == 1:
            return 0, 1
        start = self.start(window)
        if self.stride == 0:
            return 0, ceil_div((window + 1) * self.length, self.size) - start
        first, stop = ceil_div(-start, self.dilation), ceil_div(self.length - start, self.dilation)
        return maximum(first, 0), minimum(stop, self.kernel_size)

    def nearest(self, window: Index, tap: int) -> tuple[Index, Index]:
        """The cell and number of the real tap nearest to this one. It replaces padding, as a repeat never wins."""
        start = self.start(window)
        if self.dilation == 1:
            cell = clamp(start + tap, 0, self.length - 1)
            return cell, cell - start
        first, stop = self.taps(window)
        real = clamp(tap, first, stop - 1)
        return start + real * self.dilation, real


class Partition(NamedTuple):
    """A task is a band of rows, in one slice of each of a group of planes."""

    slices: Index
    rows: Index
    band: Index
    group: Index


class Box(NamedTuple):
    """Some results in one slice of some planes, which start at these offsets."""

    input_offset: Index
    pooled_offset: Index
    planes: Index
    slice: Index
    first_row: Index
    rows: Index
    first_column: Index
    columns: Index


class BlockShape(NamedTuple):
    """What a kernel holds in scratch memory at once: so many output rows of so many planes, or one part of each."""

    planes: Index = 1
    rows: Index = 1
    parts: Index = 1
    strip: Index = 1
    """The height of a strip: the rows that a kernel pools before it moves on to the next columns."""


class KernelParams(NamedTuple):
    depth: AxisParams
    rows: AxisParams
    columns: AxisParams
    channels: Index
    block: BlockShape
    extent: tuple[Index, Index]
    """The input's lowest offset, and one past its highest."""
    pooled_cells: Index
    ahead: Index
    """How many cells ahead of its reading a kernel prefetches."""
    nodata: Index
    """The bits of the value that marks missing cells."""

    @staticmethod
    def of(layout: Layout, block: BlockShape, ahead: int, nodata: int) -> KernelParams:
        axes = AxisParams.of(layout.depth), AxisParams.of(layout.rows), AxisParams.of(layout.columns)
        return KernelParams(*axes, layout.channels, block, layout.extent, layout.windows, ahead, nodata)

    @property
    def write_ahead(self) -> Index:
        """A fresh result is seldom in the cache, but if it is, prefetching it far ahead only crowds out the input."""
        return self.ahead // 4

    @property
    def axes(self) -> tuple[AxisParams, AxisParams, AxisParams]:
        return self.depth, self.rows, self.columns

    def spaced(self, spacings: tuple[Spacing, ...]) -> KernelParams:
        depth, rows, columns = (axis.spaced(spacing) for axis, spacing in zip(self.axes, spacings, strict=True))
        return self._replace(depth=depth, rows=rows, columns=columns)


def pack(params: KernelParams, partition: Partition, layout: Layout) -> bytes:
    """The table that `unpack` reads. The batch comes last, innermost first, since its length varies."""
    depth, rows, columns, channels, block, extent, *rest = params
    numbers = [*depth, *rows, *columns, *block, *partition, channels, *extent, *rest, len(layout.batch)]
    for dimension in reversed(layout.batch):
        numbers += dimension
    return struct.pack(f"{len(numbers)}q", *numbers)


def unpack(table: Pointer) -> tuple[KernelParams, Partition, Pointer]:
    """The params, the partition into tasks, and where the batch is listed."""
    places = itertools.count()

    def take(count: int) -> list[Int]:
        return [table[next(places)] for _ in range(count)]

    depth, rows, columns = (AxisParams(*take(len(AxisParams._fields))) for _ in range(3))
    block, partition = BlockShape(*take(len(BlockShape._fields))), Partition(*take(len(Partition._fields)))
    channels, first, stop, *rest = take(6)
    return KernelParams(depth, rows, columns, channels, block, (first, stop), *rest), partition, table + next(places)
