"""The element types, as the kernels see them: how cells are held, and how they rank."""

from __future__ import annotations

from typing import NamedTuple

from .ir import LaneType


class Element(NamedTuple):
    name: str
    kind: LaneType
    """How a cell is held in a vector. 16-bit floats are held as integers, which every processor can compare."""
    infinity: int = 0
    """The bits of a float's infinity."""
    is_minimum: bool = False
    has_missing: bool = False

    def __repr__(self) -> str:
        return self.name + " minimum" * self.is_minimum + " with gaps" * self.has_missing

    @property
    def is_float(self) -> bool:
        return self.infinity != 0

    @property
    def is_half(self) -> bool:
        return self.is_float and self.kind.bits == 16

    @property
    def ends(self) -> tuple[int, int]:
        """The bits of the lowest lane and of the highest, NaN aside."""
        sign = 1 << self.kind.bits - 1
        ends = {"float": (sign | self.infinity, self.infinity), "int": (sign, sign - 1), "uint": (0, 2 * sign - 1)}
        return ends[self.kind.family]


ELEMENTS = {
    element.name: element
    for element in (
        Element("bool", LaneType("uint", 8)),
        *(Element(f"int{bits}", LaneType("int", bits)) for bits in (8, 16, 32, 64)),
        *(Element(f"uint{bits}", LaneType("uint", bits)) for bits in (8, 16, 32, 64)),
        Element("float16", LaneType("int", 16), 0x7C00),
        Element("bfloat16", LaneType("int", 16), 0x7F80),
        Element("float32", LaneType("float", 32), 0x7F80_0000),
        Element("float64", LaneType("float", 64), 0x7FF0_0000_0000_0000),
    )
}
