"""Small windows over many channels. It is chosen when a pixel's channels fill a vector, or most of one.

    for each group of `together` output rows, and each output pixel in it:
        clamp the taps' offsets into the input
        for each vector of channels:
            across[row] = best of the pixel's taps, for each input row of the group
            result[row] = best of `across` over the window's rows

A clamped tap repeats a real one, and a repeat never wins, so padding needs no masks. Memory is read in its own order.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ..._core.request import Winners
from ..ir import Index, LaneType, Vector, as_int, ceil_div, constant, loop, maximum, minimum, vector_starts
from .blocks import Prefetcher
from .compare import Best, Comparator
from .kernel import Arrays, Kernel
from .params import KernelParams, Partition
from .positions import first_position, tap_weights
from .tasks import Task
from .vertical import Row, Strip, Unrolled


class _Tap(NamedTuple):
    """What a row or a column of a window adds to a cell's offset, and to its position."""

    offset: Index
    position: Index


@dataclass(frozen=True, kw_only=True)
class ChannelsLast(Kernel):
    is_unrolled = True

    position: LaneType | None
    depth: int
    down: Unrolled
    across: Unrolled
    together: int
    """Output rows that share their input rows. Dilated rows go one by one."""
    lanes: int
    prefetches: bool
    """The hardware prefetcher loses track of a group's rows. That matters unless the input is cached."""

    @property
    def shared_columns(self) -> int:
        """The number of columns that the previous pixel has read too, and so has checked for NaN."""
        return 0 if self.across.is_dilated else max(self.across.kernel_size - self.across.stride, 0)

    def specialise(self, params: KernelParams) -> KernelParams:
        depth = params.depth._replace(kernel_size=self.depth)
        return params._replace(
            depth=depth, rows=self.down.fixed(params.rows), columns=self.across.fixed(params.columns)
        )

    def partition(self, params: KernelParams) -> Partition:
        return Partition(params.depth.size, ceil_div(params.rows.size, self.together), band=1, group=1)

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        compare = self.compare(params, self.lanes)
        for plane in loop(0, task.plane_count):
            for number in task.rows():
                # The last group overlaps the one before it.
                top = minimum(number * self.together, params.rows.size - self.together)
                group = _Group(self, params, task.part(plane, 1), arrays, compare, top)
                group.watch_first_columns()
                for pixel in loop(0, params.columns.size):
                    group.pool(pixel)
                group.task.redo_if_inexact(compare, (top, self.together), (0, params.columns.size))


class _Group:
    """Writes the code for a group of output rows in one plane."""

    def __init__(
        self, kernel: ChannelsLast, params: KernelParams, task: Task, arrays: Arrays, compare: Comparator, top: Index
    ) -> None:
        self.kernel, self.params, self.task, self.arrays, self.compare = kernel, params, task, arrays, compare
        (depth, rows, _), (input_plane, pooled_plane) = params.axes, task.first_plane
        self.corner, self.weights = (depth.start(task.slice), rows.start(top)), tap_weights(params, kernel.winners)
        slices = [depth.nearest(task.slice, tap) for tap in range(kernel.depth)]
        whole = rows._replace(kernel_size=rows.covered(kernel.together))
        self.rows: list[list[_Tap]] = []
        """Each input row, in each slice."""
        for y, dy in (whole.nearest(top, tap) for tap in range(constant(whole.kernel_size))):
            offset, position = input_plane + y * rows.input_step, dy * self.weights[1]
            self.rows.append([_Tap(offset + z * depth.input_step, position + dz * self.weights[0]) for z, dz in slices])
        self.result = pooled_plane + task.slice * depth.pooled_step + top * rows.pooled_step
        unread = self.rows[-1][-1].offset + rows.input_step
        self.cells_ahead = Prefetcher(arrays.source + unread + params.ahead // 2)
        self.results_ahead = Prefetcher(
            arrays.target + self.result + maximum(kernel.together * rows.pooled_step, params.ahead // 2)
        )

    def watch_first_columns(self) -> None:
        columns, lanes = self.params.columns, self.kernel.lanes
        for x in loop(0, minimum(self.kernel.shared_columns, columns.length)) if self.kernel.shared_columns else ():
            for channel in vector_starts(self.params.channels, lanes):
                first = self.arrays.source + (x * columns.input_step + channel)
                self.compare.watch([(first + row.offset).load(lanes) for row in itertools.chain(*self.rows)])

    def pool(self, pixel: Index) -> None:
        kernel, compare, columns, lanes = self.kernel, self.compare, self.params.columns, self.kernel.lanes
        origin = first_position(self.params, kernel.winners, (*self.corner, columns.start(pixel)))
        nearest = [columns.nearest(pixel, tap) for tap in range(kernel.across.kernel_size)]
        sources = [self.arrays.source + x * columns.input_step for x, _ in nearest]
        positions = [
            kernel.position and Vector.filled(kernel.position, lanes, origin + dx * self.weights[2])
            for _, dx in nearest
        ]
        # A tap's number counts from its own window's first row.
        taps_above = kernel.down.stride * kernel.across.kernel_size * (kernel.winners is Winners.TAPS)

        def read(channel: Index, number: Index) -> Row:
            bests = []
            for row in self.rows[constant(number)]:
                offset = as_int(row.offset + channel).opaque()
                loaded = [(source + offset).load(lanes) for source in sources]
                compare.watch(loaded[kernel.shared_columns :])
                bests.append(compare.best_of(map(Best, map(compare.key, loaded), positions)).moved(row.position))
            return bests

        def write(channel: Index, window: Index, slices: Row) -> None:
            at = self.result + window * self.params.rows.pooled_step + pixel * columns.pooled_step + channel
            kernel.store(compare, self.arrays, as_int(at).opaque(), compare.best_of(slices).moved(-window * taps_above))

        for channel in vector_starts(self.params.channels, lanes):
            if kernel.prefetches:
                self.cells_ahead.advance(lanes * kernel.together * kernel.down.stride * kernel.across.stride)
                self.results_ahead.advance(lanes * kernel.together)
            kernel.down.pool_together(Strip(compare, partial(read, channel), partial(write, channel)), kernel.together)
