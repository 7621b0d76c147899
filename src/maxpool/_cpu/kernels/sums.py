"""Gradients are summed in their own type, except that 16-bit floats are summed in float32 and rounded once.

Where the processor lacks an instruction for a conversion, it is written in integer steps.
"""

from __future__ import annotations

from ..elements import Element
from ..ir import LaneType, Vector, current_isa

HALF, FLOAT, WORD = LaneType("float", 16), LaneType("float", 32), LaneType("uint", 32)
INFINITY, MAGNITUDE = 0x7F80_0000, 0x7FFF_FFFF

# float32 bits of float16's landmarks.
REBIAS, SMALLEST_NORMAL, OVERFLOW, ONE_HALF = 112 << 23, 113 << 23, 143 << 23, 126 << 23


def sum_type(element: Element) -> LaneType:
    return FLOAT if element.is_half else element.kind


def widened(element: Element, cells: Vector) -> Vector:
    if not element.is_half:
        return cells
    if _has_instruction(element):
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


def first_term(element: Element, cells: Vector) -> Vector:
    """The cells added to +0. That makes no -0, and changes no later sum, so any of them can begin one."""
    return widened(element, cells) + 0


def rounded(element: Element, sums: Vector) -> Vector:
    """To the nearest, and on a tie to the even."""
    if not element.is_half:
        return sums
    if _has_instruction(element):
        return sums.to(HALF).view(element.kind)
    bits = sums.view(WORD)
    magnitude = bits & MAGNITUDE
    if element.name == "bfloat16":
        nan, number = magnitude >> 16 | 0x0040, _without_low_bits(magnitude, 16)
    else:
        tiny = (magnitude.view(FLOAT) + ONE_HALF).view(WORD) - ONE_HALF
        normal = _without_low_bits(magnitude.min(OVERFLOW) - REBIAS, 13)
        nan, number = magnitude >> 13 & 0x7FFF | 0x0200, (magnitude < SMALLEST_NORMAL).select(tiny, normal)
    return ((magnitude > INFINITY).select(nan, number) | bits >> 16 & 0x8000).to(element.kind)


def _has_instruction(element: Element) -> bool:
    return element.name == "float16" and current_isa().converts_halves


def _without_low_bits(bits: Vector, count: int) -> Vector:
    return bits + (bits >> count & 1) + ((1 << count - 1) - 1) >> count
