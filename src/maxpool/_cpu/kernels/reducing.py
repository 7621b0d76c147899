"""Large windows that overlap little, such as global and adaptive pooling: vectors run along each window's rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..._core.geometry import Axis, ceil_div
from ..._core.request import Winners
from ..machine import Index, LaneType, Vector, vector_starts
from ..params import KernelParams, Partition, Spacing, Task
from ..problem import Problem
from .kernel import UNALIGNED, Arrays, Kernel, Offer, lanes_within
from .labels import label_type
from .order import Best, Order, Running
from .windows import windows


@dataclass(frozen=True)
class Reducing(Kernel):
    spacings: tuple[Spacing, ...]
    position: LaneType
    """Wide enough for the label of any cell."""
    lanes: int
    planes: int
    """Worked side by side, so that comparisons need not wait for each other, and are folded together."""
    loads_per_row: int
    """1 or 2 where that is enough for every window, or 0 for a loop."""
    has_long_rows: bool

    @classmethod
    def offers(cls, problem: Problem) -> Iterator[Offer]:
        layout, (columns, step, _) = problem.layout, problem.layout.columns
        if layout.channels > 1 or step != 1 or columns.dilation > 1 or problem.has_empty_window:
            return
        # No window is narrower than those at the two ends, or, among adaptive bins, than their mean rounded down.
        narrowest = min(len(columns.cells(0)), len(columns.cells(columns.size - 1)))
        if not isinstance(columns, Axis):
            narrowest = max(columns.length // columns.size, 1)
        position = label_type(problem.element, Winners.INDICES, layout.plane_cells)
        assert position is not None
        lanes = lanes_within(
            narrowest, problem.vector_bits // (position if problem.is_ordered else problem.element.kind).bits
        )
        width, rows = min(columns.kernel, columns.length), layout.window_taps // min(columns.kernel, columns.length)
        loads = ceil_div(width, lanes)
        # Large windows are quickest as one stream from memory.
        planes = lanes_within(layout.batch[-1].size, 4 if loads * rows <= 32 else 1)
        fields = problem.spacings, position, lanes, planes, loads if loads <= 2 else 0, problem.has_long_rows
        pick = problem.pick_cost + 3 * problem.is_ordered
        # One plane alone must wait for each comparison.
        load = max(UNALIGNED + problem.read_cost + pick + 4 / planes, 6 / planes)
        window = (
            rows * (loads * load + 5 / planes)
            + (lanes.bit_length() * (pick + 4) + 20) / planes
            + 40 / layout.batch[-1].size
        )
        kernel = cls(problem.element, problem.winners, *fields, exact=problem.is_exact)
        yield Offer(kernel, window * layout.plane_windows * layout.planes)

    def specialise(self, params: KernelParams) -> KernelParams:
        return params.spaced(self.spacings)

    def cut(self, params: KernelParams) -> Partition:
        return super().cut(params)._replace(group=self.planes)

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        order = self.order(params, self.lanes)
        input_steps, pooled_steps = ([plane * step for plane in range(self.planes)] for step in task.plane_step)
        for window in windows(params, self.winners, task):
            for input_plane, pooled_plane in task.groups(self.planes):
                runners = [Running(self._placed(order.worst(self.lanes), window.label)) for _ in input_steps]
                for row, label in window.rows(arrays.source + (input_plane + window.input_offset)):
                    task.heed_abandon()
                    for start in self._starts(window.width):
                        if self.has_long_rows:
                            task.heed_abandon()
                        order.watch(loaded := [(row + start + step).load(self.lanes) for step in input_steps])
                        if not self._keeps_positions:
                            order.watch_ties(loaded)
                        for running, cells, step in zip(runners, loaded, input_steps, strict=True):
                            # Short loads ask for a line many times, which only the first cache answers for free.
                            (row + start + (step + params.ahead)).prefetch(into_first_cache=True)
                            running.best = order.pick(running.best, self._placed(order.key(cells), label + start))
                key, position = _fold(order, [running.best for running in runners])
                at = pooled_plane + window.pooled_offset
                (arrays.target + at).scatter(pooled_steps, order.cells(key))
                if position is not None and self.winners is not Winners.NONE:
                    (arrays.winners + at).scatter(pooled_steps, order.winners(key, position.to(arrays.winners.kind)))
        task.give_up_if(order.doubt())

    def _starts(self, width: Index) -> Iterable[Index]:
        return [0, width - self.lanes][: self.loads_per_row] or vector_starts(width, self.lanes)

    @property
    def _keeps_positions(self) -> bool:
        """Lanes take cells out of turn, so only their positions can settle a tie or choose among NaNs."""
        return self.exact or self.winners is not Winners.NONE

    def _placed(self, key: Vector, label: Index) -> Best:
        if not self._keeps_positions:
            return Best(key)
        return Best(key, Vector.of(self.position, range(self.lanes)) + label)


def _fold(order: Order, bests: list[Best]) -> Best:
    """The winner among each vector's lanes, as one lane for each vector."""
    best = Best(*(Vector.joined(parts) for parts in zip(*bests, strict=True) if parts[0] is not None))
    while half := best.key.lanes // len(bests) // 2:
        halves = ([lane for lane in range(best.key.lanes) if lane // half % 2 == side] for side in (0, 1))
        low, high = (Best(*(part.shuffle(picks) for part in best if part is not None)) for picks in halves)
        if low.label is not None and high.label is not None:
            swap, first, last = high.label < low.label, low.label.min(high.label), low.label.max(high.label)
            low, high = Best(swap.choose(high.key, low.key), first), Best(swap.choose(low.key, high.key), last)
        best = order.pick(low, high)
    return best
