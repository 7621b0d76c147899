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
from typing import NamedTuple

from ..._core.request import Winners
from ..ir import Index, LaneType, Vector, as_int, ceil_div, constant, loop, minimum, vector_starts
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

    @property
    def shared_columns(self) -> int:
        """The taps that the pixel before has read too, and so watched for NaN."""
        return 0 if self.across.is_dilated else max(self.across.kernel - self.across.stride, 0)

    def specialise(self, params: KernelParams) -> KernelParams:
        depth = params.depth._replace(kernel=self.depth)
        return params._replace(
            depth=depth, rows=self.down.fixed(params.rows), columns=self.across.fixed(params.columns)
        )

    def partition(self, params: KernelParams) -> Partition:
        return Partition(params.depth.size, ceil_div(params.rows.size, self.together), band=1, group=1)

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        (depth, rows, columns), compare = params.axes, self.compare(params, self.lanes)
        weights, group = tap_weights(params, self.winners), rows._replace(kernel=rows.covered(self.together))
        slices = [depth.nearest(task.slice, tap) for tap in range(self.depth)]
        for plane in loop(0, task.plane_count):
            input_plane, pooled_plane = task.offsets(plane)
            for number in task.rows():
                # The last group overlaps the one before it.
                top = minimum(number * self.together, rows.size - self.together)
                input_rows = [
                    [
                        _Tap(
                            input_plane + z * depth.input_step + y * rows.input_step, dz * weights[0] + dy * weights[1]
                        )
                        for z, dz in slices
                    ]
                    for y, dy in (group.nearest(top, tap) for tap in range(constant(group.kernel)))
                ]
                for x in loop(0, minimum(self.shared_columns, columns.length)) if self.shared_columns else ():
                    for channel in vector_starts(params.channels, self.lanes):
                        for row in itertools.chain(*input_rows):
                            compare.watch(
                                [(arrays.source + (row.offset + x * columns.input_step + channel)).load(self.lanes)]
                            )
                first_result = pooled_plane + task.slice * depth.pooled_step + top * rows.pooled_step
                for pixel in loop(0, columns.size):
                    origin = first_position(
                        params, self.winners, (depth.start(task.slice), rows.start(top), columns.start(pixel))
                    )
                    nearest = (columns.nearest(pixel, tap) for tap in range(self.across.kernel))
                    taps = [_Tap(x * columns.input_step, origin + dx * weights[2]) for x, dx in nearest]
                    self._pool_pixel(
                        params, arrays, compare, input_rows, taps, first_result + pixel * columns.pooled_step
                    )
                task.part(plane, 1).redo_if_inexact(compare, (top, self.together), (0, columns.size))

    def _pool_pixel(
        self,
        params: KernelParams,
        arrays: Arrays,
        compare: Comparator,
        rows: list[list[_Tap]],
        taps: list[_Tap],
        result: Index,
    ) -> None:
        positions = [self.position and Vector.filled(self.position, self.lanes, tap.position) for tap in taps]
        # A tap's number counts from its own window's first row.
        row_positions = self.down.stride * self.across.kernel * (self.winners is Winners.TAPS)

        def read(number: Index) -> Row:
            bests = []
            for row in rows[constant(number)]:
                offset = as_int(row.offset + channel).opaque()
                loaded = [(arrays.source + tap.offset + offset).load(self.lanes) for tap in taps]
                compare.watch(loaded[self.shared_columns :])
                if self.prefetches and number >= self.down.kernel - self.down.stride:
                    for tap in taps[-self.across.stride :]:
                        (arrays.source + (tap.offset + params.ahead // 4) + offset).prefetch()
                bests.append(compare.best_of(map(Best, map(compare.key, loaded), positions)).moved(row.position))
            return bests

        def write(window: Index, slices: Row) -> None:
            at = as_int(result + window * params.rows.pooled_step + channel).opaque()
            self.store(compare, arrays, at, compare.best_of(slices).moved(-window * row_positions))

        for channel in vector_starts(params.channels, self.lanes):  # noqa: B007  The two functions read it.
            self.down.pool_together(Strip(compare, read, write), self.together)
