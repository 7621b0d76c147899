"""The gradient of small windows: each input cell sums the gradients of the windows that it won, in their order.

No two tasks write the same cell, and every cell is written once, so nothing is zeroed first.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..machine import BYTE, Index, Vector, ceil_div, choose, clamp, known, largest
from ..params import AxisParams, KernelParams, Partition, Task
from .kernel import Arrays, Kernel
from .sliding import StaticAxis
from .sums import rounded, sum_type, widened
from .tiles import RowTiler, Tile

MOST_TAPS = 64
NO_TAP = MOST_TAPS
"""Stands for the tap of a window that does not exist, or does not read the cell. No real tap has so high a number."""


class BackwardReads(NamedTuple):
    """The reads of the gradient: each cell reads the windows that may hold it, from the first to the last."""

    line: AxisParams

    @property
    def written(self) -> Index:
        return self.line.length

    @property
    def terms(self) -> int:
        line = self.line
        return known(line.kernel if line.stride == 1 else ceil_div(line.span, line.stride))

    @property
    def period(self) -> int:
        return known(self.line.stride)

    @property
    def edges(self) -> tuple[int, int]:
        line = self.line
        before, after = self.behind(0) * line.stride - line.before, line.length - line.start(line.size)
        return known(largest(before, 0)), known(largest(after, 0))

    def behind(self, term: int) -> int:
        """How many windows this term's lies before the last that starts at or before the cell."""
        return (self.terms - 1 - term) * known(self.line.dilation if self.line.stride == 1 else 1)

    def source(self, pixel: Index, term: int) -> tuple[Index, Index]:
        line = self.line
        window = (pixel + line.before) // line.stride - self.behind(term)
        nearest, distance = clamp(window, 0, line.size - 1), pixel - line.start(window)
        is_tap = (window >= 0) & (window < line.size) & (distance < line.span) & (distance % line.dilation < 1)
        return nearest, choose(is_tap, distance // line.dilation, NO_TAP)

    def shift(self, pixels: Index) -> Index:
        return pixels // self.line.stride

    def shortened(self, pixels: int) -> BackwardReads:
        line = self.line
        return BackwardReads(line._replace(length=line.length - pixels, size=line.size - self.shift(pixels)))


class PooledRow(NamedTuple):
    offset: Index
    taps: list[Index | None]
    """For each input row of the group, the number of the tap on it in column 0; `None` if it never has one."""


@dataclass(frozen=True)
class Gather(Kernel):
    """Input rows go in groups of one stride, which read the same windows."""

    is_unrolled = True

    depth: StaticAxis
    rows: StaticAxis
    tiler: RowTiler

    def specialise(self, params: KernelParams) -> KernelParams:
        params = params._replace(depth=self.depth.fixed(params.depth), rows=self.rows.fixed(params.rows))
        return self.tiler.specialise(params)

    def cut(self, params: KernelParams) -> Partition:
        return Partition(
            params.depth.length, ceil_div(params.rows.length + params.rows.before, params.rows.stride), band=1, group=1
        )

    def scratch_bytes(self, params: KernelParams) -> Index:
        return params.columns.length * params.columns.input_step * self.element.kind.size

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        depth, rows, columns = params.lines
        slices = [BackwardReads(depth).source(task.slice, term) for term in range(BackwardReads(depth).terms)]
        for input_plane, pooled_plane in task.planes():
            plane = arrays.target + input_plane + task.slice * depth.input_step
            for group in task.rows():
                ys = [rows.start(group) + phase for phase in range(self.rows.stride)]
                # A group's rows outside the input are written to scratch memory.
                spare = arrays.scratch.view(plane.kind)
                targets = [choose((y >= 0) & (y < rows.length), plane + y * rows.input_step, spare) for y in ys]
                pooled = [row for z in slices for row in self._pooled_rows(params, pooled_plane, z, group)]
                for tile in self.tiler.tiles(
                    BackwardReads(columns), params.channels, columns.pooled_step, columns.input_step
                ):
                    for target, total in zip(targets, self._sums(tile, pooled, arrays), strict=True):
                        tile.store(target, rounded(self.element, total), params.write_ahead)

    def _pooled_rows(
        self, params: KernelParams, plane: Index, slice: tuple[Index, Index], group: Index
    ) -> list[PooledRow]:
        depth, rows, columns = params.lines
        (z, z_tap), holders, pooled = slice, BackwardReads(rows), []
        for term in range(holders.terms):
            window = group - holders.behind(term)
            exists = (window >= 0) & (window < rows.size) & (z_tap < NO_TAP)
            first = choose(exists, z_tap * rows.kernel * columns.kernel, NO_TAP)
            taps: list[Index | None] = []
            for phase in range(self.rows.stride):
                tap, off_tap = divmod(holders.behind(term) * self.rows.stride + phase, self.rows.dilation)
                taps.append(None if off_tap or tap >= self.rows.kernel else first + tap * columns.kernel)
            y = clamp(window, 0, rows.size - 1)
            pooled.append(PooledRow(plane + z * depth.pooled_step + y * rows.pooled_step, taps))
        return pooled

    def _sums(self, tile: Tile, pooled: list[PooledRow], arrays: Arrays) -> list[Vector]:
        sums = [Vector.filled(sum_type(self.element), tile.lanes, 0)] * self.rows.stride
        for row in pooled:
            gradients = tile.arrange([widened(self.element, cells) for cells in tile.load(arrays.source + row.offset)])
            winners = tile.arrange(tile.load(arrays.winners + row.offset))
            for term, (gradient, winner) in enumerate(zip(gradients, winners, strict=True)):
                for phase, tap in enumerate(row.taps):
                    if tap is not None:
                        # Adding +0 changes no sum: one that starts at +0 is never -0.
                        sums[phase] += winner.equals(tile.taps(term, BYTE) + tap).choose(gradient, 0)
        return sums
