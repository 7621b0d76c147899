"""All that the choice of a kernel depends on."""

from __future__ import annotations

from typing import cast

from .._core.geometry import Axis
from .._core.request import Winners
from .elements import Element
from .ir import LaneType
from .layout import Layout, Spacing


class Problem:
    def __init__(
        self,
        layout: Layout,
        element: Element,
        winners: Winners,
        vector_bits: int,
        is_exact: bool = False,
        adds: bool = True,
        nodata: int = 0,
    ) -> None:
        self.layout, self.element, self.winners, self.vector_bits = layout, element, winners, vector_bits
        self.is_exact = is_exact
        """Whether the input holds a NaN or -0.0, so that floats need the exact comparison."""
        self.adds = adds
        """In the backward direction: whether values that meet are summed. If not, the last one stays."""
        self.nodata = nodata
        """The bits of the value that marks missing cells, if the element has those."""
        self.is_ordered = is_exact or winners is not Winners.NONE
        """Whether cells must be compared in row-major order."""

        self.position = position_type(element, winners, layout.plane_cells)
        self.lanes = vector_bits // (self.position or element.kind).bits
        self.registers = 32 if vector_bits == 512 else 16
        self.bytes_moved = (layout.plane_cells * layout.channels * layout.planes + layout.windows) * element.kind.size
        self.row_bytes = layout.columns.axis.length * layout.channels * element.kind.size

        self.spacings = tuple(map(Spacing.of, layout.axes))
        self.has_empty_window = any(axis.has_empty_window for axis in layout.axes)
        self.is_even = not self.has_empty_window and all(
            isinstance(axis, Axis) and axis.before >= 0 for axis in layout.axes
        )
        """Whether windows are evenly spaced, start no later than the input, and all have a cell in it."""
        self.axes = cast("tuple[Axis, Axis, Axis]", layout.axes)
        """Depth, rows and columns, if the windows are evenly spaced."""

    def forms(self) -> list[Problem]:
        """This problem, and for 1-D pooling the same with a batch or the channels standing in for rows."""
        facts = self.element, self.winners, self.vector_bits, self.is_exact, self.adds, self.nodata
        return [self, *(Problem(layout, *facts) for layout in self.layout.with_rows(self.winners))]

    def exactly(self) -> Problem:
        return Problem(self.layout, self.element, self.winners, self.vector_bits, is_exact=True, nodata=self.nodata)


def position_type(element: Element, winners: Winners, plane_cells: int) -> LaneType | None:
    """The lane that holds a winner's position. If it is as wide as a cell, one mask selects both.

    A position's sum may wrap on the way, since the final value fits.
    """
    if winners is Winners.NONE:
        return None
    needed = 8 if winners is Winners.TAPS else 32 if plane_cells < 2**32 else 64
    return LaneType("uint", max(needed, element.kind.bits))
