"""Small windows, unrolled. Each input row is reduced across once, and then joins every window that holds it.

Where windows overlap, scratch memory holds the best so far of the next few output rows.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import NamedTuple

from ..job import Cut, Job, Line, Task
from ..machine import Index, Kind, Pointer, Vector, ceil_div, known, largest, loop
from ..winners import Winners
from .blocks import Block, Cutter
from .kernel import Arrays, Kernel
from .labels import Shelf, first_label, tap_weights
from .order import Best, Order, order_of


class Taps(NamedTuple):
    """The reach of pooling: each window reads its taps."""

    line: Line

    @property
    def written(self) -> Index:
        return self.line.size

    @property
    def terms(self) -> int:
        return known(self.line.kernel)

    @property
    def period(self) -> int:
        return 1

    @property
    def edges(self) -> tuple[int, int]:
        line = self.line
        overhang = largest(line.start(line.size - 1) + line.span - line.length, 0)
        return known(ceil_div(line.before, line.stride)), known(ceil_div(overhang, line.stride))

    def source(self, pixel: Index, term: int) -> tuple[Index, Index]:
        return self.line.nearest(pixel, term)

    def shift(self, pixels: Index) -> Index:
        return pixels * self.line.stride

    def shortened(self, pixels: int) -> Taps:
        # Cells after the last window are never read, so the model need not have them.
        line, size = self.line, self.line.size - pixels
        length = min(known(line.length - self.shift(pixels)), known(line.start(size - 1) + line.span))
        return Taps(line._replace(length=length, size=size))


class Sweep(NamedTuple):
    """What is compiled in of the rows or the depth."""

    kernel: int
    stride: int
    dilation: int
    is_padded: bool

    def fixed(self, line: Line) -> Line:
        line = line._replace(kernel=self.kernel, stride=self.stride, dilation=self.dilation)
        return line if self.is_padded else line._replace(before=0)


class Row(NamedTuple):
    """An input row, and the label that it adds in the window that reads it first."""

    cells: Pointer
    label: Index


@dataclass(frozen=True)
class Sliding(Kernel):
    is_unrolled = True

    depth: Sweep
    rows: Sweep
    cutter: Cutter
    label: Kind | None
    lanes: int
    prefers_down_first: bool
    """Reduce down before across, which shuffles once instead of once a row. Ties then meet out of turn."""

    def specialise(self, job: Job) -> Job:
        job = job._replace(depth=self.depth.fixed(job.depth), rows=self.rows.fixed(job.rows))
        return self.cutter.specialise(job)

    def cut(self, job: Job) -> Cut:
        return super().cut(job)._replace(band=max(4 * self._pending, 1))

    def scratch_bytes(self, job: Job) -> Index:
        return Shelf.size(self.element, self.label, self._shelf_cells(job))

    @property
    def _down_first(self) -> bool:
        return self.prefers_down_first and not self.exact

    @property
    def _pending(self) -> int:
        """How many later output rows share input rows with the current one."""
        rows = self.rows
        return 0 if rows.dilation > 1 or self._down_first else (rows.kernel - 1) // rows.stride

    def _shelf_cells(self, job: Job) -> Index:
        return self.cutter.slots(job.columns.size, job.channels) * (self._pending * self.depth.kernel)

    def write(self, job: Job, task: Task, arrays: Arrays) -> None:
        order = order_of(self.element, exact=self.exact, lanes=self.lanes, reordered=self._down_first)
        shelf = Shelf.at(arrays.scratch, self.element, self.label, self._shelf_cells(job))
        depth, rows, columns = job.lines
        for input_plane, pooled_plane in task.planes():
            # The first turns only fill the shelf. What they write to the band's first row is overwritten.
            for row in loop(task.first_row - self._pending, task.stop_row):
                slices = self._new_rows(job, arrays.source + input_plane, task.slice, row)
                written = largest(row, task.first_row) if self._pending else row
                at = pooled_plane + task.slice * depth.pooled_step + written * rows.pooled_step
                origin = first_label(job, self.winners, (depth.start(task.slice), rows.start(row), columns.start(0)))
                for block in self.cutter.blocks(Taps(columns), job.channels, columns.input_step, columns.pooled_step):
                    key, label = self._pool(job, order, block, slices, shelf)
                    block.store(arrays.target + at, order.cells(key))
                    if label is not None:
                        if self.winners is Winners.INDICES:
                            label += block.pixels(label.kind) * columns.stride + origin
                        block.store(arrays.winners + at, label.to(arrays.winners.kind))
        task.give_up_if(order.doubt())

    def _new_rows(self, job: Job, plane: Pointer, slice: Index, row: Index) -> list[list[Row]]:
        """For each tap in depth, the input rows that no earlier output row has put on the shelf."""
        depth, rows, weights = job.depth, job.rows, tap_weights(job, self.winners)
        first_new = self.rows.kernel - self.rows.stride if self._pending else 0
        zs = [_locate(depth, slice, tap, self.depth.is_padded) for tap in range(self.depth.kernel)]
        may_stray = self.rows.is_padded or self._pending > 0
        ys = [_locate(rows, row, tap, may_stray) for tap in range(first_new, self.rows.kernel)]
        return [
            [
                Row(plane + z * depth.input_step + y * rows.input_step, z_tap * weights[0] + y_tap * weights[1])
                for y, y_tap in ys
            ]
            for z, z_tap in zs
        ]

    def _pool(self, job: Job, order: Order, block: Block, slices: list[list[Row]], shelf: Shelf) -> Best:
        if self._down_first:
            keys = [self._keys(job, order, block, row) for rows in slices for row in rows]
            return self._across(
                job, order, block, [functools.reduce(order.larger, down) for down in zip(*keys, strict=True)]
            )
        shelf, bests = shelf.moved(block.slot * (self._pending * len(slices))), []
        for rows in slices:
            new = [self._across(job, order, block, self._keys(job, order, block, row)).moved(row.label) for row in rows]
            bests.append(self._down(job, order, new, shelf))
            shelf = shelf.moved(self._pending * block.lanes)
        return order.best_of(bests)

    def _keys(self, job: Job, order: Order, block: Block, row: Row) -> list[Vector]:
        loaded = block.load(row.cells)
        order.watch(block.covering(loaded))
        block.prefetch(row.cells + job.ahead)
        return [order.key(cells) for cells in loaded]

    def _across(self, job: Job, order: Order, block: Block, keys: list[Vector]) -> Best:
        weight = tap_weights(job, self.winners)[2]
        return order.best_of(
            Best(key, None if self.label is None else block.taps(term, self.label) * weight)
            for term, key in enumerate(block.arrange(keys))
        )

    def _down(self, job: Job, order: Order, new: list[Best], shelf: Shelf) -> Best:
        """Finish this output row with the new input rows, and move the later ones up the shelf."""
        lanes, stride = self.cutter.lanes, self.rows.stride
        label_step = stride * tap_weights(job, self.winners)[1]
        bests = []
        for ahead in range(self._pending + 1):
            so_far = [shelf.load(ahead * lanes, lanes)] if ahead < self._pending else []
            # In a later window the same rows are earlier taps, and the first of them may lie above it.
            held = new[max(ahead * stride - (self.rows.kernel - len(new)), 0) :]
            bests.append(order.best_of([*so_far, order.best_of(held).moved(-ahead * label_step)]))
        for place, best in enumerate(bests[1:]):
            shelf.store(place * lanes, best)
        return bests[0]


def _locate(line: Line, window: Index, tap: int, may_stray: bool) -> tuple[Index, Index]:
    return line.nearest(window, tap) if may_stray else (line.start(window) + tap * line.dilation, tap)
