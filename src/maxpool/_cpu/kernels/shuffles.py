"""Cells that lie end to end in several vectors, and constant shuffles that pick among them.

AVX2 shuffles quickly only within each half of a vector. So a vector may be made of `segments`, each with cells of its
own, and a pick then does the same in all of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..ir import Pointer, Vector
from .kernel import lanes_within

SEGMENT_BITS = 128


class LoadedCells(NamedTuple):
    vectors: Sequence[Vector]
    starts: Sequence[int]
    """The cell in each vector's first lane. They rise, and leave no gap that is picked from."""
    segments: int = 1

    @staticmethod
    def end_to_end(vectors: Sequence[Vector], segments: int = 1) -> LoadedCells:
        width = vectors[0].lanes // segments
        return LoadedCells(vectors, range(0, len(vectors) * width, width), segments)

    def pick(self, cells: Sequence[int | None]) -> Vector:
        """These cells as one vector: a shuffle of each two vectors that hold any, blended. None is any cell."""
        holders = [None if cell is None else self._holder(cell) for cell in cells]
        needed = sorted({holder for holder in holders if holder is not None})
        picked: Vector | None = None
        for pair in (needed[at : at + 2] for at in range(0, len(needed), 2)):
            lanes = [
                (pair.index(holder), cell - self.starts[holder]) if cell is not None and holder in pair else None
                for cell, holder in zip(cells, holders, strict=True)
            ]
            part = self._shuffle([self.vectors[holder] for holder in pair], lanes)
            blend = [(int(lane is not None), at) for at, lane in enumerate(lanes)]
            picked = part if picked is None else self._shuffle([picked, part], blend)
        assert picked is not None
        return picked

    def _holder(self, cell: int) -> int:
        width = self.vectors[0].lanes // self.segments
        return next(number for number, start in enumerate(self.starts) if start <= cell < start + width)

    def _shuffle(self, vectors: list[Vector], lanes: Sequence[tuple[int, int] | None]) -> Vector:
        """Each lane names one of the vectors, and a lane within its segment."""
        whole = vectors[0].lanes
        firsts = range(0, whole, whole // self.segments)
        picks = [None if lane is None else lane[0] * whole + first + lane[1] for first in firsts for lane in lanes]
        return vectors[0].shuffle(picks, *vectors[1:])


def overlapping_starts(cells: int, lanes: int) -> list[int]:
    """Where the vectors start that cover these cells, if the last overlaps the one before it."""
    return [min(start, cells - lanes) for start in range(0, cells, lanes)]


def store_first(cells: int, vector: Vector, place: Pointer) -> None:
    """Store a vector's first lanes, and nothing beyond them."""
    lanes = lanes_within(cells, vector.lanes)
    for start in overlapping_starts(cells, lanes):
        (place + start).store(vector.part(start, lanes))
