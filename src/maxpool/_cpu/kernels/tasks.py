"""The native loop over a kernel's tasks. A task is what a thread takes at one time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..ir import INT64, Flag, Index, Pointer, Variable, ceil_div, leave, loop, minimum, repeat, vector_starts, when
from ..layout import Layout
from .compare import Comparator
from .params import Box, KernelArgs, Partition


class Task(NamedTuple):
    cancelled: Pointer
    redo: Pointer
    partition: Partition
    slice: Index
    first_row: Index
    stop_row: Index
    plane_count: Index
    first_plane: tuple[Index, Index]
    plane_step: tuple[Index, Index]

    def rows(self) -> Iterator[Index]:
        for row in loop(self.first_row, self.stop_row):
            self.check_cancelled()
            yield row

    def lattices(self, dilation: Index) -> Iterable[Index]:
        """A lattice is the windows that lie `dilation` apart, and so share rows. This gives the first of each."""
        stop = minimum(self.first_row + dilation, self.stop_row)
        return [self.first_row] if dilation == 1 else loop(self.first_row, stop)

    def planes(self) -> Iterator[tuple[Index, Index]]:
        """Each plane's offset in the input and in the pooled array."""
        for plane in loop(0, self.plane_count):
            yield self.offsets(plane)

    def groups(self, planes: int) -> Iterator[tuple[Index, Index]]:
        """The offsets of the first of every so many planes. The last group overlaps the one before it."""
        for first in vector_starts(self.plane_count, planes):
            yield self.offsets(first)

    def offsets(self, plane: Index) -> tuple[Index, Index]:
        return self.first_plane[0] + plane * self.plane_step[0], self.first_plane[1] + plane * self.plane_step[1]

    def part(self, first: Index, most: Index) -> Task:
        """The same task for some of its planes."""
        return self._replace(first_plane=self.offsets(first), plane_count=minimum(most, self.plane_count - first))

    def exit_if(self, flag: Flag | bool) -> None:
        """Stop the kernel, and report that its result is not to be used."""
        if flag is not False:
            with when(flag):
                leave(1)

    def redo_if_inexact(self, compare: Comparator, rows: tuple[Index, Index], columns: tuple[Index, Index]) -> None:
        """After a NaN or -0.0, list these results of the task's planes, each range as its first and its count.

        If the list is full, the kernel stops.
        """
        if (needs_exact := compare.needs_exact()) is not False:
            with when(needs_exact):
                number = (self.redo + 1).atomic_update("add", 1)
                self.exit_if(number >= self.redo[0])
                for at, entry in enumerate(
                    box := Box(*self.first_plane, self.plane_count, self.slice, *rows, *columns)
                ):
                    self.redo[number * len(box) + (2 + at)] = entry
                compare.forget()

    def check_cancelled(self) -> None:
        """Every loop that can run for long must pass here."""
        self.exit_if(self.cancelled.atomic_load() > 0)


def count_tasks(partition: Partition, layout: Layout) -> Index:
    innermost = layout.batch[-1].size
    return (
        layout.planes
        // innermost
        * ceil_div(innermost, partition.group)
        * partition.slices
        * ceil_div(partition.rows, partition.band)
    )


def tasks(partition: Partition, batch: Pointer, args: KernelArgs) -> Iterator[Task]:
    """A native loop over the tasks that these arguments name."""
    begin, end, cancelled = args.first_task, args.stop_task, Pointer.at(args.cancelled, INT64)
    planes, plane_step = batch[1], (batch[2], batch[3])
    bands, groups = ceil_div(partition.rows, partition.band), ceil_div(planes, partition.group)
    number = Variable(begin)
    for _ in repeat(lambda: number.value < end):
        rest = Variable(number.value)
        band, slice, first_plane = (
            _digit(rest, bands),
            _digit(rest, partition.slices),
            _digit(rest, groups) * partition.group,
        )
        in_input, in_pooled = Variable(first_plane * plane_step[0]), Variable(first_plane * plane_step[1])
        for entry in loop(4, batch[0] * 3, 3):
            position = _digit(rest, batch[entry])
            in_input.value += position * batch[entry + 1]
            in_pooled.value += position * batch[entry + 2]
        # The bands of one plane are taken as one, so that their overlap is read only once.
        at_once = minimum(bands - band, end - number.value)
        rows = band * partition.band, minimum((band + at_once) * partition.band, partition.rows)
        plane_count = minimum(partition.group, planes - first_plane)
        task = Task(
            cancelled,
            Pointer.at(args.redo, INT64),
            partition,
            slice,
            *rows,
            plane_count,
            (in_input.value, in_pooled.value),
            plane_step,
        )
        task.check_cancelled()
        yield task
        number.value += at_once


def _digit(number: Variable[Index], base: Index) -> Index:
    """Take the lowest digit off a number."""
    whole = number.value
    number.value = whole // base
    return whole - number.value * base
