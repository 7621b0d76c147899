"""The gradient of small windows over channels. It is chosen when a pixel's channels fill a vector, or most of one.

for each tile of input pixels, in the order of memory:
    for each vector of channels:  sum the tile, as in `gathering.py`, and store its pixels
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from ..ir import Flag, Index, Vector, as_int, clamp, loop, select, vector_starts
from .blocks import Prefetcher
from .gathering import NO_TAP, Gathering, TileAxis
from .kernel import Arrays
from .params import AxisParams, KernelParams
from .tasks import Task


@dataclass(frozen=True, kw_only=True)
class ChannelsLastBackward(Gathering):
    prefetches: bool

    def scratch_bytes(self, params: KernelParams) -> Index:
        """Scratch holds dummy winners for windows that do not exist, and takes the stores that miss the input."""
        return params.channels * (1 + self.element.kind.size)

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        depth, rows, columns = params.axes
        for channel in vector_starts(params.channels, self.lanes):
            (arrays.scratch + channel).store(Vector.filled(arrays.scratch.kind, self.lanes, NO_TAP))
        for input_plane, pooled_plane in task.planes():
            source, winners = (array + (pooled_plane + task.slice * depth.pooled_step) for array in arrays[:3:2])
            plane = Arrays(
                source, arrays.target + (input_plane + task.slice * depth.input_step), winners, arrays.scratch
            )
            for row in task.rows():
                below = self.rows.first_cell(rows, row + 1), self.rows.number(rows, row, self.rows.windows.stop)
                cells_ahead = Prefetcher(plane.target + below[0] * rows.input_step + params.ahead // 2)
                gradients_ahead = Prefetcher(plane.source + below[1] * rows.pooled_step + params.ahead // 2)
                for column in loop(0, self.columns.count(columns)):
                    for _ in self._write_tile(params, plane, row, column):
                        if self.prefetches:
                            cells_ahead.advance(self.lanes * self.rows.cells * self.columns.cells)
                            gradients_ahead.advance(self.lanes * self.rows.cells // self.rows.stride)

    def _write_tile(self, params: KernelParams, plane: Arrays, row: Index, column: Index) -> Iterator[None]:
        """It yields once for each vector of channels."""
        down, across = _windows(self.rows, params.rows, row), _windows(self.columns, params.columns, column)
        windows = {
            (y, x): (plane.source + top + left, select(has_row & has_column, plane.winners + top + left, plane.scratch))
            for (y, (top, has_row)), (x, (left, has_column)) in itertools.product(down.items(), across.items())
        }
        spare = (plane.scratch + params.channels).view(self.element.kind)
        targets = [
            select(has_row & has_column, plane.target + top + left, spare)
            for top, has_row in _cells(self.rows, params.rows, row)
            for left, has_column in _cells(self.columns, params.columns, column)
        ]

        def load(y: int, x: int) -> tuple[Vector, Vector]:
            gradients, winners = ((array + channel).load(self.lanes) for array in windows[y, x])
            return gradients, winners.to(self.tap_type)

        for start in vector_starts(params.channels, self.lanes):
            yield
            channel = as_int(start).opaque()
            for target, cells in zip(targets, itertools.chain(*self.sum_tile(load)), strict=True):
                (target + channel).store(cells)


def _windows(tile: TileAxis, axis: AxisParams, number: Index) -> dict[int, tuple[Index, Flag]]:
    """For each window of a tile, the offset of the nearest one that exists, and whether it exists itself."""
    numbers = {window: as_int(tile.number(axis, number, window)) for window in tile.windows}
    return {
        window: (clamp(at, 0, axis.size - 1) * axis.pooled_step, at.is_within(axis.size))
        for window, at in numbers.items()
    }


def _cells(tile: TileAxis, axis: AxisParams, number: Index) -> list[tuple[Index, Flag | bool]]:
    """For each cell of a tile, its offset and whether it exists."""
    cells = [as_int(tile.first_cell(axis, number) + cell) for cell in range(tile.cells)]
    return [(at * axis.input_step, tile.cells == 1 or at.is_within(axis.length)) for at in cells]
