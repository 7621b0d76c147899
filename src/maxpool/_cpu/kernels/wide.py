"""Wide windows that overlap, at a cost that barely grows with their size. No size is compiled in.

Across, runs of 4, 16, 64... cells are each reduced from four shorter ones. Down, it is van Herk's and Gil and Werman's
scheme: rows go in blocks of the window's height, so that a window is the end of one block and the start of the next.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..job import Cut, Job, Spacing, Task
from ..machine import (
    Flag,
    Index,
    Kind,
    Pointer,
    Variable,
    Vector,
    ceil_div,
    choose,
    largest,
    least,
    loop,
    repeat,
    vector_starts,
    when,
)
from ..winners import Winners
from .kernel import Arrays, Kernel
from .labels import Shelf, first_label
from .order import Best, Order, order_of

RADIX = 4
STAGE_BYTES = 4096


class Sizes(NamedTuple):
    """The parts of scratch memory, in cells."""

    pitch: Index
    """A padded input row."""
    staged_rows: Index
    line: Index
    """A row of windows at every column, whatever the stride."""
    block_rows: Index

    @property
    def parts(self) -> tuple[Index, ...]:
        """The block; the best of its start; the stage, with room for stores that spill; and two rows of labels.

        With the stage first, stores would run just ahead of loads, modulo 4096, which stalls x86 at round widths.
        """
        return self.block_rows * self.line, self.line, (self.staged_rows + 1) * self.pitch, self.pitch, self.pitch


@dataclass(frozen=True)
class Wide(Kernel):
    spacings: tuple[Spacing, ...]
    label: Kind | None
    lanes: int
    input_lanes: int
    output_lanes: int

    def specialise(self, job: Job) -> Job:
        return job.spaced(self.spacings)

    def cut(self, job: Job) -> Cut:
        return super().cut(job)._replace(band=ceil_div(4 * (job.rows.span - 1), job.rows.stride))

    def sizes(self, job: Job) -> Sizes:
        columns = job.columns
        starts = (columns.size - 1) * columns.stride + 1
        padded = largest(starts + columns.span - 1, columns.before + columns.length)
        pitch, line = (ceil_div(pixels * job.channels, self.lanes) * self.lanes for pixels in (padded, starts))
        staged_rows = largest(STAGE_BYTES // self.element.kind.size // pitch, 1)
        return Sizes(pitch, staged_rows, line, least(job.rows.kernel, job.rows.length))

    def scratch_bytes(self, job: Job) -> Index:
        return Shelf.size(self.element, self.label, sum(self.sizes(job).parts))

    def write(self, job: Job, task: Task, arrays: Arrays) -> None:
        work = _Work(self, job, task, arrays)
        depth, rows = job.depth, job.rows
        for input_plane, pooled_plane in task.planes():
            source = arrays.source + input_plane + depth.start(task.slice) * depth.input_step
            # Windows that are `dilation` apart read rows of one lattice.
            for first in loop(task.first_row, least(task.first_row + rows.dilation, task.stop_row)):
                work.pool_lattice(source, pooled_plane + task.slice * depth.pooled_step, first)


class _Work:
    """Writes one task's code. Labels count from the plane's corner, and become taps, if wanted, at the very end."""

    def __init__(self, kernel: Wide, job: Job, task: Task, arrays: Arrays) -> None:
        self.kernel, self.job, self.task, self.arrays = kernel, job, task, arrays
        self.lanes, self.sizes = kernel.lanes, kernel.sizes(job)
        self.order: Order = order_of(kernel.element, exact=kernel.exact, lanes=kernel.input_lanes)
        parts = self.sizes.parts
        shelf = Shelf.at(arrays.scratch, kernel.element, kernel.label, sum(parts))
        self.block, self.prefix, self.stage, *tables = (shelf.moved(sum(parts[:part])) for part in range(len(parts)))
        self.column_labels, self.column_origins = (table.labels for table in tables)
        self._label_columns()
        self.tap_step = job.columns.dilation * job.channels
        run = Variable(1)
        for _ in repeat(lambda: run.value * RADIX < job.columns.kernel):
            run.value *= RADIX
        self.longest_run = run.value

    def pool_lattice(self, source: Pointer, pooled: Index, first_window: Index) -> None:
        rows, sizes, step = self.job.rows, self.sizes, self.job.rows.dilation
        last_window = first_window + (self.task.stop_row - 1 - first_window) // step * step
        stop = self._rows_of(last_window)[1] + step
        next_row, slot = Variable(self._rows_of(first_window)[0]), Variable(-1)
        staged, unused = Variable(0), Variable(0)
        for window in loop(first_window, self.task.stop_row, step):
            top, bottom = self._rows_of(window)
            for _ in repeat(lambda: next_row.value <= bottom):  # noqa: B023
                with when(unused.value < 1):
                    staged.value = unused.value = least(sizes.staged_rows, (stop - next_row.value) // step)
                    self._stage(source, next_row.value, staged.value)
                slot.value = choose(slot.value + 1 < rows.kernel, slot.value + 1, 0)
                self._add_to_block(self.stage.moved((staged.value - unused.value) * sizes.pitch), slot.value)
                unused.value -= 1
                next_row.value += step
                with when((slot.value + 1 >= rows.kernel) | (next_row.value >= rows.length)):
                    self._close_block(slot.value)
            self._store(pooled + window * rows.pooled_step, window, slot.value - (bottom - top) // step)

    def _rows_of(self, window: Index) -> tuple[Index, Index]:
        """A window's first and last real rows."""
        rows = self.job.rows
        start, (first, stop) = rows.start(window), rows.taps(window)
        return start + first * rows.dilation, start + (stop - 1) * rows.dilation

    def _stage(self, source: Pointer, first_row: Index, count: Index) -> None:
        """Copy rows between padding, and leave in each cell the best of the longest run that starts there."""
        job, order, pitch, lanes = self.job, self.order, self.sizes.pitch, self.kernel.input_lanes
        left, width = job.columns.before * job.channels, job.columns.length * job.channels
        for number in loop(0, count):
            y, row = first_row + number * job.rows.dilation, self.stage.moved(number * pitch)
            for start, stop in ((0, left), (left + width, pitch)):
                for at in loop(start, stop, self.lanes):
                    (row.keys + at).store(order.lowest(self.lanes))
            for at in vector_starts(width, lanes):
                address = source + y * job.rows.input_step + at
                (address + job.ahead).prefetch()
                order.watch([cells := address.load(lanes)])
                (row.keys + left + at).store(order.key(cells))
            if row.labels is not None and self.column_labels is not None:
                row_label = self._row_label(y)
                for at in self._vectors(pitch):
                    (row.labels + at).store((self.column_labels + at).load(self.lanes) + row_label)
        self.task.give_up_if(order.doubt())
        run = Variable(1)
        for _ in repeat(lambda: run.value < self.longest_run):
            offsets = [part * run.value * self.tap_step for part in range(RADIX)]
            for at in self._vectors(count * pitch - offsets[-1]):
                self.stage.store(at, self._best_at(self.stage, at, offsets))
            run.value *= RADIX

    def _add_to_block(self, row: Shelf, slot: Index) -> None:
        """Finish a staged row across, keep it in the block, and extend the best of the block's start."""
        last_run = self.job.columns.kernel - self.longest_run
        offsets = [least(part * self.longest_run, last_run) * self.tap_step for part in range(1, RADIX)]
        kept = self.block.moved(slot * self.sizes.line)
        earlier = _either(slot > 0, self.prefix, kept)
        for at in self._vectors(self.sizes.line):
            best = self._best_at(row, at, [0, *offsets])
            kept.store(at, best)
            self.prefix.store(at, self.order.pick(earlier.load(at, self.lanes), best))

    def _close_block(self, last_slot: Index) -> None:
        """Replace each row of the block by the best from there to the block's end."""
        line = self.sizes.line
        for back in loop(1, last_slot):
            row = self.block.moved((last_slot - back) * line)
            for at in self._vectors(line):
                row.store(at, self._best_at(row, at, [0, line]))

    def _store(self, pooled: Index, window: Index, top_slot: Index) -> None:
        """`top_slot` is where the window's first row is in this block: negative in the block before."""
        job, arrays, lanes = self.job, self.arrays, self.kernel.output_lanes
        columns = job.columns
        suffix = self.block.moved(choose(top_slot < 0, top_slot + job.rows.kernel, top_slot) * self.sizes.line)
        earlier = _either((top_slot < 0) | (top_slot > 0), suffix, self.prefix)
        later = _either(top_slot > 0, suffix, self.prefix)
        # With a stride of 1 a whole row is one run of cells, and else each pixel is.
        is_one_run = columns.stride < 2
        cells = choose(is_one_run, columns.size, 1) * job.channels
        for pixel in loop(0, choose(is_one_run, 1, columns.size)):
            for cell in vector_starts(cells, lanes):
                at, out = pixel * columns.stride * job.channels + cell, pooled + pixel * job.channels + cell
                key, label = self.order.pick(earlier.load(at, lanes), later.load(at, lanes))
                (arrays.target + out).store(self.order.cells(key))
                if label is not None and self.column_origins is not None:
                    if self.kernel.winners is Winners.TAPS:
                        label -= (self.column_origins + at).load(lanes) + self._row_label(job.rows.start(window))
                    (arrays.winners + out).store(label.to(arrays.winners.kind))

    def _row_label(self, y: Index) -> Index:
        job = self.job
        if self.kernel.winners is Winners.TAPS:
            return y // job.rows.dilation * job.columns.kernel
        return first_label(job, Winners.INDICES, (job.depth.start(self.task.slice), y, 0))

    def _label_columns(self) -> None:
        """Padding wins only a window that holds nothing higher, so it bears the label of the first real tap."""
        if self.column_labels is None or self.column_origins is None:
            return
        columns, channels = self.job.columns, self.job.channels
        tap_width = columns.dilation if self.kernel.winners is Winners.TAPS else 1
        for pixel in loop(0, self.sizes.pitch // channels):
            x = pixel - columns.before
            real_x = choose(x < 0, x % columns.dilation, x)
            for channel in loop(0, channels):
                for table, column in ((self.column_labels, real_x), (self.column_origins, x)):
                    (table + pixel * channels + channel).store(Vector.filled(table.kind, 1, column // tap_width))

    def _vectors(self, cells: Index) -> Iterator[Index]:
        return loop(0, cells, self.lanes)

    def _best_at(self, shelf: Shelf, at: Index, offsets: list[Index]) -> Best:
        return self.order.best_of(shelf.load(at + offset, self.lanes) for offset in offsets)


def _either(flag: Flag | bool, yes: Shelf, no: Shelf) -> Shelf:
    labels = None if yes.labels is None or no.labels is None else choose(flag, yes.labels, no.labels)
    return Shelf(choose(flag, yes.keys, no.keys), labels)
