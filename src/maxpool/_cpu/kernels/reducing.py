"""Large windows that overlap little, as in global and adaptive pooling. It is chosen for one channel or a few.

    for each window, and each few planes:
        for each row of the window, and each vector along it:  best = the better of best and that vector
        result = the best of best's lanes, for each channel

Lanes take cells out of row-major order, so only their positions can settle a tie or choose among NaNs.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..._core.request import Winners
from ..ir import Index, LaneType, Pointer, Vector, loop, vector_starts
from ..layout import Spacing
from .compare import Best, Comparator, Running
from .kernel import Arrays, Kernel, lanes_around
from .params import KernelParams, Partition
from .shuffles import LoadedCells
from .tasks import Task
from .windows import ClippedWindow, windows_of_row


@dataclass(frozen=True, kw_only=True)
class Reducing(Kernel):
    spacings: tuple[Spacing, ...]
    position: LaneType
    """Wide enough for the position of any cell."""
    lanes: int
    """Also the pixels of one step along a row, which takes a vector for each channel."""
    channels: int
    planes: int
    """The planes that are pooled together, to hide the latency of a comparison."""
    loads_per_row: int
    """1 or 2 where so many steps cover every window, or 0 for a loop."""
    has_long_rows: bool

    def specialise(self, params: KernelParams) -> KernelParams:
        return params.spaced(self.spacings)

    def partition(self, params: KernelParams) -> Partition:
        return Partition(params.depth.size, params.rows.size, 1, self.planes)

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        compare, results = self.compare(params, self.lanes), self.planes * self.channels
        steps = [
            plane * task.plane_step[1] + channel for plane in range(self.planes) for channel in range(self.channels)
        ]
        for row in task.rows():
            # Planes are the inner loop, so that each window's bounds are worked out once.
            for window in windows_of_row(params, self.winners, task.slice, row, loop(0, params.columns.size)):
                for input_plane, pooled_plane in task.groups(self.planes):
                    bests = self._by_channel(self._scan(task, window, arrays.source + input_plane, compare))
                    key, won = _fold(compare, bests + bests[: lanes_around(results) - results])
                    at = pooled_plane + window.pooled_offset
                    (arrays.target + at).scatter(steps, compare.cells(key))
                    if won is not None and self.winners is not Winners.NONE:
                        (arrays.winners + at).scatter(steps, compare.winners(key, won.to(arrays.winners.kind)))
            task.redo_if_inexact(compare, (row, 1), (0, params.columns.size))

    def _scan(self, task: Task, window: ClippedWindow, corner: Pointer, compare: Comparator) -> list[Best]:
        """For each vector of a step in each plane, the best cell that each lane has seen of the window."""
        vectors = [
            (plane * task.plane_step[0], part * self.lanes)
            for plane in range(self.planes)
            for part in range(self.channels)
        ]
        runners = [Running(self._placed(compare.worst_key(self.lanes), window.position, cell)) for _, cell in vectors]
        for row, position in window.rows(corner + window.input_offset):
            task.check_cancelled()
            for start in [0, window.width - self.lanes][: self.loads_per_row] or vector_starts(
                window.width, self.lanes
            ):
                if self.has_long_rows:
                    task.check_cancelled()
                places = [row + start * self.channels + (plane + cell) for plane, cell in vectors]
                compare.watch(loaded := [place.load(self.lanes) for place in places])
                if not self._keeps_positions:
                    compare.watch_ties(loaded)
                for running, cells, (plane, cell) in zip(runners, loaded, vectors, strict=True):
                    # Short loads prefetch a line many times, which costs nothing only if it is in L1.
                    (row + start * self.channels + (plane + cell + window.params.ahead)).prefetch(into_l1=True)
                    running.best = compare.pick(running.best, self._placed(compare.key(cells), position + start, cell))
        return [running.best for running in runners]

    @property
    def _keeps_positions(self) -> bool:
        return self.exact or self.winners is not Winners.NONE

    def _placed(self, key: Vector, position: Index, first_cell: int) -> Best:
        if not self._keeps_positions:
            return Best(key)
        pixels = [(first_cell + lane) // self.channels for lane in range(self.lanes)]
        return Best(key, Vector.of(self.position, pixels) + position)

    def _by_channel(self, bests: list[Best]) -> list[Best]:
        """A step's vectors, in which channels alternate, as one vector for each channel."""
        if self.channels == 1:
            return bests
        parts = [LoadedCells.end_to_end(vectors) for vectors in zip(*bests, strict=True) if vectors[0] is not None]
        lanes = (range(channel, self.lanes * self.channels, self.channels) for channel in range(self.channels))
        return [Best(*(part.pick(picks) for part in parts)) for picks in lanes]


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
