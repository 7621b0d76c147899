"""Comparators that skip missing cells. Those get the worst key, which no other cell has."""

from __future__ import annotations

from collections.abc import Sequence

from ..elements import Element
from ..ir import Index, Vector
from .compare import Best, Comparator, ExactHalves, QuickFloats, QuickHalves


class Skipping(Comparator):
    def __init__(self, element: Element, lanes: int, nodata: Index) -> None:
        super().__init__(element, lanes)
        self._nodata = nodata

    def key(self, cells: Vector) -> Vector:
        return self._is_missing(cells).select(self.worst_key(cells.lanes), super().key(cells))

    def cells(self, key: Vector) -> Vector:
        return self._is_worst(key).select(self._marker(key), super().cells(key))

    def winners(self, key: Vector, position: Vector) -> Vector:
        return self._is_worst(key).select(Vector.filled(position.kind, position.lanes, -1), position)

    def keep_missing(self, best: Best, cells: Vector) -> Best:
        """Make a filter's result missing wherever the input's cell at the same place is missing."""
        return best._replace(key=self._is_worst(self.key(cells)).select(self.worst_key(cells.lanes), best.key))

    def _is_missing(self, cells: Vector) -> Vector:
        return cells.equals(self._marker(cells)) | cells.unordered(cells)

    def _is_worst(self, key: Vector) -> Vector:
        return key.equals(self.worst_key(key.lanes))

    def _marker(self, like: Vector) -> Vector:
        return Vector.filled(like.kind, like.lanes, self._nodata)


class SkippingIntegers(Skipping):
    """The values that are worse than `nodata` move up by one, into its place, which frees the worst."""

    def key(self, cells: Vector) -> Vector:
        cells, marker = Comparator.key(self, cells), self._marker(cells)
        is_worse = self.beats(marker, cells).to(cells.kind)
        moved = cells + is_worse if self.lower_wins else cells - is_worse
        return cells.equals(marker).select(self.worst_key(cells.lanes), moved)

    def cells(self, key: Vector) -> Vector:
        has_stayed = self.beats(key, self._marker(key)).to(key.kind)
        cells = key + 1 + has_stayed if self.lower_wins else key - 1 - has_stayed
        return self._is_worst(key).select(self._marker(key), cells)


class SkippingQuickFloats(Skipping, QuickFloats):
    """The worst key is an infinity, so a cell that really holds that infinity needs the exact kernel."""

    def _special_lanes(self, cells: Sequence[Vector]) -> list[Vector]:
        marker = self._marker(cells[0])
        infinity = self._is_worst(marker).select(_nan(self.element, marker.lanes), self.worst_key(marker.lanes))
        return [each.equals(infinity) for each in cells]


class SkippingExactFloats(Skipping):
    """The worst key is NaN."""

    def worst_key(self, lanes: int) -> Vector:
        return _nan(self.element, lanes)

    def masked(self, key: Vector, mask: Vector) -> Vector:
        return self._is_worst(mask).select(mask, key)

    def wins(self, later: Vector, earlier: Vector) -> Vector:
        return self.beats(later, earlier) | self._is_worst(earlier)

    def better(self, earlier: Vector, later: Vector) -> Vector:
        return self._is_worst(earlier).select(later, super().better(earlier, later))

    def _is_worst(self, key: Vector) -> Vector:
        return key.unordered(key)


class _SkippingHalves(Skipping):
    def _is_missing(self, cells: Vector) -> Vector:
        size, marker = cells & 0x7FFF, self._marker(cells)
        # If nodata is a zero, both zeros match it.
        counted = (marker & 0x7FFF).equals(0).select(Vector.filled(cells.kind, cells.lanes, 0x7FFF), -1)
        return (size > self.element.infinity) | (cells & counted).equals(marker & counted)


class SkippingExactHalves(_SkippingHalves, ExactHalves):
    pass


class SkippingQuickHalves(_SkippingHalves, QuickHalves):
    pass


def skipping_comparator_of(element: Element, exact: bool) -> type[Skipping]:
    if element.is_half:
        return SkippingExactHalves if exact else SkippingQuickHalves
    if element.is_float:
        return SkippingExactFloats if exact else SkippingQuickFloats
    return SkippingIntegers


def _nan(element: Element, lanes: int) -> Vector:
    return Vector.filled(element.kind, lanes, -1)
