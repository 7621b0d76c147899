"""What a pooling records of the cells that won."""

from __future__ import annotations

import enum


class Winners(enum.Enum):
    NONE = enum.auto()
    TAPS = enum.auto()
    """One byte: the tap's number in the whole window, in row-major order. Unspecified if no tap is in the input."""
    INDICES = enum.auto()
    """An int64: the cell's number in its plane, in row-major order, or -1 if no tap is in the input."""

    def __repr__(self) -> str:
        return self.name
