"""All that the choice of a kernel depends on."""

from __future__ import annotations

import math
from typing import NamedTuple

from .._core.geometry import Axis
from .._core.request import Winners
from .elements import Element
from .kernels.labels import label_type
from .layout import Layout
from .machine import LaneType
from .params import Spacing


class Problem(NamedTuple):
    layout: Layout
    element: Element
    winners: Winners
    vector_bits: int

    @property
    def label(self) -> LaneType | None:
        return label_type(self.element, self.winners, self.layout.plane_cells)

    @property
    def lanes(self) -> int:
        return self.vector_bits // (self.label or self.element.kind).bits

    @property
    def bytes_moved(self) -> int:
        layout = self.layout
        return (layout.plane_cells + layout.plane_windows) * layout.channels * layout.planes * self.element.kind.size

    @property
    def taps_read(self) -> int:
        """If each window were read by itself."""
        layout = self.layout
        taps = math.prod(min(axis.kernel, axis.length) for axis in layout.axes)
        return taps * layout.plane_windows * layout.channels * layout.planes

    @property
    def spacings(self) -> tuple[Spacing, ...]:
        return tuple(map(Spacing.of, self.layout.axes))

    @property
    def has_empty_window(self) -> bool:
        return any(axis.has_empty_window for axis in self.layout.axes)

    @property
    def even_axes(self) -> list[Axis] | None:
        """The axes, if their windows are evenly spaced, start no later than the input, and all have a cell in it."""
        axes = [axis for axis in self.layout.axes if isinstance(axis, Axis) and axis.before >= 0]
        return axes if len(axes) == 3 and not self.has_empty_window else None
