"""Large windows that overlap little, such as global and adaptive pooling: vectors run along each window's rows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ..._core.request import Winners
from ..ir import Index, LaneType, Pointer, Vector, loop, vector_starts
from ..layout import Spacing
from .compare import Best, Comparator, Running
from .kernel import Arrays, Kernel
from .params import KernelParams, Partition
from .tasks import Task
from .windows import ClippedWindow, windows_of_row


@dataclass(frozen=True, kw_only=True)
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

    def specialise(self, params: KernelParams) -> KernelParams:
        return params.spaced(self.spacings)

    def partition(self, params: KernelParams) -> Partition:
        return Partition(params.depth.size, params.rows.size, 1, self.planes)

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        compare = self.compare(params, self.lanes)
        for row in task.rows():
            # Planes are the inner loop, so that each window's bounds are worked out once.
            for window in windows_of_row(params, self.winners, task.slice, row, loop(0, params.columns.size)):
                for input_plane, pooled_plane in task.groups(self.planes):
                    key, won = _fold(compare, self._scan(task, window, arrays.source + input_plane, compare))
                    at, steps = (
                        pooled_plane + window.pooled_offset,
                        [n * task.plane_step[1] for n in range(self.planes)],
                    )
                    (arrays.target + at).scatter(steps, compare.cells(key))
                    if won is not None and self.winners is not Winners.NONE:
                        (arrays.winners + at).scatter(steps, compare.winners(key, won.to(arrays.winners.kind)))
            task.redo_if_inexact(compare, (row, 1), (0, params.columns.size))

    def _scan(self, task: Task, window: ClippedWindow, plane: Pointer, compare: Comparator) -> list[Best]:
        """For each plane from this one on, the best cell that each lane has seen of the window."""
        steps = [number * task.plane_step[0] for number in range(self.planes)]
        runners = [Running(self._placed(compare.worst_key(self.lanes), window.position)) for _ in steps]
        for row, position in window.rows(plane + window.input_offset):
            task.check_cancelled()
            for start in self._starts(window.width):
                if self.has_long_rows:
                    task.check_cancelled()
                compare.watch(loaded := [(row + start + step).load(self.lanes) for step in steps])
                if not self._keeps_positions:
                    compare.watch_ties(loaded)
                for running, cells, step in zip(runners, loaded, steps, strict=True):
                    # Short loads ask for a line many times, which costs nothing only if it is in L1.
                    (row + start + (step + window.params.ahead)).prefetch(into_l1=True)
                    running.best = compare.pick(running.best, self._placed(compare.key(cells), position + start))
        return [running.best for running in runners]

    def _starts(self, width: Index) -> Iterable[Index]:
        return [0, width - self.lanes][: self.loads_per_row] or vector_starts(width, self.lanes)

    @property
    def _keeps_positions(self) -> bool:
        """Lanes take cells out of turn, so only their positions can settle a tie or choose among NaNs."""
        return self.exact or self.winners is not Winners.NONE

    def _placed(self, key: Vector, position: Index) -> Best:
        if not self._keeps_positions:
            return Best(key)
        return Best(key, Vector.of(self.position, range(self.lanes)) + position)


def _fold(compare: Comparator, bests: list[Best]) -> Best:
    """The winner among each vector's lanes, as one lane for each vector."""
    best = Best(*(Vector.joined(parts) for parts in zip(*bests, strict=True) if parts[0] is not None))
    while half := best.key.lanes // len(bests) // 2:
        halves = ([lane for lane in range(best.key.lanes) if lane // half % 2 == side] for side in (0, 1))
        low, high = (Best(*(part.shuffle(picks) for part in best if part is not None)) for picks in halves)
        if low.position is not None and high.position is not None:
            swap, first, last = (
                high.position < low.position,
                low.position.min(high.position),
                low.position.max(high.position),
            )
            low, high = Best(swap.select(high.key, low.key), first), Best(swap.select(low.key, high.key), last)
        best = compare.pick(low, high)
    return best
