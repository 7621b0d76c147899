"""Small windows, unrolled: each tile goes from the input to the result in registers.

Pooling across and then down keeps the order of ties. Where the quick comparison can do without that, a window may go
down first, and so shuffle once for each output row instead of once for each input row.

A tile goes down a strip of rows that fits the first cache, and then the next tile does. The middle of wide rows needs
no masks, and may be taken along the rows instead, a few at a time, as memory lies:

    strip of rows   | 1 | 2 | 3 |        or    | 3 |  1 ------->  | 4 |
                    | v | v | v |              | v |  2 ------->  | v |
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ..._core.geometry import Axis
from ..._core.request import Winners
from ..machine import INT64, Index, LaneType, Pointer, Vector, ceil_div, choose, known, largest, least, loop
from ..params import BlockShape, KernelParams, Task
from ..problem import Problem
from .blocks import Block, BlockKernel, Lookahead, evenly, table_bytes
from .down import Row, Strip, Unrolled
from .kernel import Arrays, Offer
from .labels import first_label, tap_weights
from .order import Best
from .patch import Patch
from .tiles import ChannelTiler, Context, FlatTiler, Tile, Tiler

TALLEST, LONGEST_CODE = 9, 400
STRIP_BYTES, BAND_BYTES, PART_BYTES = 1 << 13, 1 << 17, 1 << 16
PAGE_BYTES, UNCACHED_BYTES = 1 << 12, 1 << 24
OUT_OF_ORDER = 1.2
"""What it costs to read a wide row in another order than that of memory."""


@dataclass(frozen=True)
class Sliding(BlockKernel):
    depth: int
    down: Unrolled
    tiler: Tiler
    down_first: bool
    together: int
    """The output rows that are taken at once along the middle. With 0, all tiles go down strips."""
    label: LaneType | None
    fills_first_cache: bool
    """Where the work on a tile takes longer than its cells' way from memory, they are best prefetched all the way."""
    prefetches_results: bool
    """The processor follows one stream in a page, and so loses track of short rows that are written out of turn."""

    @classmethod
    def offers(cls, problem: Problem) -> Iterator[Offer]:
        if not problem.is_even:
            return
        depth, rows, columns = problem.axes
        down = Unrolled.of(rows if rows.size > 1 else rows._replace(stride=rows.kernel))
        if max(down.kernel, down.stride, depth.kernel) > TALLEST:
            return
        down_first = not problem.is_ordered and columns.stride > 1 and rows.kernel * depth.kernel > 1
        tilers: list[Tiler] = [
            *FlatTiler.variants(problem, columns, not down_first),
            *ChannelTiler.variants(problem, columns),
        ]
        # Rows that share much of their input are worth taking together.
        most_together = min(rows.size // rows.dilation, 2 * down.waiting, 4) if down.stride == 1 else 1
        is_cached = problem.bytes_moved <= UNCACHED_BYTES
        shares_pages = not is_cached and problem.row_bytes < PAGE_BYTES
        for tiler in tilers:
            is_busy = isinstance(tiler, FlatTiler) or columns.stride == 1
            fills_first = is_busy and (is_cached or not tiler.is_wide(problem))
            for together in {max(most_together, 1), 0 if down.waiting else 1} if tiler.has_middle(columns) else [0]:
                prefetching = fills_first, shares_pages and (together > 1 or down.is_dilated)
                fields = depth.kernel, down, tiler, down_first and isinstance(tiler, FlatTiler), together, problem.label
                kernel = cls(problem.element, problem.winners, *fields, *prefetching, exact=problem.is_exact)
                if (instructions := kernel._instructions(problem, rows, columns)) < math.inf:
                    yield Offer(kernel, instructions * depth.size * problem.layout.planes)

    def _instructions(self, problem: Problem, rows: Axis, columns: Axis) -> float:
        """For one plane."""
        tiler, down, labels, pick = self.tiler, self.down, int(self.label is not None), problem.pick_cost
        begin, across, store = tiler.instructions(problem)
        read = 2 + tiler.loads * (tiler.load_cost(problem) + problem.read_cost)
        write = 3 + store * (1 + 3 * labels) + tiler.results * problem.read_cost
        if self.down_first:
            vectors, write = tiler.loads, write + across + tiler.loads * problem.element.is_float
        else:
            vectors, read = tiler.results, read + across + 2 * tiler.results * labels
        write += 3 * max(self.depth * vectors * (down.waiting + 1) * (1 + labels) + 5 - problem.registers, 0)
        height, tiles = known(self.block_shape(problem).strip), tiler.count(problem, columns)
        strip = begin + self.depth * vectors * down.instructions(rows, height, read / vectors, pick) + height * write
        reads = (max(self.together, 1) - 1) * min(down.stride, down.kernel) + down.kernel
        group = self.depth * (reads * (read - 1) + (reads + self.together - 2) * vectors * pick) + self.together * write
        if group + (down.kernel * read * self.depth + write) * bool(self.together) > LONGEST_CODE:
            return math.inf
        if not self.together:
            return 20 + rows.size / height * tiles * strip * (OUT_OF_ORDER if tiler.is_wide(problem) else 1)
        edges = 1.5 + (columns.before > 0)
        return 20 + rows.size * (edges * strip / height + ((tiles - edges) * group + 2 * reads + 10) / self.together)

    def specialise(self, params: KernelParams) -> KernelParams:
        params = params._replace(depth=params.depth._replace(kernel=self.depth), rows=self.down.fixed(params.rows))
        return self.tiler.specialise(params)

    def block_shape(self, problem: Problem) -> BlockShape:
        _, rows, columns = problem.axes
        row_bytes = problem.row_bytes
        parts = max(min(row_bytes // PART_BYTES, columns.size // (2 * problem.lanes)), 1)
        step, lattice = row_bytes * self.down.stride // parts, ceil_div(rows.size, rows.dilation)
        strip = evenly(lattice, max(STRIP_BYTES // step, 4 * self.down.waiting, 2))
        strip += -strip % max(self.together, 1)
        return BlockShape(1, min(max(BAND_BYTES // (step * strip), 1) * strip, lattice), parts, strip)

    def scratch_bytes(self, params: KernelParams) -> Index:
        """The rows' offsets, labels and origins, the ramp, and the patch."""
        ramp = 3 * self.tiler.lanes * self.element.kind.size
        return 3 * table_bytes(params) + ramp + Patch.size(params, self.depth, self.tiler.cells_read, self.element)

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        work = _Work(self, params, task, arrays)
        for block in self.blocks(params, task):
            work.pool(block)
            task.give_up_if(work.order.doubt())


class _Plane(NamedTuple):
    block: Block
    slices: list[Index]
    """Where each slice that the windows read begins in the input."""
    target: Index
    """Where the block's first row begins in the result."""


class _Work:
    """Writes one task's code."""

    def __init__(self, kernel: Sliding, params: KernelParams, task: Task, arrays: Arrays) -> None:
        self.kernel, self.params, self.task, self.arrays = kernel, params, task, arrays
        tiler, size = kernel.tiler, table_bytes(params)
        self.order = kernel.order(params, tiler.lanes)
        self.offsets, self.row_labels, self.origins = ((arrays.scratch + n * size).view(INT64) for n in range(3))
        ramp = (arrays.scratch + 3 * size).view(kernel.element.kind)
        for number, end in enumerate((self.order.worst, self.order.unbeaten, self.order.worst)):
            (ramp + number * tiler.lanes).store(end(tiler.lanes))
        self.patch = Patch(params, arrays.source, ramp + 3 * tiler.lanes, tiler.cells_read, tiler.runs_read)
        self.weights = tap_weights(params, kernel.winners)
        self.context = Context(params, self.order, kernel.label, self.weights[2], ramp)
        self.ahead = Lookahead(arrays.source, kernel.fills_first_cache)
        self.results_ahead = Lookahead(arrays.target, kernel.fills_first_cache)
        self.depth_taps = [params.depth.nearest(task.slice, tap) for tap in range(kernel.depth)]

    def pool(self, block: Block) -> None:
        kernel, tiler, (depth, rows, _) = self.kernel, self.kernel.tiler, self.params.lines
        for entry, real, y in block.entries(self.params):
            self.offsets[entry] = y * rows.input_step
            if kernel.label is not None:
                self.row_labels[entry] = real * self.weights[1]
                self.origins[entry] = entry * self.weights[1]
        middle: tuple[Index, Index] = 0, 0
        if kernel.together and isinstance(tiler, FlatTiler):
            first, stop = tiler.middle(self.params, block)
            middle = first, choose(block.rows < kernel.together, first, stop)
        for input_plane, pooled_plane in block.planes.planes():
            slices = [input_plane + z * depth.input_step for z, _ in self.depth_taps]
            target = pooled_plane + self.task.slice * depth.pooled_step + block.first_row * rows.pooled_step
            plane = _Plane(block, slices, target)
            safe = self.patch.safe_starts(slices, self.offsets, rows.covered(block.rows))
            for top in loop(0, block.rows, self.params.block.strip):
                height = least(block.rows - top, self.params.block.strip)
                self._look_ahead(plane, top, height)
                if kernel.together:
                    for window in loop(top, choose(middle[0] < middle[1], top + height, 0), kernel.together):
                        self._go_along(plane, middle, least(window, block.rows - kernel.together))
                for tile in tiler.tiles(self.context, block, middle):
                    self._go_down(plane, tile, top, height, safe)

    def _look_ahead(self, plane: _Plane, top: Index, height: Index) -> None:
        """To the next strip, or, after a small one, to what follows further on."""
        (_, rows, columns), block, ahead = self.params.lines, plane.block, self.params.ahead
        row, distance = top * rows.dilation, height
        if self.kernel.down.is_dilated:
            # The blocks whose rows interleave each take their share of the next band, in the order of memory.
            turn = block.first_row % rows.dilation
            distance = (rows.dilation + turn) * block.rows - turn + top - row
        first_new = rows.start(block.first_row + row) + rows.span - rows.stride
        reach = largest(distance * rows.stride * rows.input_step, ahead)
        # The parts of long rows each take their share.
        share = block.first_column * columns.stride * self.params.channels * height
        self.ahead.move_to(self.arrays.source + (plane.slices[-1] + first_new * rows.input_step + reach + share))
        if self.kernel.prefetches_results:
            reach = largest(distance * rows.pooled_step, ahead)
            self.results_ahead.move_to(self.arrays.target + (plane.target + row * rows.pooled_step + reach))

    def _go_down(self, plane: _Plane, tile: Tile, top: Index, height: Index, safe: tuple[Index, Index]) -> None:
        rows = self.params.rows
        above = top * rows.stride
        sources, offsets = self.patch.sources(
            plane.slices, self.offsets + above, rows.covered(height), tile.start, safe
        )

        def read(entry: Index) -> Row:
            offset = offsets[entry]
            return self._read(tile, [source + offset for source in sources], self._row_label(above + entry), True)

        strip = Strip(self.order, read, lambda window, row: self._write(plane, tile, top + window, row))
        self.kernel.down.pool(strip, rows, height)

    def _go_along(self, plane: _Plane, middle: tuple[Index, Index], top: Index) -> None:
        down, tiler, together = self.kernel.down, self.kernel.tiler, self.kernel.together
        entries = [top * down.stride + entry for entry in range(known(self.params.rows.covered(together)))]
        rows = [[self.arrays.source + slice + self.offsets[entry] for slice in plane.slices] for entry in entries]
        labels = [self._row_label(entry) for entry in entries]

        def read(tile: Tile, entry: Index) -> Row:
            sources, is_new = [row + tile.start for row in rows[known(entry)]], entry >= down.kernel - down.stride
            return self._read(tile, sources, labels[known(entry)], is_new is True)

        def write(tile: Tile, window: Index, row: Row) -> None:
            self._write(plane, tile, top + window, row)

        assert isinstance(tiler, FlatTiler)
        for tile in tiler.middle_tiles(self.context, plane.block, middle):
            down.pool_together(Strip(self.order, partial(read, tile), partial(write, tile)), together)

    def _row_label(self, entry: Index) -> Index:
        return 0 if self.kernel.label is None else self.row_labels[entry]

    def _read(self, tile: Tile, sources: list[Pointer], label: Index, prefetches: bool) -> Row:
        """One row of each slice, side by side."""
        row: Row = []
        for source in sources:
            self.order.watch(loaded := tile.load(source))
            if prefetches:
                tile.prefetch(source, self.ahead)
            keys = [self.order.key(cells) for cells in loaded]
            row += map(Best, keys) if self.kernel.down_first else tile.pool(keys)
        return [best.moved(label) for best in row]

    def _write(self, plane: _Plane, tile: Tile, window: Index, row: Row) -> None:
        kernel, order, arrays, rows = self.kernel, self.order, self.arrays, self.params.rows
        if kernel.down_first:
            order.watch_ties([best.key for best in row])
        each, labels = len(row) // kernel.depth, [tap * self.weights[0] for _, tap in self.depth_taps]
        bests = [order.best_of(map(Best.moved, row[at::each], labels)) for at in range(each)]
        if kernel.down_first:
            bests = tile.pool([best.key for best in bests])
        at = plane.target + window * (rows.pooled_step * rows.dilation)
        tile.store([order.cells(best.key) for best in bests], arrays.target + at)
        if kernel.prefetches_results:
            self.results_ahead.advance(kernel.tiler.results * kernel.tiler.lanes)
        if kernel.label is not None:
            winners = self._winners(plane.block, tile, window, [best.label for best in bests if best.label is not None])
            stored = (winner.to(arrays.winners.kind) for winner in winners)
            tile.store([*map(order.winners, (best.key for best in bests), stored)], arrays.winners + at)

    def _winners(self, block: Block, tile: Tile, window: Index, labels: list[Vector]) -> list[Vector]:
        """Labels count rows from the block's first, and columns from each window's."""
        depth, rows, columns = self.params.lines
        if self.kernel.winners is Winners.TAPS:
            return [label - self.origins[window * rows.stride] for label in labels]
        corner = depth.start(self.task.slice), rows.start(block.first_row), columns.start(0)
        origin, pixels = first_label(self.params, Winners.INDICES, corner), tile.pixels(labels[0].kind)
        return [label + (x * columns.stride + origin) for label, x in zip(labels, pixels, strict=True)]
