"""Any geometry and any strides: each window reads its real taps in turn, and each lane has a window of its own."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..._core.geometry import Axis, ceil_div
from ..._core.request import Winners
from ..machine import Index, LaneType, Pointer, Vector, choose, least, loop, vector_starts, when
from ..params import KernelParams, Partition, Spacing, Task
from ..problem import Problem
from .kernel import UNALIGNED, Arrays, Kernel, Offer, lanes_within
from .order import Best, Order, Running
from .windows import ClippedWindow, windows_of_row

PLANES_ABREAST = 8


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


@dataclass(frozen=True)
class General(Kernel):
    spacings: tuple[Spacing, ...]
    label: LaneType | None
    along: Along
    lanes: int
    vectors: int
    """Side by side, since each must wait for its own last comparison."""
    has_long_rows: bool = False

    @classmethod
    def offers(cls, problem: Problem) -> Iterator[Offer]:
        layout, columns = problem.layout, problem.layout.columns.axis
        if layout.channels > 1:
            along, count = Along.CHANNELS, layout.channels
        elif layout.has_dense_rows and columns == Axis(columns.length, columns.length):
            along, count = Along.COLUMNS, columns.length
        else:
            along, count = Along.PLANES, min(layout.batch[-1].size, PLANES_ABREAST)
        lanes = lanes_within(count, problem.lanes)
        vectors = 1 if along is Along.PLANES else lanes_within(count // lanes, 4)
        fields = problem.spacings, problem.label, along, lanes, vectors, problem.has_long_rows
        kernel = cls(problem.element, problem.winners, *fields, exact=problem.is_exact)
        yield Offer(kernel, kernel._instructions(problem) * ceil_div(count, lanes * vectors) / count)

    @classmethod
    def stand_in(cls, problem: Problem) -> Offer:
        fields = problem.loosest_spacings, problem.label, Along.CHANNELS, 1, 1
        kernel = cls(problem.element, problem.winners, *fields, exact=True)
        return Offer(kernel, kernel._instructions(problem))

    def _instructions(self, problem: Problem) -> float:
        """If every window had all the lanes to itself."""
        layout, load = problem.layout, 2 * self.lanes if self.along is Along.PLANES else UNALIGNED
        if self.along is Along.CHANNELS and layout.channels % self.lanes == 0:
            load = 1
        tap = max(2 + self.vectors * (load + problem.read_cost + problem.pick_cost), 8)
        window = layout.window_taps * tap + 2 * load * self.vectors + 30
        return window * layout.windows + 60 * layout.plane_windows * self.lanes * self.vectors

    def specialise(self, params: KernelParams) -> KernelParams:
        return params.spaced(self.spacings)

    def cut(self, params: KernelParams) -> Partition:
        return super().cut(params)._replace(group=self.lanes if self.along is Along.PLANES else 1)

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        order, starts = self.order(params, self.lanes), self._starts
        for row in task.rows():
            columns = vector_starts(params.columns.size, starts.stop if self.along is Along.COLUMNS else 1)
            for window in windows_of_row(params, self.winners, task.slice, row, columns):
                for inputs, outputs in self._places(params, task):
                    runners = [Running(self._labelled(order.worst(self.lanes), window.label, at)) for at in starts]
                    with when(window.has_cells):
                        self._scan(
                            task, window, arrays.source + (window.input_offset + inputs.first), inputs, order, runners
                        )
                    for start, running in zip(starts, runners, strict=True):
                        (key, label), at = running.best, window.pooled_offset + outputs.first + start
                        outputs.store(arrays.target + at, order.cells(key))
                        if label is not None:
                            none = Vector.filled(arrays.winners.kind, self.lanes, -1)
                            winners = order.winners(key, label.to(none.kind))
                            outputs.store(arrays.winners + at, choose(window.has_cells, winners, none))
        task.give_up_if(order.doubt())

    @property
    def _starts(self) -> range:
        return range(0, self.lanes * self.vectors, self.lanes)

    def _places(self, params: KernelParams, task: Task) -> Iterator[list[Lanes]]:
        """The first vector of each set that shares a window, in the input and in the pooled array."""
        if self.along is Along.PLANES:
            for first in loop(0, task.plane_count, self.lanes):
                # Lanes beyond the last plane repeat it.
                planes = [least(lane, task.plane_count - 1 - first) if lane else 0 for lane in range(self.lanes)]
                sides = zip(task.offsets(first), task.plane_step, strict=True)
                yield [Lanes(self.lanes, offset, [plane * step for plane in planes]) for offset, step in sides]
            return
        for offsets in task.planes():
            for channel in vector_starts(params.channels, self._starts.stop) if self.along is Along.CHANNELS else [0]:
                yield [Lanes(self.lanes, offset + channel) for offset in offsets]

    def _scan(
        self, task: Task, window: ClippedWindow, corner: Pointer, lanes: Lanes, order: Order, runners: list[Running]
    ) -> None:
        columns = window.params.columns
        for row, label in window.rows(corner):
            task.heed_abandon()
            for tap in loop(0, window.width):
                if self.has_long_rows:
                    task.heed_abandon()
                first = row + tap * (columns.dilation * columns.input_step)
                if lanes.offsets is None and self.lanes > 1:
                    (first + window.params.ahead // 2).prefetch(self._starts.stop)
                order.watch(loaded := [lanes.load(first + start) for start in self._starts])
                for start, cells, running in zip(self._starts, loaded, runners, strict=True):
                    later = self._labelled(order.key(cells), label + tap * window.weights[2], start)
                    running.best = order.pick(running.best, later)

    def _labelled(self, key: Vector, label: Index, start: int) -> Best:
        if self.label is None:
            return Best(key)
        labels = Vector.filled(self.label, self.lanes, label)
        counts_columns = self.along is Along.COLUMNS and self.winners is Winners.INDICES
        return Best(key, labels + Vector.of(self.label, range(start, start + self.lanes)) if counts_columns else labels)
