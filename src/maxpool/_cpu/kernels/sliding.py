"""Small windows, unrolled. Each input row is reduced across once, and then joins every window that holds it.

Where windows overlap, scratch memory holds the best so far of the next few output rows.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..._core.request import Winners
from ..machine import Index, LaneType, Pointer, Vector, ceil_div, known, largest, loop
from ..params import AxisParams, KernelParams, Partition, Task
from .kernel import Arrays, Kernel
from .labels import ScratchRows, first_label, tap_weights
from .order import Best, Order, Running, order_of
from .tiles import RowTiler, Tile


class ForwardReads(NamedTuple):
    """The reads of pooling: each window reads its taps."""

    line: AxisParams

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

    def shortened(self, pixels: int) -> ForwardReads:
        # Cells after the last window are never read, so the model need not have them.
        line, size = self.line, self.line.size - pixels
        length = min(known(line.length - self.shift(pixels)), known(line.start(size - 1) + line.span))
        return ForwardReads(line._replace(length=length, size=size))


class StaticAxis(NamedTuple):
    """What is compiled in of the rows or the depth."""

    kernel: int
    stride: int
    dilation: int
    is_padded: bool

    def fixed(self, line: AxisParams) -> AxisParams:
        line = line._replace(kernel=self.kernel, stride=self.stride, dilation=self.dilation)
        return line if self.is_padded else line._replace(before=0)


class Walk(enum.Enum):
    ROWS = enum.auto()
    """Row by row, as memory lies. The best so far of later output rows waits on a scratch in scratch memory."""
    STRIPS = enum.auto()
    """Each tile from top to bottom, with the best so far in registers: for planes that fit the cache."""
    DOWN_FIRST = enum.auto()
    """Row by row, reducing down before across, which shuffles once instead of once a row. Ties meet out of turn."""

    def __repr__(self) -> str:
        return self.name


class Row(NamedTuple):
    """An input row, and the label that it adds in the window that reads it first."""

    cells: Pointer
    label: Index


@dataclass(frozen=True)
class Sliding(Kernel):
    is_unrolled = True

    depth: StaticAxis
    rows: StaticAxis
    tiler: RowTiler
    label: LaneType | None
    lanes: int
    walk: Walk

    def specialise(self, params: KernelParams) -> KernelParams:
        params = params._replace(depth=self.depth.fixed(params.depth), rows=self.rows.fixed(params.rows))
        return self.tiler.specialise(params)

    def cut(self, params: KernelParams) -> Partition:
        return super().cut(params)._replace(band=4 * self.pending)

    def scratch_bytes(self, params: KernelParams) -> Index:
        return ScratchRows.size(self.element, self.label, self.scratch_cells(params))

    @property
    def down_first(self) -> bool:
        return self.walk is Walk.DOWN_FIRST and not self.exact

    @property
    def pending(self) -> int:
        """How many later output rows share input rows with the current one."""
        if self.down_first or (self.rows.dilation > 1 and self.walk is not Walk.STRIPS):
            return 0
        return (self.rows.kernel - 1) // self.rows.stride

    def scratch_cells(self, params: KernelParams) -> Index:
        slots = self.tiler.slots(params.columns.size, params.channels)
        return 0 if self.walk is Walk.STRIPS else slots * (self.pending * self.depth.kernel)

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        order = order_of(self.element, exact=self.exact, lanes=self.lanes, reordered=self.down_first)
        for planes in task.planes():
            plane = _Plane(self, params, task, arrays, order, *planes)
            if self.walk is Walk.STRIPS:
                for first_row in task.lattices(self.rows.dilation):
                    plane.walk_strips(first_row)
            else:
                plane.walk_rows()
        task.give_up_if(order.doubt())


@dataclass
class _Plane:
    """Writes the code for one plane of a task."""

    kernel: Sliding
    params: KernelParams
    task: Task
    arrays: Arrays
    order: Order
    input_offset: Index
    pooled_offset: Index

    def walk_rows(self) -> None:
        kernel, task, pending = self.kernel, self.task, self.kernel.pending
        scratch = ScratchRows.at(self.arrays.scratch, kernel.element, kernel.label, kernel.scratch_cells(self.params))
        # The first turns only fill the scratch. What they write to the band's first row is overwritten.
        for row in loop(task.first_row - pending, task.stop_row):
            slices = self._input_rows(row, self._new_taps, may_stray=pending > 0)
            written = largest(row, task.first_row) if pending else row
            for tile in self._tiles():
                if kernel.down_first:
                    self._store(tile, written, self._down_then_across(tile, slices))
                    continue
                bests, own = [], scratch.moved(tile.slot * (pending * len(slices)))
                for number, rows in enumerate(slices):
                    places = [(number * pending + ahead) * tile.lanes for ahead in range(pending)]
                    best, *later = self._down(tile, [own.load(place, tile.lanes) for place in places], rows)
                    for place, so_far in zip(places, later, strict=True):
                        own.store(place, so_far)
                    bests.append(best)
                self._store(tile, written, self.order.best_of(bests))

    def walk_strips(self, first_row: Index) -> None:
        stride, dilation = self.kernel.rows.stride, self.kernel.rows.dilation
        for tile in self._tiles():
            held = []
            for rows in self._input_rows(first_row, range(self._new_taps.start)):
                first = [self._across(tile, row) for row in rows]
                aheads = range(self.kernel.pending)
                held.append([Running(self._moved_up(first[ahead * stride :], ahead)) for ahead in aheads])
            for row in loop(first_row, self.task.stop_row, dilation):
                bests = []
                for runners, rows in zip(held, self._input_rows(row, self._new_taps), strict=True):
                    best, *later = self._down(tile, [running.best for running in runners], rows)
                    for running, so_far in zip(runners, later, strict=True):
                        running.best = so_far
                    bests.append(best)
                self._store(tile, row, self.order.best_of(bests))

    @property
    def _new_taps(self) -> range:
        """The rows of a window that no earlier window holds."""
        rows = self.kernel.rows
        return range(rows.kernel - rows.stride if self.kernel.pending else 0, rows.kernel)

    def _tiles(self) -> Iterator[Tile]:
        columns = self.params.columns
        return self.kernel.tiler.tiles(
            ForwardReads(columns), self.params.channels, columns.input_step, columns.pooled_step
        )

    def _input_rows(self, row: Index, taps: range, may_stray: bool = False) -> list[list[Row]]:
        """These rows of an output row's windows, for each tap in depth."""
        kernel, depth, rows = self.kernel, self.params.depth, self.params.rows
        zs = [_locate(depth, self.task.slice, tap, kernel.depth.is_padded) for tap in range(kernel.depth.kernel)]
        ys = [_locate(rows, row, tap, kernel.rows.is_padded or may_stray) for tap in taps]
        plane, (z_weight, y_weight, _) = (
            self.arrays.source + self.input_offset,
            tap_weights(self.params, kernel.winners),
        )
        return [
            [
                Row(plane + z * depth.input_step + y * rows.input_step, z_tap * z_weight + y_tap * y_weight)
                for y, y_tap in ys
            ]
            for z, z_tap in zs
        ]

    def _keys(self, tile: Tile, row: Row) -> list[Vector]:
        loaded = tile.load(row.cells)
        self.order.watch(tile.covering(loaded))
        tile.prefetch(row.cells + self.params.ahead)
        return [self.order.key(cells) for cells in loaded]

    def _across(self, tile: Tile, row: Row) -> Best:
        label, weight = self.kernel.label, tap_weights(self.params, self.kernel.winners)[2]
        terms = enumerate(tile.arrange(self._keys(tile, row)))
        best = self.order.best_of(Best(key, label and tile.taps(term, label) * weight) for term, key in terms)
        return best.moved(row.label)

    def _down(self, tile: Tile, so_far: list[Best], rows: list[Row]) -> list[Best]:
        """The best of this output row and of the pending ones, once the new input rows have joined them."""
        new, window, bests = [self._across(tile, row) for row in rows], self.kernel.rows, []
        for ahead in range(len(so_far) + 1):
            # The first of the new rows may lie above a later window.
            held = new[max(ahead * window.stride - self._new_taps.start, 0) :]
            bests.append(self.order.best_of([*so_far[ahead : ahead + 1], self._moved_up(held, ahead)]))
        return bests

    def _moved_up(self, rows: list[Best], ahead: int) -> Best:
        """The best of these rows, as a later window labels it."""
        taps_earlier = ahead * self.kernel.rows.stride
        return self.order.best_of(rows).moved(-taps_earlier * tap_weights(self.params, self.kernel.winners)[1])

    def _down_then_across(self, tile: Tile, slices: list[list[Row]]) -> Best:
        keys = [self._keys(tile, row) for rows in slices for row in rows]
        down = [functools.reduce(self.order.larger, column) for column in zip(*keys, strict=True)]
        return self.order.best_of(map(Best, tile.arrange(down)))

    def _store(self, tile: Tile, row: Index, best: Best) -> None:
        (depth, rows, columns), (key, label), arrays = self.params.lines, best, self.arrays
        at = self.pooled_offset + self.task.slice * depth.pooled_step + row * rows.pooled_step
        tile.store(arrays.target + at, self.order.cells(key), self.params.write_ahead)
        if label is None:
            return
        if self.kernel.winners is Winners.INDICES:
            corner = depth.start(self.task.slice), rows.start(row), columns.start(0)
            label += tile.pixels(label.kind) * columns.stride + first_label(self.params, Winners.INDICES, corner)
        tile.store(arrays.winners + at, label.to(arrays.winners.kind), self.params.write_ahead)


def _locate(line: AxisParams, window: Index, tap: int, may_stray: bool) -> tuple[Index, Index]:
    return line.nearest(window, tap) if may_stray else (line.start(window) + tap * line.dilation, tap)
