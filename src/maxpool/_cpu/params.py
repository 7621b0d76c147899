"""The numbers that a kernel reads at run time, and how its work is cut into tasks.

The planner holds `KernelParams` of plain integers. The kernel holds the same of run-time integers, into which it puts
back as constants the few that it is specialised on.
"""

from __future__ import annotations

import enum
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .._core.geometry import AnyAxis, Axis
from .layout import Layout
from .machine import (
    INT64,
    Flag,
    Index,
    Int,
    Pointer,
    Variable,
    ceil_div,
    clamp,
    largest,
    least,
    leave,
    loop,
    repeat,
    vector_starts,
    when,
)

# Bands of one plane are worked as one, to spare their overlap, but not so many that a NaN wastes much work.
MOST_BANDS_AT_ONCE = 8


class KernelArgs(NamedTuple):
    """A kernel's one argument: a table of what changes from call to call. All but the last two are addresses."""

    params: Int
    source: Int
    target: Int
    winners: Int
    scratch: Int
    abandoned: Int
    """Of an integer that is set on Ctrl-C, or when another thread has given up."""
    first_task: Int
    stop_task: Int

    @staticmethod
    def read(table: Pointer) -> KernelArgs:
        return KernelArgs(*(table.view(INT64)[at] for at in range(len(KernelArgs._fields))))


class Spacing(enum.Enum):
    """What a kernel may assume of an axis: the plainer, the fewer divisions."""

    ONE_TAP = enum.auto()
    ADJACENT = enum.auto()
    DILATED = enum.auto()
    ADAPTIVE = enum.auto()

    def __repr__(self) -> str:
        return self.name

    @staticmethod
    def of(axis: AnyAxis) -> Spacing:
        if not isinstance(axis, Axis):
            return Spacing.ADAPTIVE
        if axis.kernel == 1 and axis.size and not axis.has_empty_window:
            return Spacing.ONE_TAP
        return Spacing.ADJACENT if axis.dilation == 1 else Spacing.DILATED


class AxisParams(NamedTuple):
    """An axis of the geometry with its steps in memory, in a form that machine code can work out."""

    length: Index
    size: Index
    kernel: Index
    stride: Index
    """0 for adaptive bins."""
    dilation: Index
    before: Index
    input_step: Index = 1
    pooled_step: Index = 1

    @staticmethod
    def of(axis: AnyAxis, input_step: int = 1, pooled_step: int = 1) -> AxisParams:
        if isinstance(axis, Axis):
            return AxisParams(*axis, input_step, pooled_step)
        return AxisParams(axis.length, axis.size, axis.kernel, 0, 1, 0, input_step, pooled_step)

    def spaced(self, spacing: Spacing) -> AxisParams:
        if spacing is Spacing.ADAPTIVE:
            return self._replace(stride=0, dilation=1)
        if spacing is Spacing.ONE_TAP:
            return self._replace(kernel=1, dilation=1)
        return self._replace(dilation=1) if spacing is Spacing.ADJACENT else self

    @property
    def span(self) -> Index:
        return (self.kernel - 1) * self.dilation + 1

    def covered(self, windows: Index) -> Index:
        """The cells from the first tap of so many windows to the last, if they were not dilated."""
        return (windows - 1) * self.stride + self.kernel

    def start(self, window: Index) -> Index:
        return window * self.length // self.size if self.stride == 0 else window * self.stride - self.before

    def taps(self, window: Index) -> tuple[Index, Index]:
        """The range of a window's taps that land inside the input."""
        if self.kernel == 1:
            return 0, 1
        start = self.start(window)
        if self.stride == 0:
            return 0, ceil_div((window + 1) * self.length, self.size) - start
        first, stop = ceil_div(-start, self.dilation), ceil_div(self.length - start, self.dilation)
        return largest(first, 0), least(stop, self.kernel)

    def nearest(self, window: Index, tap: int) -> tuple[Index, Index]:
        """The cell and number of the real tap nearest to this one. It stands in for padding: a repeat never wins."""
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


class BlockShape(NamedTuple):
    """What a kernel holds in scratch memory at once: so many output rows of so many planes, or one part of each."""

    planes: Index = 1
    rows: Index = 1
    parts: Index = 1
    strip: Index = 1
    """The rows that are gone down before the next columns' turn, where that is not all of them."""


class KernelParams(NamedTuple):
    depth: AxisParams
    rows: AxisParams
    columns: AxisParams
    channels: Index
    block: BlockShape
    cut: Partition
    extent: tuple[Index, Index]
    """The input's lowest offset, and that after its highest."""
    ahead: Index
    """How many cells ahead of its reading a kernel prefetches."""
    nodata: Index
    """The bits of the value that marks missing cells."""

    @staticmethod
    def of(layout: Layout, nodata: int = 0) -> KernelParams:
        """The params as one task, until the planner cuts it."""
        depth, rows, columns = (AxisParams.of(*pooled) for pooled in (layout.depth, layout.rows, layout.columns))
        return KernelParams(
            depth,
            rows,
            columns,
            layout.channels,
            BlockShape(),
            Partition(depth.size, rows.size, rows.size, 1),
            layout.extent,
            0,
            nodata,
        )

    @property
    def write_ahead(self) -> Index:
        """A fresh result is seldom in the cache, but if it is, prefetching it far ahead only crowds out the input."""
        return self.ahead // 4

    @property
    def lines(self) -> tuple[AxisParams, AxisParams, AxisParams]:
        return self.depth, self.rows, self.columns

    def spaced(self, spacings: tuple[Spacing, ...]) -> KernelParams:
        depth, rows, columns = (line.spaced(spacing) for line, spacing in zip(self.lines, spacings, strict=True))
        return self._replace(depth=depth, rows=rows, columns=columns)


