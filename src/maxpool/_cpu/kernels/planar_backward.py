"""The gradient of small windows on dense rows: each input cell sums the windows that it won, in their order.

A block of windows is first stretched into scratch memory, each copied once for every pixel of its stride, so that all
that follows is plain loads. With a kernel of 3 and a stride of 2, a cell then looks at two places:

    cell            0  1  2  3  4  5
    its own place   a  a  b  b  c  c     where it is tap 0 or 1
    a stride back   .  .  a  a  b  b     where it is tap 2, or none

A strip of cells goes down the rows of windows. Each adds to the input rows that it reads, and the first stride of those
is then complete.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..ir import (
    CACHE_LINE,
    Index,
    LaneType,
    Pointer,
    Variable,
    Vector,
    as_int,
    ceil_div,
    clamp,
    loop,
    maximum,
    round_up,
    select,
    strips,
    vector_starts,
    when,
)
from .blocks import Block, BlockKernel, Prefetcher
from .channels_last_backward import NO_TAP, count_groups
from .kernel import Arrays, lanes_within
from .params import KernelParams
from .shuffles import overlapping_starts
from .sums import first_term, rounded, sum_type
from .tasks import Task
from .vertical import Unrolled


@dataclass(frozen=True, kw_only=True)
class PlanarBackward(BlockKernel):
    rows: Unrolled
    columns: Unrolled
    has_channels: bool
    lanes: int
    vectors: int
    """Of a strip."""
    copy_lanes: int

    def specialise(self, params: KernelParams) -> KernelParams:
        rows, columns = self.rows.fixed(params.rows), self.columns.fixed(params.columns)
        return params._replace(rows=rows, columns=columns, channels=params.channels if self.has_channels else 1)

    def divided(self, params: KernelParams) -> tuple[Index, Index]:
        return count_groups(params.rows), params.columns.length

    def pitch(self, params: KernelParams) -> Index:
        """A row of scratch memory has so many gradients, and then their taps."""
        pixels = ceil_div(params.columns.length, params.block.parts) + params.columns.span + 2 * params.columns.stride
        return round_up(pixels * params.channels + self.lanes, CACHE_LINE // 4)

    def scratch_bytes(self, params: KernelParams) -> Index:
        return (params.block.rows + self.rows.waiting) * 2 * self.pitch(params) * sum_type(self.element).size

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        for block in self.blocks(params, task):
            work = _Work(self, params, block, arrays)
            work.mark_absent_windows()
            for input_plane, pooled_plane in block.planes.planes():
                work.stretch(pooled_plane + task.slice * params.depth.pooled_step)
                target = arrays.target + input_plane + task.slice * params.depth.input_step
                below = params.rows.start(block.first_row + block.rows) * params.rows.input_step
                ahead = Prefetcher(
                    target + below + block.first_column * params.channels * block.rows * self.rows.stride
                )
                for offsets in strips(block.columns * params.channels, self.lanes, self.vectors):
                    work.go_down(target + block.first_column * params.channels, offsets, ahead)


class _Windows(NamedTuple):
    """Those along one axis that can hold a block's cells: how many from the first on, and which of them exist."""

    first: Index
    number: Index
    first_real: Index
    stop_real: Index

    @staticmethod
    def of(first: Index, count: Index, size: Index, step: Index = 1) -> _Windows:
        return _Windows(first, count, *(clamp(ceil_div(end - first, step), 0, count) for end in (0, size)))


