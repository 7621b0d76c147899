"""Tiny planes, whose rows would leave most of a vector idle. A few whole planes are held in registers, end to end.

They are pooled across, then down, then through depth, and each tap is a constant shuffle.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..._core.geometry import AnyAxis
from ..._core.request import Winners
from ..machine import LaneType, Vector
from ..params import KernelParams, Partition, Task
from .kernel import Arrays, Kernel, lanes_within
from .order import Best, Order, order_of


class Run(NamedTuple):
    """Cells in vectors of one length, of which the last steps back over the one before it."""

    cells: int
    lanes: int

    @staticmethod
    def of(cells: int, most_lanes: int) -> Run:
        return Run(cells, lanes_within(cells, most_lanes))

    @property
    def starts(self) -> list[int]:
        return [min(start, self.cells - self.lanes) for start in range(0, self.cells, self.lanes)]

    def pick(self, vectors: Sequence[Vector], cells: Sequence[int]) -> Vector:
        """These cells as one vector: a shuffle of each two vectors that hold any, blended together."""
        starts, holders = self.starts, sorted({cell // self.lanes for cell in cells})
        picked: Vector | None = None
        for pair in (holders[at : at + 2] for at in range(0, len(holders), 2)):
            shifts = {holder: place * self.lanes - starts[holder] for place, holder in enumerate(pair)}
            picks = [cell + shifts[cell // self.lanes] if cell // self.lanes in pair else None for cell in cells]
            part = vectors[pair[0]].shuffle(picks, vectors[pair[-1]] if len(pair) > 1 else None)
            blend = [lane if pick is None else lane + len(cells) for lane, pick in enumerate(picks)]
            picked = part if picked is None else picked.shuffle(blend, part)
        assert picked is not None
        return picked


@dataclass(frozen=True)
class Packed(Kernel):
    is_unrolled = True

    axes: tuple[AnyAxis, ...]
    channels: int
    planes: int
    label: LaneType | None
    lanes: int

    def cut(self, params: KernelParams) -> Partition:
        return Partition(slices=1, rows=1, band=1, group=self.planes)

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        whole = Run.of(self.planes * self.channels * math.prod(axis.length for axis in self.axes), self.lanes)
        order = order_of(self.element, exact=self.exact, lanes=whole.lanes)
        for input_offset, pooled_offset in task.groups(self.planes):
            source = arrays.source + input_offset
            order.watch(loaded := [(source + start).load(whole.lanes) for start in whole.starts])
            (source + params.ahead).prefetch(whole.cells)
            run, bests = whole, [Best(order.key(cells)) for cells in loaded]
            for number in reversed(range(len(self.axes))):
                run, bests = self._pool_axis(order, number, run, bests)
            (arrays.target + params.write_ahead + pooled_offset).prefetch(run.cells)
            for start, (key, label) in zip(run.starts, bests, strict=True):
                (arrays.target + pooled_offset + start).store(order.cells(key))
                if label is not None:
                    (arrays.winners + pooled_offset + start).store(label.to(arrays.winners.kind))
        task.give_up_if(order.doubt())

    def _pool_axis(self, order: Order, number: int, run: Run, bests: list[Best]) -> tuple[Run, list[Best]]:
        axis, later = self.axes[number], self.axes[number + 1 :]
        step = self.channels * math.prod(each.size for each in later)
        pooled = Run.of(run.cells // axis.length * axis.size, self.lanes)
        keys, labels = [best.key for best in bests], [best.label for best in bests if best.label is not None]
        counts_taps = self.winners is Winners.TAPS
        weight = math.prod(each.kernel if counts_taps else each.length for each in later)

        def candidate(start: int, tap: int) -> Best:
            cells, numbers = [], []
            for output in range(start, start + pooled.lanes):
                (line, window), within = divmod(output // step, axis.size), output % step
                cell, real_tap = _nearest(axis, window, tap)
                cells.append((line * axis.length + cell) * step + within)
                numbers.append(weight * (real_tap if counts_taps else cell))
            if self.label is None:
                return Best(run.pick(keys, cells))
            label = Vector.of(self.label, numbers)
            return Best(run.pick(keys, cells), label + run.pick(labels, cells) if labels else label)

        return pooled, [order.best_of(candidate(start, tap) for tap in range(axis.kernel)) for start in pooled.starts]


def _nearest(axis: AnyAxis, window: int, tap: int) -> tuple[int, int]:
    """The cell and number of the real tap nearest to this one."""
    start, cells = axis.start(window), axis.cells(window)
    cell = min(max(start + tap * axis.dilation, cells[0]), cells[-1])
    return cell, (cell - start) // axis.dilation