class Task(NamedTuple):
    abandoned: Pointer
    slice: Index
    first_row: Index
    stop_row: Index
    plane_count: Index
    first_plane: tuple[Index, Index]
    plane_step: tuple[Index, Index]

    def rows(self) -> Iterator[Index]:
        for row in loop(self.first_row, self.stop_row):
            self.heed_abandon()
            yield row

    def lattices(self, dilation: Index) -> Iterable[Index]:
        """Windows that are `dilation` apart read rows of one lattice. This gives the first of each such set."""
        stop = least(self.first_row + dilation, self.stop_row)
        return [self.first_row] if dilation == 1 else loop(self.first_row, stop)

    def planes(self) -> Iterator[tuple[Index, Index]]:
        """Each plane's offset in the input and in the pooled array."""
        for plane in loop(0, self.plane_count):
            yield self.offsets(plane)

    def groups(self, planes: int) -> Iterator[tuple[Index, Index]]:
        """The offsets of the first of every so many planes. The last group steps back, be it into the task before."""
        for first in vector_starts(self.plane_count, planes):
            yield self.offsets(first)

    def offsets(self, plane: Index) -> tuple[Index, Index]:
        return self.first_plane[0] + plane * self.plane_step[0], self.first_plane[1] + plane * self.plane_step[1]

    def part(self, first: Index, most: Index) -> Task:
        """The same task for some of its planes."""
        return self._replace(first_plane=self.offsets(first), plane_count=least(most, self.plane_count - first))

    def give_up_if(self, flag: Flag | bool) -> None:
        """Stop the kernel, and report that its result is not to be used."""
        if flag is not False:
            with when(flag):
                leave(1)

    def heed_abandon(self) -> None:
        """Every loop that can run for long must pass here."""
        self.give_up_if(self.abandoned.read_shared() > 0)


def pack(params: KernelParams, layout: Layout) -> list[Index]:
    """The table that `unpack` reads. The batch comes last, innermost first, since its length varies."""
    records = *params.lines, params.block, params.cut, (params.channels, *params.extent, params.ahead, params.nodata)
    return [*itertools.chain(*records, [len(layout.batch)], *reversed(layout.batch))]


def unpack(table: Pointer) -> tuple[KernelParams, Pointer]:
    """The params, and where its batch is listed."""
    places = itertools.count()

    def take(count: int) -> list[Int]:
        return [table[next(places)] for _ in range(count)]

    depth, rows, columns = (AxisParams(*take(len(AxisParams._fields))) for _ in range(3))
    block, cut = BlockShape(*take(len(BlockShape._fields))), Partition(*take(len(Partition._fields)))
    channels, first, stop, ahead, nodata = take(5)
    return KernelParams(depth, rows, columns, channels, block, cut, (first, stop), ahead, nodata), table + next(places)


def count_tasks(cut: Partition, layout: Layout) -> Index:
    innermost = layout.batch[-1].size
    return layout.planes // innermost * ceil_div(innermost, cut.group) * cut.slices * ceil_div(cut.rows, cut.band)


def tasks(cut: Partition, batch: Pointer, args: KernelArgs) -> Iterator[Task]:
    """A native loop over the tasks that these arguments name."""
    begin, end, abandoned = args.first_task, args.stop_task, Pointer.at(args.abandoned, INT64)
    planes, plane_step = batch[1], (batch[2], batch[3])
    bands, groups = ceil_div(cut.rows, cut.band), ceil_div(planes, cut.group)
    number = Variable(begin)
    for _ in repeat(lambda: number.value < end):
        rest = Variable(number.value)
        band, slice, first_plane = _digit(rest, bands), _digit(rest, cut.slices), _digit(rest, groups) * cut.group
        in_input, in_pooled = Variable(first_plane * plane_step[0]), Variable(first_plane * plane_step[1])
        for entry in loop(4, batch[0] * 3, 3):
            position = _digit(rest, batch[entry])
            in_input.value += position * batch[entry + 1]
            in_pooled.value += position * batch[entry + 2]
        at_once = least(least(bands - band, end - number.value), MOST_BANDS_AT_ONCE)
        rows = band * cut.band, least((band + at_once) * cut.band, cut.rows)
        plane_count = least(cut.group, planes - first_plane)
        task = Task(abandoned, slice, *rows, plane_count, (in_input.value, in_pooled.value), plane_step)
        task.heed_abandon()
        yield task
        number.value += at_once


def _digit(number: Variable[Index], base: Index) -> Index:
    """Take the lowest digit off a number."""
    whole = number.value
    number.value = whole // base
    return whole - number.value * base
