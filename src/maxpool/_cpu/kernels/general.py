"""Any windows and any strides. It is chosen for uneven bins over channels, and whenever nothing quicker applies.

    for each window, clipped to the input:
        for each vector of channels, columns or planes:  the best of its real taps, in row-major order

Each lane has a window of its own. A few variants serve as the generic kernels that a new problem starts on.
"""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..._core.request import Winners
from ..ir import Index, LaneType, Pointer, Vector, loop, minimum, select, vector_starts, when
from ..layout import Spacing
from .compare import Best, Comparator, Running
from .kernel import Arrays, Kernel
from .params import KernelParams, Partition
from .tasks import Task
from .windows import ClippedWindow, windows_of_row


class Along(enum.Enum):
    """What sets one lane's window apart from the next."""

    CHANNELS = enum.auto()
    COLUMNS = enum.auto()
    """Each column is the whole width of a window."""
    PLANES = enum.auto()

    def __repr__(self) -> str:
        return self.name


class Lanes(NamedTuple):
    """Where a vector's lanes lie in an array: side by side from `first`, or each at its own offset from there."""

    lanes: int
    first: Index
    offsets: list[Index] | None = None

    def load(self, at: Pointer) -> Vector:
        return at.load(self.lanes) if self.offsets is None else at.gather(self.offsets)

    def store(self, at: Pointer, vector: Vector) -> None:
        at.store(vector) if self.offsets is None else at.scatter(self.offsets, vector)


@dataclass(frozen=True, kw_only=True)
class General(Kernel):
    spacings: tuple[Spacing, ...]
    position: LaneType | None
    along: Along
    lanes: int
    vectors: int
    """Independent vectors that are pooled together, to hide the latency of a comparison."""
    has_long_rows: bool

    def specialise(self, params: KernelParams) -> KernelParams:
        return params.spaced(self.spacings)

    def partition(self, params: KernelParams) -> Partition:
        return Partition(params.depth.size, params.rows.size, 1, self.lanes if self.along is Along.PLANES else 1)

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        compare, starts = self.compare(params, self.lanes), self._starts
        for row in task.rows():
            columns = vector_starts(params.columns.size, starts.stop if self.along is Along.COLUMNS else 1)
            for window in windows_of_row(params, self.winners, task.slice, row, columns):
                for inputs, outputs in self._places(params, task):
                    runners = [
                        Running(self._with_position(compare.worst_key(self.lanes), window.position, at))
                        for at in starts
                    ]
                    with when(window.has_cells):
                        self._scan(
                            task, window, arrays.source + (window.input_offset + inputs.first), inputs, compare, runners
                        )
                    for start, running in zip(starts, runners, strict=True):
                        (key, position), at = running.best, window.pooled_offset + outputs.first + start
                        outputs.store(arrays.target + at, compare.cells(key))
                        if position is not None:
                            none = Vector.filled(arrays.winners.kind, self.lanes, -1)
                            winners = compare.winners(key, position.to(none.kind))
                            outputs.store(arrays.winners + at, select(window.has_cells, winners, none))
            task.redo_if_inexact(compare, (row, 1), (0, params.columns.size))

    @property
    def _starts(self) -> range:
        return range(0, self.lanes * self.vectors, self.lanes)

    def _places(self, params: KernelParams, task: Task) -> Iterator[list[Lanes]]:
        """The first vector of each set that shares a window, in the input and in the pooled array."""
        if self.along is Along.PLANES:
            for first in loop(0, task.plane_count, self.lanes):
                # Lanes beyond the last plane repeat it.
                planes = [minimum(lane, task.plane_count - 1 - first) if lane else 0 for lane in range(self.lanes)]
                sides = zip(task.offsets(first), task.plane_step, strict=True)
                yield [Lanes(self.lanes, offset, [plane * step for plane in planes]) for offset, step in sides]
            return
        for offsets in task.planes():
            for channel in vector_starts(params.channels, self._starts.stop) if self.along is Along.CHANNELS else [0]:
                yield [Lanes(self.lanes, offset + channel) for offset in offsets]

    def _scan(
        self,
        task: Task,
        window: ClippedWindow,
        corner: Pointer,
        lanes: Lanes,
        compare: Comparator,
        runners: list[Running],
    ) -> None:
        columns = window.params.columns
        for row, position in window.rows(corner):
            task.check_cancelled()
            for tap in loop(0, window.width):
                if self.has_long_rows:
                    task.check_cancelled()
                first = row + tap * (columns.dilation * columns.input_step)
                if lanes.offsets is None and self.lanes > 1:
                    (first + window.params.ahead // 2).prefetch(self._starts.stop)
                compare.watch(loaded := [lanes.load(first + start) for start in self._starts])
                for start, cells, running in zip(self._starts, loaded, runners, strict=True):
                    later = self._with_position(compare.key(cells), position + tap * window.weights[2], start)
                    running.best = compare.pick(running.best, later)

    def _with_position(self, key: Vector, position: Index, start: int) -> Best:
        if self.position is None:
            return Best(key)
        positions = Vector.filled(self.position, self.lanes, position)
        counts_columns = self.along is Along.COLUMNS and self.winners is Winners.INDICES
        return Best(
            key, positions + Vector.of(self.position, range(start, start + self.lanes)) if counts_columns else positions
        )
