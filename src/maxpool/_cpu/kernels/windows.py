"""Visits the windows one by one, for the kernels that take any geometry."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..._core.request import Winners
from ..ir import Flag, Index, Pointer, loop
from .params import AxisParams, KernelParams
from .positions import first_position, tap_weights


class ClippedAxis(NamedTuple):
    """The part of a window that lies inside the input, along one axis."""

    start: Index
    first_tap: Index
    taps: Index
    input_offset: Index
    pooled_offset: Index

    @staticmethod
    def of(axis: AxisParams, window: Index) -> ClippedAxis:
        start, (first, stop) = axis.start(window), axis.taps(window)
        cell = start + first * axis.dilation
        return ClippedAxis(start, first, stop - first, cell * axis.input_step, window * axis.pooled_step)


class ClippedWindow(NamedTuple):
    params: KernelParams
    axes: tuple[ClippedAxis, ClippedAxis, ClippedAxis]
    weights: tuple[Index, Index, Index]
    origin: Index
    """The position of the first tap, real or not."""

    @property
    def input_offset(self) -> Index:
        """Where the first real tap is, in its plane."""
        return sum(axis.input_offset for axis in self.axes)

    @property
    def pooled_offset(self) -> Index:
        return sum(axis.pooled_offset for axis in self.axes)

    @property
    def position(self) -> Index:
        """The position of the first real tap."""
        return self.origin + sum(axis.first_tap * by for axis, by in zip(self.axes, self.weights, strict=True))

    @property
    def width(self) -> Index:
        return self.axes[2].taps

    @property
    def has_cells(self) -> Flag | bool:
        depth, rows, columns = self.axes
        return (depth.taps > 0) & (rows.taps > 0) & (columns.taps > 0)

    def rows(self, corner: Pointer) -> Iterator[tuple[Pointer, Index]]:
        """Each real row's first real cell and its position, given the window's first real cell."""
        depth, rows, position = self.params.depth, self.params.rows, self.position
        for z in loop(0, self.axes[0].taps):
            for y in loop(0, self.axes[1].taps):
                offset = z * (depth.dilation * depth.input_step) + y * (rows.dilation * rows.input_step)
                yield corner + offset, position + z * self.weights[0] + y * self.weights[1]


def windows_of_row(
    params: KernelParams, winners: Winners, slice: Index, row: Index, columns: Iterable[Index]
) -> Iterator[ClippedWindow]:
    weights = tap_weights(params, winners)
    outer = ClippedAxis.of(params.depth, slice), ClippedAxis.of(params.rows, row)
    for column in columns:
        axes = *outer, ClippedAxis.of(params.columns, column)
        yield ClippedWindow(params, axes, weights, first_position(params, winners, [axis.start for axis in axes]))
