"""The numbers that a kernel reads at run time, and how its work is cut into tasks.

The planner holds a `Job` of plain integers. The kernel holds the same `Job` of run-time integers, into which it puts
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


class Line(NamedTuple):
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
    def of(axis: AnyAxis, input_step: int = 1, pooled_step: int = 1) -> Line:
        if isinstance(axis, Axis):
            return Line(*axis, input_step, pooled_step)
        return Line(axis.length, axis.size, axis.kernel, 0, 1, 0, input_step, pooled_step)

    def spaced(self, spacing: Spacing) -> Line:
        if spacing is Spacing.ADAPTIVE:
            return self._replace(stride=0, dilation=1)
        if spacing is Spacing.ONE_TAP:
            return self._replace(kernel=1, dilation=1)
        return self._replace(dilation=1) if spacing is Spacing.ADJACENT else self

    @property
    def span(self) -> Index:
        return (self.kernel - 1) * self.dilation + 1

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


class Cut(NamedTuple):
    """A task is a band of rows, in one slice of each of a group of planes."""

    slices: Index
    rows: Index
    band: Index
    group: Index


class Job(NamedTuple):
    depth: Line
    rows: Line
    columns: Line
    channels: Index
    cut: Cut
    ahead: Index
    """How many cells ahead of its reading a kernel prefetches."""

    @staticmethod
    def of(layout: Layout) -> Job:
        """The job as one task, until the planner cuts it."""
        depth, rows, columns = (Line.of(*pooled) for pooled in (layout.depth, layout.rows, layout.columns))
        return Job(depth, rows, columns, layout.channels, Cut(depth.size, rows.size, rows.size, 1), 0)

    @property
    def write_ahead(self) -> Index:
        """A fresh result is seldom in the cache, but if it is, prefetching it far ahead only crowds out the input."""
        return self.ahead // 4

    @property
    def lines(self) -> tuple[Line, Line, Line]:
        return self.depth, self.rows, self.columns

    def spaced(self, spacings: tuple[Spacing, ...]) -> Job:
        depth, rows, columns = (line.spaced(spacing) for line, spacing in zip(self.lines, spacings, strict=True))
        return self._replace(depth=depth, rows=rows, columns=columns)


class Task(NamedTuple):
    number: Index
    slice: Index
    first_row: Index
    stop_row: Index
    plane_count: Index
    first_plane: tuple[Index, Index]
    plane_step: tuple[Index, Index]

    def rows(self) -> Iterator[Index]:
        return loop(self.first_row, self.stop_row)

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
        """Stop the kernel, and report this task as the first that is not done."""
        if flag is not False:
            with when(flag):
                leave(self.number)


def pack(job: Job, layout: Layout) -> list[Index]:
    """The table that `unpack` reads. The batch comes last, innermost first, since its length varies."""
    batch = itertools.chain(*reversed(layout.batch))
    return [*job.depth, *job.rows, *job.columns, job.channels, *job.cut, job.ahead, len(layout.batch), *batch]


def unpack(table: Pointer) -> tuple[Job, Pointer]:
    """The job, and where its batch is listed."""
    places = itertools.count()

    def take(count: int) -> list[Int]:
        return [table[next(places)] for _ in range(count)]

    depth, rows, columns = (Line(*take(len(Line._fields))) for _ in range(3))
    job = Job(depth, rows, columns, take(1)[0], Cut(*take(len(Cut._fields))), take(1)[0])
    return job, table + next(places)


def count_tasks(cut: Cut, layout: Layout) -> Index:
    innermost = layout.batch[-1].size
    return layout.planes // innermost * ceil_div(innermost, cut.group) * cut.slices * ceil_div(cut.rows, cut.band)


def tasks(cut: Cut, batch: Pointer, begin: Index, end: Index) -> Iterator[Task]:
    """A native loop over the tasks numbered from `begin` to `end`."""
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
        yield Task(number.value, slice, *rows, plane_count, (in_input.value, in_pooled.value), plane_step)
        number.value += at_once


def _digit(number: Variable[Index], base: Index) -> Index:
    """Take the lowest digit off a number."""
    whole = number.value
    number.value = whole // base
    return whole - number.value * base
