"""All that the choice of a kernel depends on."""

from __future__ import annotations

from .._core.geometry import AnyAxis, Axis
from .._core.request import Winners
from .elements import Element
from .ir import LaneType
from .layout import SINGLE_CELL, Layout, RowSource, Spacing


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
        row_source: RowSource | None = None,
    ) -> None:
        self.layout, self.element, self.winners, self.vector_bits = layout, element, winners, vector_bits
        self.is_exact = is_exact
        """Whether the input holds a NaN or -0.0, so that floats need the exact comparison."""
        self.adds = adds
        """In the backward direction: whether values sent to one cell are summed. If not, the last one stays."""
        self.nodata = nodata
        """The bits of the value that marks missing cells, if the element has those."""
        self.is_ordered = is_exact or winners is not Winners.NONE
        """Whether cells must be compared in row-major order."""
        self.row_source = row_source
        """What stands in for the rows of a 1-D pooling, if anything."""

        size = element.kind.size
        self.position = position_type(element, winners, layout.plane_cells)
        self.lanes = vector_bits // (self.position or element.kind).bits
        self.registers = 32 if vector_bits == 512 else 16
        self.bytes_moved = (layout.plane_cells * layout.channels * layout.planes + layout.windows) * size
        self.row_bytes = layout.columns.axis.length * layout.channels * size

        self.has_empty_window, self.is_evenly_spaced = False, True
        """Evenly spaced also means that the first window starts no later than the input, and that none is empty."""
        for axis in layout.axes:
            if axis is not SINGLE_CELL:
                self.has_empty_window |= axis.has_empty_window
                self.is_evenly_spaced &= type(axis) is Axis and axis.before >= 0 and not self.has_empty_window
        self.axes: tuple[Axis, Axis, Axis] = layout.axes  # type: ignore[assignment]
        """Depth, rows and columns, if the windows are evenly spaced."""

    @property
    def spacings(self) -> tuple[Spacing, ...]:
        return tuple(map(_spacing, self.layout.axes))

    def with_rows(self, source: RowSource) -> Problem | None:
        """The problem after `Layout.with_rows`. That would renumber indices, so with those it returns None."""
        layout = None if self.winners is Winners.INDICES else self.layout.with_rows(source)
        facts = self.element, self.winners, self.vector_bits, self.is_exact, self.adds, self.nodata
        return Problem(layout, *facts, source) if layout else None

    def exactly(self) -> Problem:
        return Problem(self.layout, self.element, self.winners, self.vector_bits, is_exact=True, nodata=self.nodata)


def _spacing(axis: AnyAxis) -> Spacing:
    if not isinstance(axis, Axis):
        return Spacing.ADAPTIVE
    if axis.kernel_size == 1 and axis.size and not axis.has_empty_window:
        return Spacing.ONE_TAP
    return Spacing.ADJACENT if axis.dilation == 1 else Spacing.DILATED


def position_type(element: Element, winners: Winners, plane_cells: int) -> LaneType | None:
    """The lane that holds a winner's position. If it is as wide as a cell, one mask selects both.

    A position's sum may wrap on the way, since the final value fits.
    """
    if winners is Winners.NONE:
        return None
    needed = 8 if winners is Winners.TAPS else 32 if plane_cells < 2**32 else 64
    return LaneType("uint", max(needed, element.kind.bits))
