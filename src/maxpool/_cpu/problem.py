"""All that the choice of a kernel depends on."""

from __future__ import annotations

from typing import NamedTuple

from .._core.geometry import Axis
from .elements import Element
from .job import Spacing
from .kernels.labels import label_kind
from .layout import Layout
from .machine import Kind
from .winners import Winners


class Problem(NamedTuple):
    layout: Layout
    element: Element
    winners: Winners
    vector_bits: int

    @property
    def label(self) -> Kind | None:
        return label_kind(self.element, self.winners, self.layout.plane_cells)

    @property
    def lanes(self) -> int:
        return self.vector_bits // (self.label or self.element.kind).bits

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
