"""Many tiny planes. It is chosen where their rows would leave most of a vector idle.

for each few planes:
    load them whole into registers, end to end
    for each axis, from the columns to the depth:  the best of one constant shuffle for each tap
    store the results
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..._core.geometry import AnyAxis
from ..._core.request import Winners
from ..ir import LaneType, Vector
from .compare import Best, Comparator
from .kernel import Arrays, Kernel, lanes_within
from .params import KernelParams, Partition
from .shuffles import LoadedCells, overlapping_starts
from .tasks import Task


class _Cover(NamedTuple):
    """Cells in vectors of one length, of which the last overlaps the one before it."""

    cells: int
    lanes: int

    @staticmethod
    def of(cells: int, most_lanes: int) -> _Cover:
        return _Cover(cells, lanes_within(cells, most_lanes))

    @property
    def starts(self) -> list[int]:
        return overlapping_starts(self.cells, self.lanes)

    def pick(self, vectors: Sequence[Vector], cells: Sequence[int]) -> Vector:
        return LoadedCells(vectors, self.starts).pick(cells)


@dataclass(frozen=True, kw_only=True)
class Packed(Kernel):
    is_unrolled = True

    axes: tuple[AnyAxis, ...]
    channels: int
    planes: int
    position: LaneType | None
    lanes: int

    def partition(self, params: KernelParams) -> Partition:
        return Partition(slices=1, rows=1, band=1, group=self.planes)

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        whole = _Cover.of(self.planes * self.channels * math.prod(axis.length for axis in self.axes), self.lanes)
        compare = self.compare(params, whole.lanes)
        for input_offset, pooled_offset in task.groups(self.planes):
            source = arrays.source + input_offset
            compare.watch(loaded := [(source + start).load(whole.lanes) for start in whole.starts])
            (source + params.ahead).prefetch(whole.cells)
            cover, bests = whole, [Best(compare.key(cells)) for cells in loaded]
            for number in reversed(range(len(self.axes))):
                cover, bests = self._pool_axis(compare, number, cover, bests)
            (arrays.target + params.write_ahead + pooled_offset).prefetch(cover.cells)
            for start, best in zip(cover.starts, bests, strict=True):
                self.store(compare, arrays, pooled_offset + start, best)
        task.exit_if(compare.needs_exact())

    def _pool_axis(
        self, compare: Comparator, number: int, cover: _Cover, bests: list[Best]
    ) -> tuple[_Cover, list[Best]]:
        axis, later = self.axes[number], self.axes[number + 1 :]
        step = self.channels * math.prod(each.size for each in later)
        pooled = _Cover.of(cover.cells // axis.length * axis.size, self.lanes)
        keys, positions = [best.key for best in bests], [best.position for best in bests if best.position is not None]
        counts_taps = self.winners is Winners.TAPS
        weight = math.prod(each.kernel_size if counts_taps else each.length for each in later)

        def candidate(start: int, tap: int) -> Best:
            cells, numbers = [], []
            for output in range(start, start + pooled.lanes):
                (line, window), within = divmod(output // step, axis.size), output % step
                cell, real_tap = _nearest(axis, window, tap)
                cells.append((line * axis.length + cell) * step + within)
                numbers.append(weight * (real_tap if counts_taps else cell))
            if self.position is None:
                return Best(cover.pick(keys, cells))
            position = Vector.of(self.position, numbers)
            return Best(cover.pick(keys, cells), position + cover.pick(positions, cells) if positions else position)

        return pooled, [
            compare.best_of(candidate(start, tap) for tap in range(axis.kernel_size)) for start in pooled.starts
        ]


def _nearest(axis: AnyAxis, window: int, tap: int) -> tuple[int, int]:
    """The cell and number of the real tap nearest to this one."""
    start, cells = axis.start(window), axis.cells(window)
    cell = min(max(start + tap * axis.dilation, cells[0]), cells[-1])
    return cell, (cell - start) // axis.dilation
