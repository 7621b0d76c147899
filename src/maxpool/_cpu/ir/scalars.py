"""Sizes, offsets and conditions. Constants are folded while the kernel is written."""

from __future__ import annotations

from typing import TypeAlias, TypeVar, overload

from .listing import Value, compute

Selected = TypeVar("Selected", bound=Value)


class Flag(Value):
    def __init__(self, name: str) -> None:
        super().__init__("i1", name)

    def __and__(self, other: Flag | bool) -> Flag:
        return Flag(compute(f"and {self}, {as_flag(other).name}"))

    def __or__(self, other: Flag | bool) -> Flag:
        return Flag(compute(f"or {self}, {as_flag(other).name}"))

    __rand__, __ror__ = __and__, __or__


class Int(Value):
    """A signed 64-bit integer. Division rounds down, as Python's does, and needs a positive divisor."""

    def __init__(self, name: str) -> None:
        super().__init__("i64", name)

    def __add__(self, other: Index) -> Int:
        return self if other == 0 else self._with("add", other)

    def __sub__(self, other: Index) -> Int:
        return self if other == 0 else self._with("sub", other)

    def __rsub__(self, other: int) -> Int:
        return as_int(other) - self

    def __neg__(self) -> Int:
        return 0 - self

    def __mul__(self, other: Index) -> Index:
        if other == 0:
            return 0
        return self if other == 1 else self._with("mul", other)

    def __floordiv__(self, divisor: Index) -> Int:
        if isinstance(divisor, int) and divisor.bit_count() == 1:
            return self if divisor == 1 else self._with("ashr", divisor.bit_length() - 1)
        sign = self._with("ashr", 63)
        return self._with("xor", sign)._with("udiv", divisor)._with("xor", sign)

    def __rfloordiv__(self, other: int) -> Int:
        return as_int(other) // self

    def __mod__(self, divisor: Index) -> Index:
        return 0 if divisor == 1 else self - self // divisor * divisor

    def __rmod__(self, other: int) -> Index:
        return as_int(other) % self

    def __lt__(self, other: Index) -> Flag:
        return self._is("slt", other)

    def __le__(self, other: Index) -> Flag:
        return self._is("sle", other)

    def __gt__(self, other: Index) -> Flag:
        return self._is("sgt", other)

    def __ge__(self, other: Index) -> Flag:
        return self._is("sge", other)

    def equals(self, other: Index) -> Flag:
        return self._is("eq", other)

    def is_within(self, stop: Index) -> Flag:
        """Whether this is in `range(stop)`."""
        return self._is("ult", stop)

    def is_outside(self, stop: Index) -> Flag:
        return self._is("uge", stop)

    def opaque(self) -> Int:
        """An optimisation barrier. LLVM would give each address derived from this value its own induction variable."""
        return Int(compute(f'call i64 asm "", "=r,0"({self}) readnone nounwind'))

    __radd__, __rmul__ = __add__, __mul__

    def _with(self, operation: str, other: Index) -> Int:
        return Int(compute(f"{operation} {self}, {as_int(other).name}"))

    def _is(self, relation: str, other: Index) -> Flag:
        return Flag(compute(f"icmp {relation} {self}, {as_int(other).name}"))


Index: TypeAlias = Int | int


def as_int(index: Index) -> Int:
    return index if isinstance(index, Int) else Int(str(wrapped(index, 64)))


def as_flag(flag: Flag | bool) -> Flag:
    return flag if isinstance(flag, Flag) else Flag("true" if flag else "false")


def wrapped(number: int, bits: int) -> int:
    """The signed integer that has this number's lowest bits."""
    half = 1 << bits - 1
    return (number + half) % (2 * half) - half


def constant(index: Index) -> int:
    """Assert that this index is a compile-time constant, and return it."""
    assert isinstance(index, int)
    return index


@overload
def select(flag: Flag | bool, yes: Index, no: Index) -> Index: ...  # type: ignore[overload-overlap]
@overload
def select(flag: Flag | bool, yes: Selected, no: Selected) -> Selected: ...
def select(flag: Flag | bool, yes: Value | int, no: Value | int) -> Value | int:
    if isinstance(flag, bool):
        return yes if flag else no
    yes, no = (as_int(side) if isinstance(side, int) else side for side in (yes, no))
    return yes.renamed(compute(f"select {flag}, {yes}, {no}"))


def minimum(one: Index, other: Index) -> Index:
    return select(one < other, one, other)


def maximum(one: Index, other: Index) -> Index:
    return select(one > other, one, other)


def clamp(index: Index, lowest: Index, highest: Index) -> Index:
    return minimum(maximum(index, lowest), highest)


def round_up(number: Index, unit: int) -> Index:
    return ceil_div(number, unit) * unit


@overload
def ceil_div(numerator: int, divisor: int) -> int: ...
@overload
def ceil_div(numerator: Index, divisor: Index) -> Index: ...
def ceil_div(numerator: Index, divisor: Index) -> Index:
    return (numerator + (divisor - 1)) // divisor
