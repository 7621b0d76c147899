"""Sends each pooled value back to the cell that won. It is chosen for unpooling, indices and large or sparse windows.

    for each plane:
        fill it with zeros
        for each pooled value, in row-major order:  plane[winner] += value, or for unpooling = value

A task takes whole planes, so that the values meet in the same order for any number of threads.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..._core.geometry import MOST_TAPS_IN_A_BYTE
from ..._core.request import Winners
from ..ir import INT64, Index, Int, LaneType, Pointer, Variable, Vector, loop, repeat, select, vector_starts, when
from ..layout import Spacing
from .kernel import Arrays, Kernel
from .params import KernelParams, Partition
from .positions import tap_weights
from .sums import rounded, sum_type, widened, without_minus_zero
from .tasks import Task
from .windows import windows_of_row

TABLE_BYTES = MOST_TAPS_IN_A_BYTE * INT64.size
RUN = 8


@dataclass(frozen=True, kw_only=True)
class Scatter(Kernel):
    spacings: tuple[Spacing, ...]
    adds: bool
    has_channels: bool
    in_runs: bool
    """Whether a row's indices lie side by side."""
    skips_empty_windows: bool
    """Their taps mean nothing. Their indices are -1, which needs no such care."""
    lanes: int
    """For passes over a whole plane; 0 if a plane is not one run of cells."""
    sums_never_meet: bool
    """Whether no two 16-bit gradients can meet. Each is then its own sum, and needs no wider type."""

    def specialise(self, params: KernelParams) -> KernelParams:
        params = params.spaced(self.spacings)
        return params if self.has_channels else params._replace(channels=1)

    def partition(self, params: KernelParams) -> Partition:
        return Partition(slices=1, rows=1, band=1, group=1)

    def scratch_bytes(self, params: KernelParams) -> Index:
        return TABLE_BYTES + (0 if self._in_place else _cells(params) * params.channels * self._kind.size)

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        table = arrays.scratch.view(INT64)
        if self.winners is Winners.TAPS:
            _list_taps(params, table)
        cells, lanes = _cells(params), self.lanes or 1
        for input_plane, pooled_plane in task.planes():
            target = arrays.target + input_plane
            sums = target if self._in_place else (arrays.scratch + TABLE_BYTES).view(self._kind)
            for at in vector_starts(cells * params.channels, lanes):
                (sums + at).store(Vector.filled(self._kind, lanes, 0))
            plane = Arrays(arrays.source + pooled_plane, sums, arrays.winners + pooled_plane, table)
            for slice in loop(0, params.depth.size):
                for row in loop(0, params.rows.size):
                    task.check_cancelled()
                    self._deliver_row(params, task, plane, slice, row)
            if not self._in_place:
                self._copy_out(params, sums, target)

    @property
    def _kind(self) -> LaneType:
        return sum_type(self.element) if self.adds else self.element.kind

    @property
    def _in_place(self) -> bool:
        return self.lanes > 0 and self._kind == self.element.kind

    def _deliver_row(self, params: KernelParams, task: Task, plane: Arrays, slice: Index, row: Index) -> None:
        values, sums, winners, table = plane
        start = slice * params.depth.pooled_step + row * params.rows.pooled_step
        done = self._deliver_runs(params, values + start, winners + start, sums) if self.in_runs else 0
        for at, channel, index in self._indices(params, winners, table, slice, row, done):
            task.exit_if((index + 1).is_outside(_cells(params) + 1))
            with when(index >= 0):
                self._deliver((values + at).load(1), sums + (index * params.channels + channel))

    def _deliver_runs(self, params: KernelParams, values: Pointer, winners: Pointer, sums: Pointer) -> Index:
        """Deliver a row's values several at a time, while their indices are in the plane. Returns how many."""
        done, stop = Variable(0), Variable(params.columns.size)
        for _ in repeat(lambda: done.value + RUN <= stop.value):
            (values + params.ahead + done.value).prefetch()
            (winners + params.ahead + done.value).prefetch()
            indices = [(winners + done.value)[at] for at in range(RUN)]
            for index in indices:
                stop.value = select(index.is_outside(_cells(params)), 0, stop.value)
            with when(stop.value > 0):
                for at, index in enumerate(indices):
                    self._deliver((values + done.value + at).load(1), sums + index)
                done.value += RUN
        return done.value

    def _indices(
        self, params: KernelParams, winners: Pointer, table: Pointer, slice: Index, row: Index, first: Index
    ) -> Iterator[tuple[Index, Index, Int]]:
        """Each pooled cell of a row from `first` on: its offset, its channel and its winner's index."""
        for window in windows_of_row(params, Winners.INDICES, slice, row, loop(first, params.columns.size)):
            offset = window.pooled_offset
            with when(not self.skips_empty_windows or window.has_cells):
                for channel in loop(0, params.channels):
                    winner = (winners + offset + channel).load(1).item()
                    index = table[winner] + window.origin if self.winners is Winners.TAPS else winner
                    yield offset + channel, channel, index

    def _deliver(self, value: Vector, cell: Pointer) -> None:
        if self.sums_never_meet:
            value = without_minus_zero(value)
        cell.store(cell.load(1) + widened(self.element, value) if self.adds else value)

    def _copy_out(self, params: KernelParams, sums: Pointer, target: Pointer) -> None:
        def copy(source_at: Index, target_at: Index, lanes: int) -> None:
            values = (sums + source_at).load(lanes)
            (target + target_at).store(rounded(self.element, values) if self.adds else values)

        if self.lanes:
            for at in vector_starts(_cells(params) * params.channels, self.lanes):
                copy(at, at, self.lanes)
            return
        depth, rows, columns = params.axes
        for z in loop(0, depth.length):
            for y in loop(0, rows.length):
                for x in loop(0, columns.length):
                    cell = (z * rows.length + y) * columns.length + x
                    offset = z * depth.input_step + y * rows.input_step + x * columns.input_step
                    for channel in loop(0, params.channels):
                        copy(cell * params.channels + channel, offset + channel, 1)


def _cells(params: KernelParams) -> Index:
    return params.depth.length * params.rows.length * params.columns.length


def _list_taps(params: KernelParams, table: Pointer) -> None:
    """Fill the table that tells how far each tap's index lies from its window's first."""
    entry, weights = Variable(0), tap_weights(params, Winners.INDICES)
    for z in loop(0, params.depth.kernel):
        for y in loop(0, params.rows.kernel):
            for x in loop(0, params.columns.kernel):
                (table + entry.value).store(Vector.filled(INT64, 1, z * weights[0] + y * weights[1] + x * weights[2]))
                entry.value += 1
