"""Sends each pooled value back to the cell that won. It is chosen for unpooling, indices and large or sparse windows.

    for each plane:
        fill it with zeros
        for each pooled value, in row-major order:  plane[winner] += value, or for unpooling = value

A task takes whole planes, so that values are summed in the same order for any number of threads.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..._core.geometry import MOST_TAPS_IN_A_BYTE
from ..._core.request import Winners
from ..ir import INT64, Index, LaneType, Pointer, Variable, Vector, as_int, loop, repeat, select, vector_starts, when
from ..layout import Spacing
from .kernel import Arrays, Kernel
from .params import KernelParams, Partition
from .positions import first_position, tap_weights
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
    has_dense_rows: bool
    skips_empty_windows: bool
    """An empty window's tap is unspecified, so it must be skipped. Its index is -1, which needs no such check."""
    lanes: int
    """The lanes for passes over a whole plane, or 0 if a plane is not one run of cells."""
    is_single_term: bool
    """Whether gradients are 16-bit and no cell can get two. They then need no wider type for their sum."""

    def specialise(self, params: KernelParams) -> KernelParams:
        params = params.spaced(self.spacings)._replace(channels=params.channels if self.has_channels else 1)
        if self.has_dense_rows:
            params = params._replace(columns=params.columns._replace(pooled_step=params.channels))
        return params

    def partition(self, params: KernelParams) -> Partition:
        return Partition(slices=1, rows=1, band=1, group=1)

    def scratch_bytes(self, params: KernelParams) -> Index:
        return TABLE_BYTES + (0 if self._in_place else _cells(params) * params.channels * self._kind.size)

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        table = arrays.scratch.view(INT64)
        if self.winners is Winners.TAPS:
            _list_taps(params, table)
        cells, lanes = _cells(params) * params.channels, self.lanes or 1
        for input_plane, pooled_plane in task.planes():
            target = arrays.target + input_plane
            sums = target if self._in_place else (arrays.scratch + TABLE_BYTES).view(self._kind)
            for at in vector_starts(cells, lanes):
                (sums + at).store(Vector.filled(self._kind, lanes, 0))
            for slice in loop(0, params.depth.size):
                for row in loop(0, params.rows.size):
                    task.check_cancelled()
                    start = pooled_plane + slice * params.depth.pooled_step + row * params.rows.pooled_step
                    self._scatter_row(
                        params, task, Arrays(arrays.source + start, sums, arrays.winners + start, table), slice, row
                    )
            if not self._in_place:
                self._copy_out(params, sums, target)

    @property
    def _kind(self) -> LaneType:
        return sum_type(self.element) if self.adds else self.element.kind

    @property
    def _in_place(self) -> bool:
        return self.lanes > 0 and self._kind == self.element.kind

    def _scatter_row(self, params: KernelParams, task: Task, arrays: Arrays, slice: Index, row: Index) -> None:
        values, sums, winners, table = (array.pinned() for array in arrays)
        channels, columns = params.channels, params.columns
        cells, size = (as_int(each).pinned() for each in (_cells(params) * channels, columns.size))
        corner = first_position(params, Winners.INDICES, (params.depth.start(slice), params.rows.start(row), 0))
        in_runs = self.winners is Winners.INDICES and self.has_dense_rows and not self.has_channels
        for column in loop(self._scatter_runs(params, values, winners, sums) if in_runs else 0, size):
            windows = windows_of_row(params, Winners.INDICES, slice, row, [column])
            with when(not self.skips_empty_windows or next(windows).has_cells):
                for channel in loop(0, channels):
                    at = column * columns.pooled_step + channel
                    winner = (winners + at).load(1).item()
                    if self.winners is Winners.TAPS:
                        cell = table[winner] + ((corner + columns.start(column)) * channels + channel)
                        task.exit_if(cell.is_outside(cells))
                        self._scatter((values + at).load(1), sums + cell)
                    else:
                        task.exit_if((winner + 1).is_outside(_cells(params) + 1))
                        with when(winner >= 0):
                            self._scatter((values + at).load(1), sums + (winner * channels + channel))

    def _scatter_runs(self, params: KernelParams, values: Pointer, winners: Pointer, sums: Pointer) -> Index:
        """Scatter a row's values several at a time, while their indices are in the plane. Returns how many."""
        done, stop = Variable(0), Variable(params.columns.size)
        for _ in repeat(lambda: done.value + RUN <= stop.value):
            (values + params.ahead + done.value).prefetch()
            (winners + params.ahead + done.value).prefetch()
            indices = [(winners + done.value)[at] for at in range(RUN)]
            for index in indices:
                stop.value = select(index.is_outside(_cells(params)), 0, stop.value)
            with when(stop.value > 0):
                for at, index in enumerate(indices):
                    self._scatter((values + done.value + at).load(1), sums + index)
                done.value += RUN
        return done.value

    def _scatter(self, value: Vector, cell: Pointer) -> None:
        if self.is_single_term:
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
    for z in loop(0, params.depth.kernel_size):
        for y in loop(0, params.rows.kernel_size):
            for x in loop(0, params.columns.kernel_size):
                (table + entry.value).store(
                    Vector.filled(INT64, 1, (z * weights[0] + y * weights[1] + x * weights[2]) * params.channels)
                )
                entry.value += 1
