"""Small windows on dense rows of one channel or a few, unrolled. It is chosen for most planar layers.

    for each strip of rows that fits L1, and each tile of a few vectors of results across it:
        for each input row:  load the tile's cells, and pool them across by constant shuffles
        pool those rows down, in registers, and store each output row as it is finished

Across and then down is row-major order. Where ties do not count, a strided window goes down first, and so shuffles
once for each output row and not for each input row. The middle of a wide row needs no masks, so its tiles may be
taken along the rows, a few rows together, in the order of memory:

    strip of rows   | 1 | 2 | 3 |        or    | 3 |  1 ------->  | 4 |
                    | v | v | v |              | v |  2 ------->  | v |
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ..._core.request import Winners
from ..ir import INT64, Index, LaneType, Pointer, Vector, constant, loop, maximum, minimum, select
from .blocks import Block, BlockKernel, Prefetcher, table_bytes
from .compare import Best
from .edges import EdgeBuffer
from .kernel import Arrays
from .params import KernelParams
from .positions import first_position, tap_weights
from .tasks import Task
from .tiles import Context, Tile, Tiler
from .vertical import Row, Strip, Unrolled


@dataclass(frozen=True, kw_only=True)
class Sliding(BlockKernel):
    depth: int
    down: Unrolled
    tiler: Tiler
    down_first: bool
    together: int
    """The output rows that are taken at once along the middle. With 0, all tiles go down strips."""
    position: LaneType | None
    prefetches_into_l1: bool
    """Prefetching into L1, not only L2, is best where the work on a tile takes longer than its loads from memory."""
    prefetches_results: bool
    """The hardware prefetcher follows one stream in a page, and so misses short rows that are written together."""

    def specialise(self, params: KernelParams) -> KernelParams:
        params = params._replace(depth=params.depth._replace(kernel_size=self.depth), rows=self.down.fixed(params.rows))
        return self.tiler.across.specialise(params)

    def scratch_bytes(self, params: KernelParams) -> Index:
        """The rows' offsets, positions and origins, the ramp, and the edge buffer."""
        ramp = 3 * self.tiler.across.lanes * self.element.kind.size
        return (
            3 * table_bytes(params)
            + ramp
            + EdgeBuffer.size(params, self.depth, self.tiler.across.cells_read, self.element)
        )

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        work = _Work(self, params, task, arrays)
        for block in self.blocks(params, task):
            work.pool(block)
            block.redo_if_inexact(work.compare, params)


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
        lanes, size = kernel.tiler.across.lanes, table_bytes(params)
        self.compare = kernel.compare(params, lanes)
        self.offsets, self.row_positions, self.origins = ((arrays.scratch + n * size).view(INT64) for n in range(3))
        ramp = (arrays.scratch + 3 * size).view(kernel.element.kind)
        for number, end in enumerate((self.compare.worst_key, self.compare.best_key, self.compare.worst_key)):
            (ramp + number * lanes).store(end(lanes))
        self.edges = EdgeBuffer(params, arrays.source, ramp + 3 * lanes, kernel.tiler.across)
        self.weights = tap_weights(params, kernel.winners)
        self.context = Context(params, self.compare, kernel.position, self.weights[2], ramp)
        self.ahead = Prefetcher(arrays.source, kernel.prefetches_into_l1)
        self.results_ahead = Prefetcher(arrays.target, kernel.prefetches_into_l1)
        self.results = kernel.tiler.across.pixels * kernel.tiler.across.channels
        """The cells that a tile gives in each row."""
        self.depth_taps = [params.depth.nearest(task.slice, tap) for tap in range(kernel.depth)]

    def pool(self, block: Block) -> None:
        kernel, tiler, (depth, rows, _) = self.kernel, self.kernel.tiler, self.params.axes
        for entry, real, y in block.entries(self.params):
            self.offsets[entry] = y * rows.input_step
            if kernel.position is not None:
                self.row_positions[entry] = real * self.weights[1]
                self.origins[entry] = entry * self.weights[1]
        middle: tuple[Index, Index] = 0, 0
        if kernel.together:
            first, stop = tiler.middle(self.params, block)
            middle = first, select(block.rows < kernel.together, first, stop)
        for input_plane, pooled_plane in block.planes.planes():
            slices = [input_plane + z * depth.input_step for z, _ in self.depth_taps]
            target = pooled_plane + self.task.slice * depth.pooled_step + block.first_row * rows.pooled_step
            plane = _Plane(block, slices, target)
            safe = self.edges.safe_starts(slices, self.offsets, rows.covered(block.rows))
            for top in loop(0, block.rows, self.params.block.strip):
                height = minimum(block.rows - top, self.params.block.strip)
                self._look_ahead(plane, top, height)
                if kernel.together:
                    for window in loop(top, select(middle[0] < middle[1], top + height, 0), kernel.together):
                        self._go_along(plane, middle, minimum(window, block.rows - kernel.together))
                for tile in tiler.tiles(self.context, block, middle):
                    self._go_down(plane, tile, top, height, safe)

    def _look_ahead(self, plane: _Plane, top: Index, height: Index) -> None:
        """Point the prefetchers at the next strip, or further ahead if strips are small."""
        (_, rows, columns), block, ahead = self.params.axes, plane.block, self.params.ahead
        row, distance = top * rows.dilation, height
        if self.kernel.down.is_dilated:
            # The blocks whose rows interleave each take their share of the next band, in the order of memory.
            turn = block.first_row % rows.dilation
            distance = (rows.dilation + turn) * block.rows - turn + top - row
        first_new = rows.start(block.first_row + row) + rows.span - rows.stride
        reach = maximum(distance * rows.stride * rows.input_step, ahead)
        # The parts of long rows each take their share.
        share = block.first_column * columns.stride * self.params.channels * height
        self.ahead.move_to(self.arrays.source + (plane.slices[-1] + first_new * rows.input_step + reach + share))
        if self.kernel.prefetches_results:
            reach = maximum(distance * rows.pooled_step, ahead)
            self.results_ahead.move_to(self.arrays.target + (plane.target + row * rows.pooled_step + reach))

    def _go_down(self, plane: _Plane, tile: Tile, top: Index, height: Index, safe: tuple[Index, Index]) -> None:
        rows = self.params.rows
        above = top * rows.stride
        sources, offsets = self.edges.sources(
            plane.slices, self.offsets + above, rows.covered(height), tile.start, safe
        )

        def read(entry: Index) -> Row:
            offset = offsets[entry]
            return self._read(tile, [source + offset for source in sources], self._row_position(above + entry), True)

        strip = Strip(self.compare, read, lambda window, row: self._write(plane, tile, top + window, row))
        self.kernel.down.pool(strip, rows, height)

    def _go_along(self, plane: _Plane, middle: tuple[Index, Index], top: Index) -> None:
        down, tiler, together = self.kernel.down, self.kernel.tiler, self.kernel.together
        entries = [top * down.stride + entry for entry in range(constant(self.params.rows.covered(together)))]
        rows = [[self.arrays.source + slice + self.offsets[entry] for slice in plane.slices] for entry in entries]
        positions = [self._row_position(entry) for entry in entries]

        def read(tile: Tile, entry: Index) -> Row:
            sources, is_new = (
                [row + tile.start for row in rows[constant(entry)]],
                entry >= down.kernel_size - down.stride,
            )
            return self._read(tile, sources, positions[constant(entry)], is_new is True)

        def write(tile: Tile, window: Index, row: Row) -> None:
            self._write(plane, tile, top + window, row)

        for tile in tiler.middle_tiles(self.context, plane.block, middle):
            down.pool_together(Strip(self.compare, partial(read, tile), partial(write, tile)), together)

    def _row_position(self, entry: Index) -> Index:
        return 0 if self.kernel.position is None else self.row_positions[entry]

    def _read(self, tile: Tile, sources: list[Pointer], position: Index, prefetches: bool) -> Row:
        """One row of each slice, side by side."""
        row: Row = []
        for source in sources:
            self.compare.watch(loaded := tile.load(source))
            if prefetches:
                self.ahead.advance(self.results * self.kernel.tiler.across.stride)
            keys = [self.compare.key(cells) for cells in loaded]
            row += map(Best, keys) if self.kernel.down_first else tile.pool(keys)
        return [best.moved(position) for best in row]

    def _write(self, plane: _Plane, tile: Tile, window: Index, row: Row) -> None:
        kernel, compare, arrays, rows = self.kernel, self.compare, self.arrays, self.params.rows
        if kernel.down_first:
            compare.watch_ties([best.key for best in row])
        each, positions = len(row) // kernel.depth, [tap * self.weights[0] for _, tap in self.depth_taps]
        bests = [compare.best_of(map(Best.moved, row[at::each], positions)) for at in range(each)]
        if kernel.down_first:
            bests = tile.pool([best.key for best in bests])
        at = plane.target + window * (rows.pooled_step * rows.dilation)
        tile.store([compare.cells(best.key) for best in bests], arrays.target + at)
        if kernel.prefetches_results:
            self.results_ahead.advance(self.results)
        if kernel.position is not None:
            winners = self._winners(
                plane.block, tile, window, [best.position for best in bests if best.position is not None]
            )
            stored = (winner.to(arrays.winners.kind) for winner in winners)
            tile.store([*map(compare.winners, (best.key for best in bests), stored)], arrays.winners + at)

    def _winners(self, block: Block, tile: Tile, window: Index, positions: list[Vector]) -> list[Vector]:
        """Positions count rows from the block's first, and columns from each window's."""
        depth, rows, columns = self.params.axes
        if self.kernel.winners is Winners.TAPS:
            return [position - self.origins[window * rows.stride] for position in positions]
        corner = depth.start(self.task.slice), rows.start(block.first_row), columns.start(0)
        origin, pixels = first_position(self.params, Winners.INDICES, corner), tile.pixels(positions[0].kind)
        return [position + (x * columns.stride + origin) for position, x in zip(positions, pixels, strict=True)]
