"""A filter is a pooling with stride 1, whose window may have any shape and whose border is read, not skipped."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .geometry import Sides, Window
from .nodata import NoData
from .request import Request

MOST_POOLED_AXES = 3


class Filter(NamedTuple):
    """A filter's window and border. `footprint`, `reach` and `modes` have an axis or entry for each input axis."""

    footprint: Any
    """An array of bools, or None for a box."""
    reach: tuple[Sides, ...]
    """How many cells the window reaches before and after the cell whose result it gives."""
    modes: tuple[str, ...]
    cval: float | None
    """None for a constant border that never wins."""
    nodata: NoData | None = None
    is_minimum: bool = False

    @property
    def axes(self) -> tuple[int, ...]:
        """The axes along which the window has more than one cell."""
        return tuple([axis for axis, sides in enumerate(self.reach) if sides != (0, 0)])

    @property
    def has_centre(self) -> bool:
        """Whether a cell is in its own window."""
        return self.footprint is None or bool(self.footprint[tuple([before for before, _ in self.reach])])

    @property
    def has_pooling(self) -> bool:
        """Whether a pooling gives its results, except those that the border changes."""
        return self.footprint is None and self.nodata is None and 0 < len(self.axes) <= MOST_POOLED_AXES

    def pooling(self, padding: tuple[Sides, ...]) -> Request:
        sizes, ones = tuple([sum(self.reach[axis]) + 1 for axis in self.axes]), (1,) * len(padding)
        return Request(Window(sizes, ones, padding, ones, False), axes=self.axes, is_minimum=self.is_minimum)


def cells_read(positions: NDArray[np.int64], length: int, mode: str) -> NDArray[np.int64]:
    """The cell that each position on an axis stands for, or -1 for `cval`."""
    if mode == "constant":
        return np.where((positions >= 0) & (positions < length), positions, -1)
    if mode == "nearest":
        return positions.clip(0, length - 1)
    if mode == "wrap":
        return positions % length
    repeats_edge = mode == "reflect"
    period = max(2 * (length - 1 + repeats_edge), 1)
    return np.minimum(positions % period, period - repeats_edge - positions % period)


def runs_of(footprint: NDArray[np.bool_]) -> list[tuple[list[int], int]]:
    """The first cell and the length of each run of cells along the last axis, in row-major order."""
    edges = np.diff(footprint.view(np.int8), prepend=np.int8(0), append=np.int8(0))
    starts, stops = np.argwhere(edges > 0), np.argwhere(edges < 0)
    return list(zip(starts.tolist(), (stops - starts)[:, -1].tolist(), strict=True))