class _Work:
    """Writes one block's code. The stretched taps count from each cell's own, in rows that have room for that."""

    def __init__(self, kernel: PlanarBackward, params: KernelParams, block: Block, arrays: Arrays) -> None:
        self.kernel, self.params, self.arrays = kernel, params, arrays
        _, rows, columns = params.axes
        top = block.first_row + rows.before // rows.stride - kernel.rows.waiting * rows.dilation
        self.down = _Windows.of(top, block.rows + kernel.rows.waiting, rows.size, rows.dilation)
        first, last = (
            (x + columns.before) // columns.stride for x in (block.first_column, block.first_column + block.columns - 1)
        )
        left = first - kernel.columns.waiting * columns.dilation
        self.across = _Windows.of(left, last + 1 - left, columns.size)
        self.own_place = (block.first_column + columns.before - left * columns.stride) * params.channels
        self.window_cells, self.row_step = columns.stride * params.channels, 2 * kernel.pitch(params)
        self.gradients = arrays.scratch.view(sum_type(kernel.element))
        self.taps = arrays.scratch.view(LaneType("int", self.gradients.kind.bits)) + kernel.pitch(params)

    def mark_absent_windows(self) -> None:
        down, across, lanes = self.down, self.across, self.kernel.lanes
        for row in loop(down.first_real, down.number):
            for start, stop in (
                (0, across.first_real),
                (select(row < down.stop_real, across.stop_real, 0), across.number),
            ):
                for at in loop(start * self.window_cells, stop * self.window_cells, lanes):
                    (self.taps + row * self.row_step + at).store(Vector.filled(self.taps.kind, lanes, NO_TAP))

    def stretch(self, plane: Index) -> None:
        kernel, down, across, rows, channels = (
            self.kernel,
            self.down,
            self.across,
            self.params.rows,
            self.params.channels,
        )
        lanes, stride, count = kernel.copy_lanes, kernel.columns.stride, across.stop_real - across.first_real
        for row in loop(down.first_real, down.stop_real):
            source = (
                plane
                + (across.first + across.first_real) * channels
                + (down.first + row * rows.dilation) * rows.pooled_step
            )
            target = across.first_real * self.window_cells + row * self.row_step
            if kernel.has_channels and stride > 1:
                for window in loop(0, count):
                    for at in vector_starts(channels, lanes):
                        gradient, tap = self._load(source + window * channels + at)
                        for phase in range(stride):
                            self._keep(target + (window * stride + phase) * channels + at, gradient, tap - phase)
            else:
                for at in vector_starts(count * channels, lanes):
                    self._keep_each_lane(target + at * stride, *self._load(source + at))

    def _load(self, at: Index) -> tuple[Vector, Vector]:
        columns, lanes = self.kernel.columns, self.kernel.copy_lanes
        tap = (self.arrays.winners + at).load(lanes).to(self.taps.kind)
        if columns.stride > 1 and self.kernel.rows.kernel > 1:
            # A multiplication stands in for the division by the kernel, and is exact for so few taps.
            tap += (tap * ceil_div(1 << 12, columns.kernel) >> 12) * (columns.stride - 1)
        return first_term(self.kernel.element, (self.arrays.source + at).load(lanes)), tap

    def _keep_each_lane(self, at: Index, gradient: Vector, tap: Vector) -> None:
        stride = self.kernel.columns.stride
        width = lanes_within(tap.lanes * stride, max(self.kernel.lanes, tap.lanes))
        for start in overlapping_starts(tap.lanes * stride, width):
            windows, phases = zip(*(divmod(cell, stride) for cell in range(start, start + width)), strict=True)
            self._keep(at + start, gradient.shuffle(windows), tap.shuffle(windows) - Vector.of(tap.kind, phases))

    def _keep(self, at: Index, gradient: Vector, tap: Vector) -> None:
        (self.gradients + at).store(gradient)
        (self.taps + at).store(tap)

    def go_down(self, target: Pointer, offsets: list[Index], ahead: Prefetcher) -> None:
        kernel, rows, down, stride = self.kernel, self.params.rows, self.down, self.kernel.rows.stride
        zeros = Vector.filled(self.gradients.kind, kernel.lanes, 0)
        # The rows before this one belong to the block above.
        top = maximum(rows.start(down.first + kernel.rows.waiting * rows.dilation), 0)
        waiting = [[Variable(zeros) for _ in range(kernel.rows.kernel - stride)] for _ in offsets]
        for number in loop(down.first_real, down.number):
            row, complete = as_int(number).opaque(), []
            for offset, later in zip(offsets, waiting, strict=True):
                totals = self._add_row(row, offset, [each.value for each in later])
                complete.append([*totals, *[zeros] * stride])
                for each, total in zip(later, totals[stride:], strict=True):
                    each.value = total
            for phase in range(stride):
                y = row * (rows.dilation * stride) + (rows.start(down.first) + phase)
                with when(as_int(y - top).is_within(maximum(rows.length - top, 0))):
                    ahead.advance(kernel.lanes * kernel.vectors)
                    for offset, totals in zip(offsets, complete, strict=True):
                        (target + offset + y * rows.input_step).store(rounded(kernel.element, totals[phase]))

    def _add_row(self, row: Index, offset: Index, so_far: list[Vector]) -> list[Vector]:
        """For each input row that a row of windows reads, the sum once those windows have joined it."""
        kernel, columns, totals = self.kernel, self.kernel.columns, list(so_far)
        for back in reversed(range(columns.waiting + 1)):
            behind = back * self.window_cells * self.params.columns.dilation
            places = (
                part + (self.own_place + offset) + -behind + row * self.row_step for part in (self.gradients, self.taps)
            )
            gradient, tap = (place.load(kernel.lanes) for place in places)
            for y in range(kernel.rows.kernel):
                term = tap.equals(y * (columns.kernel + columns.stride - 1) + back * columns.stride).only(gradient)
                totals[y : y + 1] = [totals[y] + term if y < len(totals) else term]
        return totals
