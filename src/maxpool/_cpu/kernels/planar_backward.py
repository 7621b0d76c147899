"""The gradient of small windows on dense rows. It is chosen for one channel or a few.

    for each tile of input cells:
        sum it as in `gathering.py`, with a lane for each window of a row
        interleave the vectors of one stride's cells, and store them

Vectors are always whole, so rows of any length take the same code. Lanes for windows that do not exist are masked.
Cells past a row's end land on the next row, which is written afterwards: a strip takes its last columns first. Where a
tile would leave an array or this task's part of it, it goes through scratch memory.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..ir import (
    BYTE,
    Index,
    Pointer,
    Variable,
    Vector,
    as_int,
    ceil_div,
    clamp,
    loop,
    maximum,
    minimum,
    select,
    vector_starts,
    when,
)
from .blocks import Prefetcher
from .gathering import NO_TAP, Gathering
from .kernel import Arrays
from .params import KernelParams
from .shuffles import LoadedCells, overlapping_starts
from .tasks import Task


class _Plane(NamedTuple):
    pooled: Index
    target: Index
    stop: Index
    """The end of the contiguous cells that this task writes from here on."""


@dataclass(frozen=True, kw_only=True)
class PlanarBackward(Gathering):
    channels: int

    @property
    def step(self) -> int:
        """The lanes of a vector that are used. To be interleaved, they must hold whole pixels."""
        return self.lanes if self.columns.stride == 1 else self.lanes - self.lanes % self.channels

    @property
    def width(self) -> int:
        """The cells in a row of a tile."""
        return self.step * self.columns.stride

    def specialise(self, params: KernelParams) -> KernelParams:
        return super().specialise(params)._replace(channels=self.channels)

    def tap_base(self, column: int) -> int:
        """The subtraction is folded into `_biases`, and leaves few enough constants for the registers."""
        return min(self.columns.taps(column).values())

    def reach(self, params: KernelParams) -> Index:
        """The pooled cells that a tile loads of each row."""
        return (len(self.columns.windows) - 1) * params.columns.dilation * self.channels + self.lanes

    def scratch_bytes(self, params: KernelParams) -> Index:
        """A tile's cells, its gradients and its winners, and the winners of a row that does not exist."""
        loaded = len(self.rows.windows) * self.reach(params)
        return (self.rows.cells * self.width + loaded) * self.element.kind.size + loaded + self.reach(params)

    def _no_taps(self, params: KernelParams, arrays: Arrays) -> Pointer:
        return arrays.scratch + (self.scratch_bytes(params) - self.reach(params))

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        (depth, rows, columns), strip = params.axes, params.block.strip
        vectors = ceil_div(columns.length * self.channels, self.width)
        stop = minimum(task.stop_row * self.rows.cells, rows.length) * columns.length * self.channels
        planes_follow = as_int(task.first_row).equals(0) & as_int(task.plane_step[0]).equals(stop)
        for at in vector_starts(self.reach(params), self.lanes):
            (self._no_taps(params, arrays) + at).store(Vector.filled(BYTE, self.lanes, NO_TAP))
        cells_ahead, gradients_ahead = Prefetcher(arrays.target), Prefetcher(arrays.source)
        for input_plane, pooled_plane in task.planes():
            last_plane = select(planes_follow, task.offsets(task.plane_count - 1)[0], input_plane)
            start = task.slice * depth.input_step
            plane = _Plane(
                pooled_plane + task.slice * depth.pooled_step, input_plane + start, last_plane + start + stop
            )
            for top in loop(task.first_row, task.stop_row, strip):
                task.check_cancelled()
                ahead = maximum(strip * self.rows.cells * rows.input_step, params.ahead)
                cells_ahead.move_to(arrays.target + (plane.target + top * self.rows.cells * rows.input_step + ahead))
                gradients_ahead.move_to(
                    arrays.source + (plane.pooled + self.rows.number(rows, top, 0) * rows.pooled_step + ahead)
                )
                for turn in loop(0, vectors):
                    vector = select(turn > 0, turn, vectors) - 1
                    left = vector * self.step + self.columns.number(columns, 0, self.columns.windows[0]) * self.channels
                    biases = self._biases(params, left)
                    for row in loop(top, minimum(top + strip, task.stop_row)):
                        cells_ahead.advance(self.rows.cells * self.width)
                        gradients_ahead.advance(self.rows.cells // self.rows.stride * self.step)
                        tile = self._sum(params, arrays, plane.pooled + left, row, biases)
                        self._store(params, arrays, plane, row * self.rows.cells, vector * self.width, tile)

    def _biases(self, params: KernelParams, left: Index) -> list[Vector]:
        """For each column of windows, what is added to its winners. Those outside the row then match no tap."""
        lanes, cells = Vector.of(self.tap_type, range(self.lanes)), params.columns.size * self.channels
        biases = [Variable(Vector.filled(self.tap_type, self.lanes, -self.tap_base(x))) for x in self.columns.windows]
        with when(as_int(left).is_outside(maximum(cells - self.reach(params) + 1, 0))):
            for number, bias in enumerate(biases):
                first = left + number * params.columns.dilation * self.channels
                start, stop = (clamp(end - first, 0, self.lanes) for end in (0, cells))
                bias.value += ((lanes < start) | (lanes > stop - 1)).to(self.tap_type) & NO_TAP
        return [bias.value for bias in biases]

    def _sum(
        self, params: KernelParams, arrays: Arrays, left: Index, row: Index, biases: list[Vector]
    ) -> list[dict[int, Vector]]:
        rows, first_row = params.rows, self.rows.windows[0]
        gradients, winners, pitch = self._windows(
            params, arrays, left + self.rows.number(rows, row, first_row) * rows.pooled_step
        )

        def load(y: int, x: int) -> tuple[Vector, Vector]:
            column, down = self.columns.windows.index(x), (y - first_row) * pitch
            across = column * params.columns.dilation * self.channels
            has_row = as_int(self.rows.number(rows, row, y)).is_within(rows.size)
            taps = (select(has_row, winners + down, self._no_taps(params, arrays)) + across).load(self.lanes)
            return (gradients + down + across).load(self.lanes), taps.to(self.tap_type) + biases[column]

        return [*map(self._interleaved, self.sum_tile(load))]

    def _windows(self, params: KernelParams, arrays: Arrays, first: Index) -> tuple[Pointer, Pointer, Index]:
        """Where a tile's gradients and winners can be loaded from, and the step between their rows."""
        reach, step, height = self.reach(params), params.rows.dilation * params.rows.pooled_step, len(self.rows.windows)
        gradients, winners, pitch = Variable(arrays.source + first), Variable(arrays.winners + first), Variable(step)
        with when(as_int(first).is_outside(maximum(params.pooled_cells - (height - 1) * step - reach + 1, 0))):
            gradients.value = arrays.scratch.view(self.element.kind) + self.rows.cells * self.width
            winners.value, pitch.value = (gradients.value + height * reach).view(BYTE), reach
            for y in loop(0, height):
                for x in loop(0, reach, maximum(params.columns.dilation * self.channels, self.lanes)):
                    for cell in loop(x, minimum(x + self.lanes, reach)):
                        nearest = clamp(first + y * step + cell, 0, params.pooled_cells - 1)
                        (gradients.value + (y * reach + cell)).store((arrays.source + nearest).load(1))
                        (winners.value + (y * reach + cell)).store((arrays.winners + nearest).load(1))
        return gradients.value, winners.value, pitch.value

    def _interleaved(self, phases: list[Vector]) -> dict[int, Vector]:
        """A row of a tile, by the cell at which each vector starts."""
        cells = [
            phase * self.lanes + lane
            for pixel in range(0, self.step, self.channels)
            for phase in range(len(phases))
            for lane in range(pixel, pixel + self.channels)
        ]
        loaded = LoadedCells.end_to_end(phases)
        return {at: loaded.pick(cells[at : at + self.lanes]) for at in overlapping_starts(self.width, self.lanes)}

    def _store(
        self, params: KernelParams, arrays: Arrays, plane: _Plane, y: Index, x: Index, tile: list[dict[int, Vector]]
    ) -> None:
        step, spare = params.columns.length * self.channels, arrays.scratch.view(self.element.kind)
        corner = plane.target + x + y * step
        room = as_int(plane.stop - self.width - corner)
        for number, row in enumerate(tile):
            target = select(room < number * step, spare + number * self.width, arrays.target + corner + number * step)
            for at, cells in row.items():
                (target + at).store(cells)
        with when(room < (len(tile) - 1) * step):
            for line in loop(0, minimum(len(tile), params.rows.length - y)):
                for cell in loop(0, select(room < line * step, minimum(self.width, step - x), 0)):
                    (arrays.target + (corner + line * step + cell)).store((spare + (line * self.width + cell)).load(1))
