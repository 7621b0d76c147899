"""Which of two cells wins: the larger, or for a minimum the smaller; the earlier on a tie; and the later NaN.

Cells are compared as keys. For floats the exact comparison takes several instructions. The quick one takes one, but it
loses NaN and may prefer the wrong zero. So a quick comparator watches for a NaN or -0.0, and the block in which it saw
one is redone exactly.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..elements import Element
from ..ir import Flag, Index, LaneType, Variable, Vector


class Best(NamedTuple):
    """The winning keys so far, and, if winners are wanted, where they came from."""

    key: Vector
    position: Vector | None = None

    def moved(self, by: Vector | Index) -> Best:
        return self if self.position is None or by == 0 else Best(self.key, self.position + by)


class Comparator:
    """Compares integers, which have no special cases."""

    def __init__(self, element: Element, lanes: int) -> None:
        """`lanes` is the longest vector to be watched."""
        self.element = element
        self._accumulators: list[_Accumulator] = []
        self.lower_wins = element.is_minimum
        """Whether the lower key wins."""

    def key(self, cells: Vector) -> Vector:
        return cells.min(1) if self.element.name == "bool" else cells

    def cells(self, key: Vector) -> Vector:
        return key.min(1) if self.element.name == "bool" and self.lower_wins else key

    def winners(self, key: Vector, position: Vector) -> Vector:
        """The position as it is stored."""
        return position

    def worst_key(self, lanes: int) -> Vector:
        """A key that beats no other."""
        return Vector.filled(self.element.kind, lanes, self.element.ends[self.lower_wins])

    def best_key(self, lanes: int) -> Vector:
        """A key that loses to no other, NaN aside."""
        return Vector.filled(self.element.kind, lanes, self.element.ends[not self.lower_wins])

    def masked(self, key: Vector, mask: Vector) -> Vector:
        """The key where the mask holds the best key, and the worst key where the mask holds that."""
        return key.max(mask) if self.lower_wins else key.min(mask)

    def beats(self, one: Vector, other: Vector | Index) -> Vector:
        return one < other if self.lower_wins else one > other

    def wins(self, later: Vector, earlier: Vector) -> Vector:
        return self.beats(later, earlier)

    def better(self, earlier: Vector, later: Vector) -> Vector:
        return earlier.min(later) if self.lower_wins else earlier.max(later)

    def watch(self, cells: Sequence[Vector]) -> None:
        """Check cells for values that need the exact comparison. Every cell that is compared must pass through here."""

    def watch_ties(self, keys: Sequence[Vector]) -> None:
        """Check keys for -0.0. They must pass through here before they are compared out of row-major order."""

    def needs_exact(self) -> Flag | bool:
        """Whether it has seen a cell that it may get wrong."""
        return False

    def forget(self) -> None:
        """Forget the NaNs and zeros seen so far."""
        for each in self._accumulators:
            each.so_far.value = Vector.filled(each.kind, each.so_far.value.lanes, 0)

    def pick(self, earlier: Best, later: Best) -> Best:
        key = self.better(earlier.key, later.key)
        if earlier.position is None or later.position is None:
            return Best(key)
        return Best(key, self.wins(later.key, earlier.key).select(later.position, earlier.position))

    def best_of(self, candidates: Iterable[Best]) -> Best:
        return functools.reduce(self.pick, candidates)


class ExactFloats(Comparator):
    def masked(self, key: Vector, mask: Vector) -> Vector:
        return self.beats(mask, 0).select(key, mask)

    def wins(self, later: Vector, earlier: Vector) -> Vector:
        return self.beats(later, earlier) | later.unordered(later)

    def better(self, earlier: Vector, later: Vector) -> Vector:
        return later.unordered(later).select(later, super().better(earlier, later))


class QuickFloats(Comparator):
    def __init__(self, element: Element, lanes: int) -> None:
        super().__init__(element, lanes)
        self._special = _Accumulator(element, lanes, Vector.__or__)
        self._minus_zero = _MinusZero(element, lanes)
        self._accumulators = [self._special, self._minus_zero]

    def watch(self, cells: Sequence[Vector]) -> None:
        self._special.add([functools.reduce(Vector.__or__, self._special_lanes(cells)).to(self._special.kind)])

    def _special_lanes(self, cells: Sequence[Vector]) -> list[Vector]:
        pairs = [cells[at : at + 2] for at in range(0, len(cells), 2)]
        return [pair[0].unordered(pair[-1]) for pair in pairs]

    def watch_ties(self, keys: Sequence[Vector]) -> None:
        self._minus_zero.watch(keys)

    def needs_exact(self) -> Flag | bool:
        return (self._special.so_far.value < 0).any() | self._minus_zero.seen()


class Halves(Comparator):
    """16-bit floats as integers that rise with the value, biased so that NaNs of both signs lie above infinity.

    For a minimum they rise as the value falls.
    """

    def __init__(self, element: Element, lanes: int) -> None:
        super().__init__(element, lanes)
        self.lower_wins = False
        # Where NaN counts as missing it needs no key, and the lowest key must stay free.
        self._bias = 0 if element.has_missing else 0x7FFF - element.infinity
        self._infinity = element.infinity - self._bias

    def key(self, cells: Vector) -> Vector:
        rising = _mirror_negatives(cells)
        return (rising ^ -1 if self.element.is_minimum else rising) - self._bias

    def cells(self, key: Vector) -> Vector:
        unbiased = key + self._bias
        return _mirror_negatives(unbiased ^ -1 if self.element.is_minimum else unbiased)


class ExactHalves(Halves):
    def wins(self, later: Vector, earlier: Vector) -> Vector:
        # To win, a key must pass +0 if the earlier is -0, and need pass only infinity if the earlier is NaN.
        is_minus_zero = earlier.equals(-1 - self._bias).to(earlier.kind)
        return later > (earlier - is_minus_zero).min(self._infinity)

    def better(self, earlier: Vector, later: Vector) -> Vector:
        return self.wins(later, earlier).select(later, earlier)


class QuickHalves(Halves):
    def __init__(self, element: Element, lanes: int) -> None:
        super().__init__(element, lanes)
        self._highest = _Accumulator(element, lanes, Vector.max)
        self._minus_zero = _MinusZero(element, lanes)
        self._accumulators = [self._highest, self._minus_zero]

    def watch(self, cells: Sequence[Vector]) -> None:
        self._minus_zero.watch(cells)

    def cells(self, key: Vector) -> Vector:
        """A NaN wins here too, so it need be looked for only among the results."""
        self._highest.add([key])
        return super().cells(key)

    def needs_exact(self) -> Flag | bool:
        return (self._highest.so_far.value > self._infinity).any() | self._minus_zero.seen()


def comparator_of(element: Element, exact: bool) -> type[Comparator]:
    if element.is_half:
        return ExactHalves if exact else QuickHalves
    if element.is_float:
        return ExactFloats if exact else QuickFloats
    return Comparator


class Running:
    """A `Best` that lives across native loops."""

    def __init__(self, first: Best) -> None:
        self._parts = [Variable(part) for part in first if part is not None]

    @property
    def best(self) -> Best:
        return Best(*(part.value for part in self._parts))

    @best.setter
    def best(self, best: Best) -> None:
        for variable, part in zip(self._parts, (part for part in best if part is not None), strict=True):
            variable.value = part


class _Accumulator:
    """Merges integer vectors of any length into one that lives across native loops. A zero lane means nothing seen."""

    def __init__(self, element: Element, lanes: int, merge: Callable[[Vector, Vector], Vector]) -> None:
        self.kind, self._merge = LaneType("int", element.kind.bits), merge
        self.so_far = Variable(Vector.filled(self.kind, lanes, 0))

    def add(self, vectors: Iterable[Vector]) -> None:
        merged, lanes = functools.reduce(self._merge, vectors), self.so_far.value.lanes
        while (half := merged.lanes // 2) >= lanes:
            merged = self._merge(merged.part(0, half), merged.part(half, half))
        if merged.lanes < lanes:
            zeros = Vector.filled(self.kind, merged.lanes, 0)
            merged = merged.shuffle([min(lane, merged.lanes) for lane in range(lanes)], zeros)
        self.so_far.value = self._merge(self.so_far.value, merged).pinned()


class _MinusZero(_Accumulator):
    """Read as an integer, -0 is the lowest of all."""

    def __init__(self, element: Element, lanes: int) -> None:
        super().__init__(element, lanes, Vector.min)

    def watch(self, cells: Sequence[Vector]) -> None:
        self.add(vector.view(self.kind) for vector in cells)

    def seen(self) -> Flag:
        return self.so_far.value.equals(1 << self.kind.bits - 1).any()


def _mirror_negatives(bits: Vector) -> Vector:
    return bits ^ (bits >> 15) & 0x7FFF
