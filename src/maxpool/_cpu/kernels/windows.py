"""Visits the windows one by one, for the kernels that take any geometry."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..._core.request import Winners
from ..ir import Flag, Index, Pointer, loop
from .params import AxisParams, KernelParams
from .positions import first_position, tap_weights


class Extent(NamedTuple):
    """The part of a window that lies inside the input, along one axis."""

    start: Index
    first_tap: Index
    taps: Index
    input_offset: Index
    pooled_offset: Index

    @staticmethod
    def of(axis: AxisParams, window: Index) -> Extent:
        start, (first, stop) = axis.start(window), axis.taps(window)
        cell = start + first * axis.dilation
        return Extent(start, first, stop - first, cell * axis.input_step, window * axis.pooled_step)


class ClippedWindow(NamedTuple):
    params: KernelParams
    extents: tuple[Extent, Extent, Extent]
    weights: tuple[Index, Index, Index]
    origin: Index
    """The position of the first tap, real or not."""

    @property
    def input_offset(self) -> Index:
        """Where the first real tap is, in its plane."""
        return sum(extent.input_offset for extent in self.extents)

    @property
    def pooled_offset(self) -> Index:
        return sum(extent.pooled_offset for extent in self.extents)

    @property
    def position(self) -> Index:
        """The position of the first real tap."""
        return self.origin + sum(extent.first_tap * by for extent, by in zip(self.extents, self.weights, strict=True))

    @property
    def width(self) -> Index:
        return self.extents[2].taps

    @property
    def has_cells(self) -> Flag | bool:
        depth, rows, columns = self.extents
        return (depth.taps > 0) & (rows.taps > 0) & (columns.taps > 0)

    def rows(self, corner: Pointer) -> Iterator[tuple[Pointer, Index]]:
        """Each real row's first real cell and its position, given the window's first real cell."""
        depth, rows, position = self.params.depth, self.params.rows, self.position
        for z in loop(0, self.extents[0].taps):
            for y in loop(0, self.extents[1].taps):
                offset = z * (depth.dilation * depth.input_step) + y * (rows.dilation * rows.input_step)
                yield corner + offset, position + z * self.weights[0] + y * self.weights[1]


def windows_of_row(
    params: KernelParams, winners: Winners, slice: Index, row: Index, columns: Iterable[Index]
) -> Iterator[ClippedWindow]:
    weights = tap_weights(params, winners)
    outer = Extent.of(params.depth, slice), Extent.of(params.rows, row)
    for column in columns:
        extents = *outer, Extent.of(params.columns, column)
        yield ClippedWindow(
            params, extents, weights, first_position(params, winners, [extent.start for extent in extents])
        )
