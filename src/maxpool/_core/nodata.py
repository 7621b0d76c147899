"""The value that marks missing cells, and what it is in each element type."""

from __future__ import annotations

import math

import numpy as np

from .errors import PoolingError, brief

# Each float type's bits of precision, and the exponent of the power of two at which it overflows.
_FLOATS = {"float16": (11, 16), "bfloat16": (8, 128), "float32": (24, 128), "float64": (53, 1024)}


class NoData:
    """A nodata value that, unlike a bare float, can key a cache: a NaN equals itself, and the two zeros differ."""

    def __init__(self, value: float) -> None:
        self.value = value

    def __repr__(self) -> str:
        return repr(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NoData) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def held_by(self, element: str) -> NoData | None:
        """The value as a cell of this type holds it, or None for NaN in an integer type, where no cell is missing."""
        if self.value != self.value:
            return NoData(math.nan) if element in _FLOATS else None
        return NoData(_as_float(self.value, element) if element in _FLOATS else _as_integer(self.value, element))

    def bits(self, element: str) -> int:
        """The value's bit pattern in this type, which must be able to hold it."""
        if element == "bfloat16":
            return self.bits("float32") >> 16
        cell = np.array(self.value, element)
        return int(cell.view(f"u{cell.itemsize}"))


def _as_float(value: float, element: str) -> float:
    """Round once, ties to even. NumPy has no bfloat16, and other libraries round to that twice."""
    if abs(value) == math.inf:
        return value
    digits, end = _FLOATS[element]
    if abs(value) >= 2**end - 2 ** (end - digits - 1):
        raise PoolingError(f"nodata={brief(value)} is too large for {element}; give the value that the cells hold")
    last_digit = 2.0 ** (max(math.frexp(value)[1], 3 - end) - digits)
    return math.copysign(round(value / last_digit) * last_digit, value)


def _as_integer(value: float, element: str) -> int:
    bits = 1 if element == "bool" else int(element.rpartition("int")[2])
    least = -(2 ** (bits - 1)) if element.startswith("int") else 0
    most = least + 2**bits - 1
    if not least <= value <= most or value != int(value):
        raise PoolingError(
            f"nodata={brief(value)} is not among the {element} values, the integers from {least} to {most}; "
            "give the value that the cells hold"
        )
    return int(value)
