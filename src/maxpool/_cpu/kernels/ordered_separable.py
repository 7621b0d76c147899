"""Large windows that must be compared in row-major order. It is chosen for their winners, and after a NaN or -0.0.

    for each input row:
        across: the best of each run of 3, 9, 27... cells, from three shorter runs, until three cover a window
        keep that row in a block that is as high as a window, and extend the best of the block's first rows
        when the block is full, replace each of its rows by the best from there to the block's end
    result = the better of the end of one block and the start of the next

The vertical half is the van Herk/Gil-Werman algorithm. The cost barely grows with the window, whose size is not
compiled in. Narrow planes lie side by side, with padding between them, and are pooled as one wide plane.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..._core.request import Winners
from ..ir import (
    Flag,
    Index,
    LaneType,
    Variable,
    Vector,
    ceil_div,
    loop,
    maximum,
    minimum,
    repeat,
    select,
    vector_starts,
    when,
)
from ..layout import Spacing
from .compare import Best
from .kernel import Arrays, Kernel
from .params import KernelParams, Partition
from .positions import ScratchRows, first_position
from .tasks import Task

RADIX = 3


class Sizes(NamedTuple):
    """Lengths in scratch memory, in cells."""

    pitch: Index
    """From one plane to the next, in a row of planes that lie side by side."""
    padded: Index
    """A row of input with its padding, and room for stores that overrun."""
    line: Index
    """A row of windows, one at every column whatever the stride."""

    @staticmethod
    def of(params: KernelParams, planes: Index, lanes: int) -> Sizes:
        columns = params.columns
        starts = (columns.size - 1) * columns.stride + 1
        padded = maximum(starts + columns.span - 1, columns.before + columns.length)
        # The padding before one plane is also the padding after another.
        pitch = maximum(columns.before + columns.length, maximum(padded - columns.before, starts)) * params.channels
        lengths = (ceil_div((planes - 1) * pitch + last * params.channels, lanes) * lanes for last in (padded, starts))
        return Sizes(pitch, next(lengths) + lanes, next(lengths))


@dataclass(frozen=True, kw_only=True)
class OrderedSeparable(Kernel):
    spacings: tuple[Spacing, ...]
    is_strided: bool
    position: LaneType | None
    lanes: int
    input_lanes: int
    output_lanes: int
    row_bytes: int
    """Narrow planes are put side by side, up to this width."""

    def specialise(self, params: KernelParams) -> KernelParams:
        params = params.spaced(self.spacings)
        return params if self.is_strided else params._replace(columns=params.columns._replace(stride=1))

    def partition(self, params: KernelParams) -> Partition:
        band = ceil_div(4 * (params.rows.span - 1), params.rows.stride)
        return super().partition(params)._replace(band=band, group=self.side_by_side(params))

    def side_by_side(self, params: KernelParams) -> Index:
        return maximum(self.row_bytes // self.element.kind.size // Sizes.of(params, 1, 1).pitch, 1)

    def parts(self, params: KernelParams) -> tuple[Index, ...]:
        """Scratch memory: the block, the best of its start, the runs, the padded input, and the windows' origins.

        This order avoids 4K aliasing between stores and the loads behind them, which stalls x86 at round widths.
        """
        _, padded, line = Sizes.of(params, self.side_by_side(params), self.lanes)
        return minimum(params.rows.kernel_size, params.rows.length) * line, line, padded, padded, padded

    def scratch_bytes(self, params: KernelParams) -> Index:
        return ScratchRows.size(self.element, self.position, sum(self.parts(params)))

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        work, side_by_side = _Work(self, params, task, arrays), self.side_by_side(params)
        for first_plane in loop(0, task.plane_count, side_by_side):
            planes = task.part(first_plane, side_by_side)
            for first in task.lattices(params.rows.dilation):
                work.pool_lattice(planes, first)
        task.exit_if(work.compare.needs_exact())


class _Work:
    """Writes one task's code. Positions count from the plane's corner, and become taps, if wanted, at the very end."""

    def __init__(self, kernel: OrderedSeparable, params: KernelParams, task: Task, arrays: Arrays) -> None:
        self.kernel, self.params, self.task, self.arrays, self.lanes = kernel, params, task, arrays, kernel.lanes
        self.compare = kernel.compare(params, kernel.input_lanes)
        self.sizes = Sizes.of(params, minimum(kernel.side_by_side(params), task.plane_count), kernel.lanes)
        parts = kernel.parts(params)
        rows = ScratchRows.at(arrays.scratch, kernel.element, kernel.position, sum(parts))
        self.block, self.prefix, self.runs, self.padded, origins = (rows.moved(sum(parts[:n])) for n in range(5))
        self.origins = origins.positions
        for at in self._vectors(self.sizes.padded):
            (self.padded.keys + at).store(self.compare.worst_key(self.lanes))
        self._number_columns()
        run = Variable(1)
        for _ in repeat(lambda: run.value * RADIX < params.columns.kernel_size):
            run.value *= RADIX
        self.longest_run = run.value

    def pool_lattice(self, planes: Task, first_window: Index) -> None:
        rows = self.params.rows
        next_row, slot = Variable(self._rows_of(first_window)[0]), Variable(-1)
        for window in loop(first_window, planes.stop_row, rows.dilation):
            top, bottom = self._rows_of(window)
            for y in loop(next_row.value, bottom + 1, rows.dilation):
                slot.value = select(slot.value + 1 < rows.kernel_size, slot.value + 1, 0)
                self._read(planes, y)
                self._add_to_block(self._longest_runs(), y, slot.value)
                with when((slot.value + 1 >= rows.kernel_size) | (y + rows.dilation >= rows.length)):
                    self._close_block(slot.value)
            next_row.value = bottom + rows.dilation
            self._store(planes, window, slot.value - (bottom - top) // rows.dilation)

    def _rows_of(self, window: Index) -> tuple[Index, Index]:
        """A window's first and last real rows."""
        rows = self.params.rows
        start, (first, stop) = rows.start(window), rows.taps(window)
        return start + first * rows.dilation, start + (stop - 1) * rows.dilation

    def _read(self, planes: Task, y: Index) -> None:
        (depth, rows, columns), channels, lanes = self.params.axes, self.params.channels, self.kernel.input_lanes
        source = self.arrays.source + depth.start(planes.slice) * depth.input_step + y * rows.input_step
        place = Variable(self.padded.keys + columns.before * channels)
        for input_plane, _ in planes.planes():
            row = source + input_plane
            for at in vector_starts(columns.length * channels, lanes):
                (row + self.params.ahead + at).prefetch()
                self.compare.watch([cells := (row + at).load(lanes)])
                (place.value + at).store(self.compare.key(cells))
            place.value += self.sizes.pitch
        planes.exit_if(self.compare.needs_exact())
        planes.check_cancelled()

    def _longest_runs(self) -> ScratchRows:
        """For each cell, the best of the longest run that starts there."""
        run = Variable(1)
        for _ in repeat(lambda: run.value < self.longest_run):
            shorter = _either(run.value > 1, self.runs, self.padded)
            starts = [part * run.value for part in range(RADIX)]
            for at in self._vectors(self.sizes.padded - self.lanes - starts[-1] * self._tap_step):
                self.runs.store(at, self._across(shorter, at, starts))
            run.value *= RADIX
            self.task.check_cancelled()
        return _either(self.longest_run > 1, self.runs, self.padded)

    def _add_to_block(self, runs: ScratchRows, y: Index, slot: Index) -> None:
        """Finish a row across, keep it in the block, and extend the best of the block's start."""
        last_run = self.params.columns.kernel_size - self.longest_run
        starts = [0, *(minimum(part * self.longest_run, last_run) for part in range(1, RADIX))]
        kept = self.block.moved(slot * self.sizes.line)
        earlier = _either(slot > 0, self.prefix, kept)
        for at in self._vectors(self.sizes.line):
            best = self._across(runs, at, starts).moved(self._row_position(y))
            kept.store(at, best)
            self.prefix.store(at, self.compare.pick(earlier.load(at, self.lanes), best))

    def _close_block(self, last_slot: Index) -> None:
        """Replace each row of the block by the best from there to the block's end."""
        line = self.sizes.line
        for back in loop(1, last_slot):
            row = self.block.moved((last_slot - back) * line)
            for at in self._vectors(line):
                row.store(at, self.compare.pick(row.load(at, self.lanes), row.moved(line).load(at, self.lanes)))

    def _store(self, planes: Task, window: Index, top_slot: Index) -> None:
        """`top_slot` is where the window's first row is in this block: negative in the block before."""
        (depth, rows, _), arrays, lanes = self.params.axes, self.arrays, self.kernel.output_lanes
        suffix = self.block.moved(select(top_slot < 0, top_slot + rows.kernel_size, top_slot) * self.sizes.line)
        earlier = _either((top_slot < 0) | (top_slot > 0), suffix, self.prefix)
        later = _either(top_slot > 0, suffix, self.prefix)
        for at, out in self._outputs(planes, planes.slice * depth.pooled_step + window * rows.pooled_step):
            key, position = self.compare.pick(earlier.load(at, lanes), later.load(at, lanes))
            (arrays.target + self.params.write_ahead + out).prefetch()
            (arrays.target + out).store(self.compare.cells(key))
            if position is not None and self.origins is not None:
                if self.kernel.winners is Winners.TAPS:
                    position -= (self.origins + at).load(lanes) + self._row_position(rows.start(window))
                (arrays.winners + out).store(self.compare.winners(key, position.to(arrays.winners.kind)))

    def _outputs(self, planes: Task, row: Index) -> Iterator[tuple[Index, Index]]:
        """Where each vector of an output row lies, in scratch memory and in the result."""
        columns, channels = self.params.columns, self.params.channels
        # With a stride of 1 a whole row is one run of cells, and else each pixel is.
        is_dense = columns.stride < 2
        place = Variable(0)
        for _, pooled_plane in planes.planes():
            for pixel in loop(0, select(is_dense, 1, columns.size)):
                first, out = place.value + pixel * (columns.stride * channels), pooled_plane + row + pixel * channels
                for cell in vector_starts(select(is_dense, columns.size, 1) * channels, self.kernel.output_lanes):
                    yield first + cell, out + cell
            place.value += self.sizes.pitch

    def _row_position(self, y: Index) -> Index:
        params = self.params
        if self.kernel.winners is Winners.TAPS:
            return y // params.rows.dilation * params.columns.kernel_size
        return first_position(params, Winners.INDICES, (params.depth.start(self.task.slice), y, 0))

    def _number_columns(self) -> None:
        """Padding wins only a window that holds nothing better, so it bears the position of the first real tap."""
        if self.padded.positions is None or self.origins is None:
            return
        columns, channels = self.params.columns, self.params.channels
        tap_width = columns.dilation if self.kernel.winners is Winners.TAPS else 1
        x = Variable(-columns.before)
        for pixel in loop(0, self.sizes.padded // channels):
            real_x = select(x.value < 0, x.value % columns.dilation, x.value)
            for channel in loop(0, channels):
                for table, column in ((self.padded.positions, real_x), (self.origins, x.value)):
                    (table + pixel * channels + channel).store(Vector.filled(table.kind, 1, column // tap_width))
            is_last = x.value + columns.before + 1 >= self.sizes.pitch // channels
            x.value = select(is_last, -columns.before, x.value + 1)

    @property
    def _tap_step(self) -> Index:
        return self.params.columns.dilation * self.params.channels

    def _vectors(self, cells: Index) -> Iterator[Index]:
        return loop(0, cells, self.lanes)

    def _across(self, runs: ScratchRows, at: Index, taps: list[Index]) -> Best:
        return self.compare.best_of(runs.moved(tap * self._tap_step).load(at, self.lanes) for tap in taps)


def _either(flag: Flag | bool, yes: ScratchRows, no: ScratchRows) -> ScratchRows:
    positions = None if yes.positions is None or no.positions is None else select(flag, yes.positions, no.positions)
    return ScratchRows(select(flag, yes.keys, no.keys), positions)
