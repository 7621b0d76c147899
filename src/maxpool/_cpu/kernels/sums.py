"""Gradients are summed in their own type, except that 16-bit floats are summed in float32 and rounded once.

Where the processor lacks an instruction for a conversion, it is written in integer steps.
"""

from __future__ import annotations

from ..elements import Element
from ..ir import LaneType, Vector, current_isa

HALF, FLOAT, WORD = LaneType("float", 16), LaneType("float", 32), LaneType("uint", 32)
INFINITY, MAGNITUDE = 0x7F80_0000, 0x7FFF_FFFF

# The bits of the float32 constants that convert to and from float16.
REBIAS, SMALLEST_NORMAL, OVERFLOW, ONE_HALF = 112 << 23, 113 << 23, 143 << 23, 126 << 23


def sum_type(element: Element) -> LaneType:
    return FLOAT if element.is_half else element.kind


def widened(element: Element, cells: Vector) -> Vector:
    if not element.is_half:
        return cells
    if _has_instruction(element, cells.lanes):
        return cells.view(HALF).to(FLOAT)
    bits = cells.view(LaneType("uint", 16)).to(WORD)
    if element.name == "bfloat16":
        return (bits << 16).view(FLOAT)
    magnitude = bits & 0x7FFF
    normal = (magnitude << 13) + REBIAS
    # Below the normal range a float16 counts steps of 2**-24, as does the mantissa of 0.5.
    tiny = ((magnitude + ONE_HALF).view(FLOAT) - ONE_HALF).view(WORD)
    unsigned = (magnitude < 0x0400).select(tiny, (magnitude < 0x7C00).select(normal, normal + REBIAS))
    return (unsigned | (bits & 0x8000) << 16).view(FLOAT)


class Sum:
    """A vector of gradients that starts at +0, and to which terms are added under masks."""

    def __init__(self, element: Element, lanes: int) -> None:
        self._element, self._lanes = element, lanes
        self._first: Vector | None = None
        """A 16-bit term that is still alone. If it stays so, it need be neither widened nor rounded."""
        self._totals: list[Vector] = []

    def add(self, mask: Vector, gradients: Vector) -> None:
        if not self._element.is_half:
            (total,) = self._totals or [Vector.filled(gradients.kind, self._lanes, 0)]
            self._totals = [total.add_where(mask, gradients)]
        elif self._first is None:
            self._first = mask.only(gradients)
        else:
            totals = self._totals or self._split(self._first)
            self._totals = list(map(Vector.__add__, totals, self._split(mask.only(gradients))))

    def result(self) -> Vector:
        if self._first is None:
            return self._totals[0] if self._totals else Vector.filled(self._element.kind, self._lanes, 0)
        cells = self._first
        if len(self._totals) == 1:
            cells = rounded(self._element, self._totals[0])
        elif self._totals:
            even, odd = (_plus_half(total.view(WORD), 16) for total in self._totals)
            cells = (even >> 16 | odd & 0xFFFF_0000).reinterpret(self._element.kind)
        return without_minus_zero(cells)

    def _split(self, cells: Vector) -> list[Vector]:
        """As float32. For bfloat16 the even and the odd lanes go apart, which takes no shuffle."""
        if self._element.name != "bfloat16" or self._lanes == 1:
            return [widened(self._element, cells)]
        pairs = cells.reinterpret(WORD)
        return [(pairs << 16).view(FLOAT), (pairs & 0xFFFF_0000).view(FLOAT)]


def without_minus_zero(cells: Vector) -> Vector:
    """Replace -0 by +0 in 16-bit floats, as adding them to +0 would."""
    return cells.equals(0x8000).select(Vector.filled(cells.kind, cells.lanes, 0), cells)


def rounded(element: Element, sums: Vector) -> Vector:
    """Round sums to the element type: to nearest, ties to even."""
    if not element.is_half:
        return sums
    if _has_instruction(element, sums.lanes):
        return sums.to(HALF).view(element.kind)
    bits = sums.view(WORD)
    if element.name == "bfloat16":
        # A NaN among sums of bfloat16 has no low bits, so it passes unchanged.
        return (_plus_half(bits, 16) >> 16).to(element.kind)
    magnitude = bits & MAGNITUDE
    tiny = (magnitude.view(FLOAT) + ONE_HALF).view(WORD) - ONE_HALF
    normal = _plus_half(magnitude.min(OVERFLOW) - REBIAS, 13) >> 13
    nan, number = magnitude >> 13 & 0x7FFF | 0x0200, (magnitude < SMALLEST_NORMAL).select(tiny, normal)
    return ((magnitude > INFINITY).select(nan, number) | bits >> 16 & 0x8000).to(element.kind)


def _has_instruction(element: Element, lanes: int) -> bool:
    # LLVM 20 aborts on converting a vector of one float16 for Arm.
    return element.name == "float16" and current_isa().converts_halves and (lanes > 1 or not current_isa().is_arm)


def _plus_half(bits: Vector, count: int) -> Vector:
    """Add a bias, so that dropping the lowest `count` bits rounds to nearest, ties to even."""
    return bits + (bits >> count & 1) + ((1 << count - 1) - 1)
