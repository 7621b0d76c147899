"""All that the choice of a kernel depends on."""

from __future__ import annotations

from typing import cast

from .._core.geometry import Axis
from .._core.request import Winners
from .elements import Element
from .kernels.labels import label_type
from .layout import Layout
from .params import Spacing

LONG_ROW = 1 << 22


class Problem:
    """Costs count instructions, for one vector."""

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
        """Whether the quick comparison has already failed."""
        self.adds = adds
        """On the way back: whether values that meet are summed."""
        self.nodata = nodata
        """The bits of the value that marks missing cells, if the element has those."""
        self.is_ordered = is_exact or winners is not Winners.NONE
        """Whether ties must meet in row-major order."""

        self.label = label_type(element, winners, layout.plane_cells)
        self.lanes = vector_bits // (self.label or element.kind).bits
        self.registers = 32 if vector_bits == 512 else 16
        self.bytes_moved = (layout.plane_cells * layout.channels * layout.planes + layout.windows) * element.kind.size
        self.row_bytes = layout.columns.axis.length * layout.channels * element.kind.size

        self.has_long_rows = min(layout.columns.axis.kernel, layout.columns.axis.length) > LONG_ROW
        """Whether one row of one window could outlast a user's patience with Ctrl-C."""

        self.spacings = tuple(map(Spacing.of, layout.axes))
        self.loosest_spacings = (Spacing.ADAPTIVE if Spacing.ADAPTIVE in self.spacings else Spacing.DILATED,) * 3
        """Even bins are adaptive bins too, and adjacent taps have a dilation of 1."""
        self.has_empty_window = any(axis.has_empty_window for axis in layout.axes)
        self.is_even = not self.has_empty_window and all(
            isinstance(axis, Axis) and axis.before >= 0 for axis in layout.axes
        )
        """Whether windows are evenly spaced, start no later than the input, and all have a cell in it."""
        self.axes = cast("tuple[Axis, Axis, Axis]", layout.axes)
        """Depth, rows and columns, of a problem that is even."""

        self.read_cost = 5 if element.is_half else 1 if element.is_float or element.name == "bool" else 0
        self.read_cost += 4 * element.has_missing
        """To turn cells into keys, and watch them."""
        lacks_maximum = element.kind.bits == 64 and not element.is_float and vector_bits < 512
        exactness = is_exact * (4 if element.is_half else 2 * element.is_float)
        self.pick_cost = (3 if lacks_maximum else 1) + exactness + (2 + exactness / 2 if winners else 0)
        """To find the better of two."""

    def exactly(self) -> Problem:
        return Problem(self.layout, self.element, self.winners, self.vector_bits, is_exact=True, nodata=self.nodata)
