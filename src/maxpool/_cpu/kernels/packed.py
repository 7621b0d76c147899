"""Tiny planes, whose rows would leave most of a vector idle. A few whole planes are held in registers, end to end.

They are pooled across, then down, then through depth, and each tap is a constant shuffle.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..._core.geometry import AnyAxis, ceil_div
from ..._core.request import Winners
from ..layout import SINGLE_CELL
from ..machine import LaneType, Vector
from ..params import KernelParams, Partition, Task
from ..problem import Problem
from .kernel import ROUND_TRIP, UNALIGNED, Arrays, Kernel, Offer, lanes_within
from .order import Best, Order
from .shuffles import Cells, stepping_back

MOST_PLANES, WIDEST, WIDEST_WINDOW, LONGEST_CODE = 64, 32, 7, 1000
"""Each size of plane compiles anew, which fewer planes or wider rows would never repay."""


class Run(NamedTuple):
    """Cells in vectors of one length, of which the last steps back over the one before it."""

    cells: int
    lanes: int

    @staticmethod
    def of(cells: int, most_lanes: int) -> Run:
        return Run(cells, lanes_within(cells, most_lanes))

    @property
    def starts(self) -> list[int]:
        return stepping_back(self.cells, self.lanes)

    def pick(self, vectors: Sequence[Vector], cells: Sequence[int]) -> Vector:
        return Cells(vectors, self.starts).pick(cells)


@dataclass(frozen=True)
class Packed(Kernel):
    is_unrolled = True

    axes: tuple[AnyAxis, ...]
    channels: int
    planes: int
    label: LaneType | None
    lanes: int

    @classmethod
    def offers(cls, problem: Problem) -> Iterator[Offer]:
        layout, lanes = problem.layout, problem.lanes
        axes = tuple(axis for axis in layout.axes if axis != SINGLE_CELL)
        is_small = layout.columns.axis.length <= WIDEST and all(axis.kernel <= WIDEST_WINDOW for axis in axes)
        is_one_run = layout.channels < lanes and layout.batch[-1].size >= MOST_PLANES and layout.has_dense_batch
        if not (axes and is_small and is_one_run) or problem.has_empty_window:
            return
        cells = max(layout.plane_cells, layout.plane_windows) * layout.channels
        for planes in range(1, max(min(8 * lanes // cells, MOST_PLANES), 1) + 1):
            kernel = cls(
                problem.element,
                problem.winners,
                axes,
                layout.channels,
                planes,
                problem.label,
                lanes,
                exact=problem.is_exact,
            )
            if (instructions := kernel._instructions(problem)) <= LONGEST_CODE:
                yield Offer(kernel, instructions * layout.planes / planes)

    def _instructions(self, problem: Problem) -> float:
        # Only AVX-512 shuffles two vectors in one instruction, and AVX2 takes many for narrow lanes.
        pair = (
            1 if problem.vector_bits == 512 else 3 if problem.vector_bits == 128 or self.element.kind.bits >= 32 else 6
        )
        cells = self.planes * self.channels * math.prod(axis.length for axis in self.axes)
        vectors = ceil_div(cells, self.lanes)
        total: float = 8 + vectors * (UNALIGNED + problem.read_cost) + 2 * max(vectors - problem.registers // 2, 0)
        for number, axis in enumerate(reversed(self.axes)):
            cells = cells // axis.length * axis.size
            pairs = (axis.length / axis.size + 1) / 2 * (2 if number and self.label else 1)
            total += ceil_div(cells, self.lanes) * axis.kernel * (pairs * (pair + 1) - 1 + problem.pick_cost)
        total += ceil_div(cells, self.lanes) * (1 + problem.read_cost + 3 * (self.label is not None))
        return total * (ROUND_TRIP if vectors > problem.registers // 2 else 1)

    def cut(self, params: KernelParams) -> Partition:
        return Partition(slices=1, rows=1, band=1, group=self.planes)

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        whole = Run.of(self.planes * self.channels * math.prod(axis.length for axis in self.axes), self.lanes)
        order = self.order(params, whole.lanes)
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
                    (arrays.winners + pooled_offset + start).store(order.winners(key, label.to(arrays.winners.kind)))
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
