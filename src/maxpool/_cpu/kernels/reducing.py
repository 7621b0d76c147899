"""Large windows that overlap little, such as global and adaptive pooling: vectors run along each window's rows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ..job import Job, Spacing, Task
from ..machine import Index, Kind, Vector, vector_starts
from ..winners import Winners
from .kernel import Arrays, Kernel
from .order import Best, Order, Running, order_of
from .windows import windows


@dataclass(frozen=True)
class Reducing(Kernel):
    spacings: tuple[Spacing, ...]
    position: Kind
    """Wide enough for the label of any cell."""
    lanes: int
    loads_per_row: int
    """1 or 2 where that is enough for every window, or 0 for a loop."""

    def specialise(self, job: Job) -> Job:
        return job.spaced(self.spacings)

    def write(self, job: Job, task: Task, arrays: Arrays) -> None:
        order = order_of(self.element, exact=self.exact, lanes=self.lanes, reordered=not self._keeps_positions)
        for window in windows(job, self.winners, task):
            input_offset, pooled_offset = window.input_offset, window.pooled_offset
            for input_plane, pooled_plane in task.planes():
                running = Running(self._placed(order.lowest(self.lanes), window.label))
                for row, label in window.rows(arrays.source + (input_plane + input_offset)):
                    for start in self._starts(window.width):
                        cells = (row + start).load(self.lanes)
                        (row + start + job.ahead).prefetch()
                        order.watch([cells])
                        running.best = order.pick(running.best, self._placed(order.key(cells), label + start))
                key, position = _fold(order, running.best)
                (arrays.target + (pooled_plane + pooled_offset)).store(order.cells(key))
                if position is not None and self.winners is not Winners.NONE:
                    (arrays.winners + (pooled_plane + pooled_offset)).store(position.to(arrays.winners.kind))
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


def _fold(order: Order, best: Best) -> Best:
    """The winner among a vector's lanes."""
    while (half := best.key.lanes // 2) > 0:
        low, high = (Best(*(part.part(at, half) for part in best if part is not None)) for at in (0, half))
        if low.label is not None and high.label is not None:
            swap, first, last = high.label < low.label, low.label.min(high.label), low.label.max(high.label)
            low, high = Best(swap.choose(high.key, low.key), first), Best(swap.choose(low.key, high.key), last)
        best = order.pick(low, high)
    return best
