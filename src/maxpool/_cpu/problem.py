"""All that the choice of a kernel depends on."""

from __future__ import annotations

from typing import NamedTuple, cast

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
    is_exact: bool = False
    """Whether the quick comparison has already failed."""
    adds: bool = True
    """On the way back: whether values that meet are summed."""

    @property
    def label(self) -> LaneType | None:
        return label_type(self.element, self.winners, self.layout.plane_cells)

    @property
    def lanes(self) -> int:
        return self.vector_bits // (self.label or self.element.kind).bits

    @property
    def is_ordered(self) -> bool:
        """Whether ties must meet in row-major order."""
        return self.is_exact or self.winners is not Winners.NONE

    @property
    def registers(self) -> int:
        return 32 if self.vector_bits == 512 else 16

    @property
    def read_cost(self) -> float:
        """The instructions that turn a loaded vector into keys, and watch it."""
        return 5 if self.element.is_half else 1 if self.element.is_float or self.element.name == "bool" else 0

    @property
    def pick_cost(self) -> float:
        """The instructions that find the better of two vectors."""
        is_slow = self.element.kind.bits == 64 and not self.element.is_float and self.vector_bits < 512
        exact = self.is_exact * (4 if self.element.is_half else 2 * self.element.is_float)
        return (3 if is_slow else 1) + exact + (0 if self.winners is Winners.NONE else 2 + exact / 2)

    @property
    def bytes_moved(self) -> int:
        layout = self.layout
        return (layout.plane_cells + layout.plane_windows) * layout.channels * layout.planes * self.element.kind.size

    @property
    def loosest_spacings(self) -> tuple[Spacing, ...]:
        """Even bins are adaptive bins too, and adjacent taps have a dilation of 1."""
        return (Spacing.ADAPTIVE if Spacing.ADAPTIVE in self.spacings else Spacing.DILATED,) * 3

    @property
    def spacings(self) -> tuple[Spacing, ...]:
        return tuple(map(Spacing.of, self.layout.axes))

    @property
    def has_empty_window(self) -> bool:
        return any(axis.has_empty_window for axis in self.layout.axes)

    @property
    def is_even(self) -> bool:
        """Whether windows are evenly spaced, start no later than the input, and all have a cell in it."""
        is_spaced = all(isinstance(axis, Axis) and axis.before >= 0 for axis in self.layout.axes)
        return is_spaced and not self.has_empty_window

    @property
    def axes(self) -> tuple[Axis, Axis, Axis]:
        """Depth, rows and columns, of a problem that is even."""
        return cast("tuple[Axis, Axis, Axis]", self.layout.axes)
