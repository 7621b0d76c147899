"""What the backward kernels for small windows share: each input cell sums the gradients of the windows that it won.

    for each window that can hold a cell of the tile, in row-major order:
        for each such cell:  sum[cell] += gradient if the window's winner is that cell's tap

A tile's cells share the loads of their windows. Every cell is written once, so nothing is zeroed first.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from ..._core.geometry import Axis
from ..ir import Index, LaneType, Vector, ceil_div
from .kernel import Kernel
from .params import AxisParams, KernelParams, Partition
from .sums import Sum

NO_TAP = 255
"""The winner of a window that does not exist."""


@dataclass(frozen=True, kw_only=True)
class TileAxis:
    """A tile's `cells` along one axis, which are whole strides."""

    kernel_size: int
    stride: int
    is_dilated: bool
    """Dilation needs a stride of 1, and tiles of one cell."""
    phase: int
    """How far into a window the tile starts. The first tile may start before the input, by less than a stride."""
    cells: int

    @staticmethod
    def of(axis: Axis, strides: int, phase: int) -> TileAxis:
        _, _, kernel_size, stride, dilation, _ = axis
        return TileAxis(
            kernel_size=kernel_size, stride=stride, is_dilated=dilation > 1, phase=phase, cells=strides * stride
        )

    @property
    def windows(self) -> range:
        """The windows that can hold a cell of the tile, counted from the one that starts `phase` cells before it."""
        return range(
            -((self.kernel_size - 1 - self.phase) // self.stride), (self.cells - 1 + self.phase) // self.stride + 1
        )

    def taps(self, window: int) -> dict[int, int]:
        """For each cell that this window holds, which of its taps that is."""
        taps = {cell: cell + self.phase - window * self.stride for cell in range(self.cells)}
        return {cell: tap for cell, tap in taps.items() if 0 <= tap < self.kernel_size}

    def fixed(self, axis: AxisParams) -> AxisParams:
        return axis._replace(
            kernel_size=self.kernel_size, stride=self.stride, dilation=axis.dilation if self.is_dilated else 1
        )

    def first_cell(self, axis: AxisParams, tile: Index) -> Index:
        return tile * self.cells + (self.phase - axis.before % self.stride)

    def count(self, axis: AxisParams) -> Index:
        """The tiles that cover the axis."""
        return ceil_div(axis.length - self.first_cell(axis, 0), self.cells)

    def number(self, axis: AxisParams, tile: Index, window: int) -> Index:
        """The number along the axis of a tile's window. It may be out of range."""
        return tile * (self.cells // self.stride) + (axis.before // self.stride + window * axis.dilation)


@dataclass(frozen=True, kw_only=True)
class Gathering(Kernel):
    is_unrolled = True

    rows: TileAxis
    columns: TileAxis
    lanes: int

    @property
    def tap_type(self) -> LaneType:
        """The lane for a winner is as wide as a gradient, so that a comparison gives its mask."""
        return LaneType("int", self.element.kind.bits)

    def specialise(self, params: KernelParams) -> KernelParams:
        return params._replace(rows=self.rows.fixed(params.rows), columns=self.columns.fixed(params.columns))

    def partition(self, params: KernelParams) -> Partition:
        return Partition(params.depth.length, self.rows.count(params.rows), band=1, group=1)

    def tap_base(self, column: int) -> int:
        """What `load` has subtracted from the winners of a window in this column."""
        return 0

    def sum_tile(self, load: Callable[[int, int], tuple[Vector, Vector]]) -> list[list[Vector]]:
        """The tile's rows of cells. `load` gives the gradients and the winners of a window, by its row and column."""
        sums = [[Sum(self.element, self.lanes) for _ in range(self.columns.cells)] for _ in range(self.rows.cells)]
        for row, column in itertools.product(self.rows.windows, self.columns.windows):
            held = [*itertools.product(self.rows.taps(row).items(), self.columns.taps(column).items())]
            if held:
                gradients, winners = load(row, column)
            for (y, down), (x, across) in held:
                sums[y][x].add(
                    winners.equals(down * self.columns.kernel_size + across - self.tap_base(column)), gradients
                )
        return [[each.result() for each in row] for row in sums]
