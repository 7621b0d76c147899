"""What a call asks for, whatever the array: one record that every layer carries whole."""

from __future__ import annotations

import enum
from typing import NamedTuple

from .geometry import AnyWindow, Pooling, Shape, check_filled, pooled_dims
from .nodata import NoData


class Winners(enum.IntEnum):
    """What a pooling records of the cells that won."""

    NONE = 0
    TAPS = 1
    """One byte: the tap's number in the whole window, in row-major order. Unspecified if no tap is in the input."""
    INDICES = 2
    """An int64: the cell's number in its plane, in row-major order, or -1 if the window has none that can win."""

    def __repr__(self) -> str:
        return self.name


class Request(NamedTuple):
    window: AnyWindow
    winners: Winners = Winners.NONE
    channel_axis: int | None = None
    axes: tuple[int, ...] | None = None
    """The pooled axes, in the order of the window's. By default they are the last, skipping `channel_axis`."""
    nodata: NoData | None = None
    is_minimum: bool = False

    def for_element(self, element: str) -> Request:
        """The same request, with `nodata` as cells of this type hold it."""
        if self.nodata is None:
            return self
        nodata = self.nodata.held_by(element)
        return Request(self.window, self.winners, self.channel_axis, self.axes, nodata, self.is_minimum)

    def dims(self, shape: Shape) -> tuple[int, ...]:
        return pooled_dims(shape, self.window.rank, self.channel_axis, self.axes)

    def fit(self, shape: Shape) -> Pooling:
        dims = self.dims(shape)
        check_filled(shape, dims)
        return Pooling(shape, dims, self.window.place(shape, dims))
