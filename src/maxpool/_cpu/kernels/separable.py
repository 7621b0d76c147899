"""Evenly spaced windows of any size on dense rows, for values alone. It is chosen for filters and large blocks.

    for each block that fits L1 (some rows of a few planes, or a part of long rows):
        scratch = the block pooled down, unrolled or by van Herk's scans
        result = scratch pooled across, by shuffles or by running maxima

Going down first reads each cell once with a plain load, and leaves only one row of every stride to be shuffled. But it
is not row-major order, so this kernel has no exact variant and no winners.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..ir import (
    CACHE_LINE,
    INT64,
    Flag,
    Index,
    Pointer,
    as_int,
    ceil_div,
    loop,
    maximum,
    minimum,
    round_up,
    select,
    strips,
    vector_starts,
    when,
)
from .blocks import Block, BlockKernel, Prefetcher, table_bytes
from .compare import Best
from .horizontal import HorizontalTile
from .kernel import Arrays
from .params import KernelParams
from .runs import Rows, RunMaxima
from .tasks import Task
from .vertical import Down, Row, Spill, Strip, VanHerk


@dataclass(frozen=True, kw_only=True)
class Separable(BlockKernel):
    depth: int
    down: Down
    across: HorizontalTile | RunMaxima | None
    """None if each column is a window of its own. The vertical pass then writes the result."""
    lanes: int
    vectors: int
    """The vectors across a strip. A row is long enough to reach into the last of them."""

    def specialise(self, params: KernelParams) -> KernelParams:
        params = params._replace(depth=params.depth._replace(kernel_size=self.depth), rows=self.down.fixed(params.rows))
        return params if self.across is None else self.across.specialise(params)

    def scratch_bytes(self, params: KernelParams) -> Index:
        cells = 0 if self.across is None else params.block.planes * params.block.rows * self.pitch(params)
        return table_bytes(params) + cells * self.element.kind.size + 4 * CACHE_LINE

    def margin(self, params: KernelParams) -> Index:
        """Where the first real cell lies in a row of scratch memory."""
        return round_up(params.columns.before * params.channels, self.lanes)

    def pitch(self, params: KernelParams) -> Index:
        columns = params.columns
        reach = (ceil_div(columns.size, params.block.parts) - 1) * columns.stride + columns.span
        cells = maximum(reach * params.channels, self.lanes * self.vectors)
        # The pitch is an odd number of vectors, so that rows do not conflict in the cache's sets.
        return (ceil_div(self.margin(params) + cells, self.lanes) + 1) // 2 * 2 * self.lanes + self.lanes

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        work = _Work(self, params, task, arrays)
        for block in self.blocks(params, task):
            for entry, _, y in block.entries(params):
                work.table[entry] = y * params.rows.input_step
            for first_plane in loop(0, block.planes.plane_count, params.block.planes):
                work.pool(block, block.planes.part(first_plane, params.block.planes), is_first=first_plane < 1)
            block.redo_if_inexact(work.compare, params)


class _Work:
    """Writes one task's code."""

    def __init__(self, kernel: Separable, params: KernelParams, task: Task, arrays: Arrays) -> None:
        self.kernel, self.params, self.arrays = kernel, params, arrays
        self.compare = kernel.compare(params, kernel.lanes)
        self.ahead = Prefetcher(arrays.source)
        self.table = arrays.scratch.view(INT64)
        self.keys = (arrays.scratch + table_bytes(params)).view(kernel.element.kind)
        self.margin, self.pitch = kernel.margin(params), kernel.pitch(params)
        depth = params.depth
        self.slices = [depth.nearest(task.slice, tap)[0] * depth.input_step for tap in range(kernel.depth)]

    def pool(self, block: Block, planes: Task, is_first: Flag | bool) -> None:
        (depth, rows, columns), channels, across = self.params.axes, self.params.channels, self.kernel.across
        left = columns.start(block.first_column) * channels
        right = (columns.start(block.first_column + block.columns - 1) + columns.span) * channels
        first = maximum(left, 0)
        cells = minimum(right, columns.length * channels) - first
        source, row_step = self.arrays.source + first, rows.pooled_step * rows.dilation
        target = self.arrays.target + (
            planes.slice * depth.pooled_step + block.first_row * rows.pooled_step + block.first_column * channels
        )
        height = block.rows * rows.stride
        below = (rows.start(block.first_row) + rows.span - rows.stride + height) * rows.input_step
        self.ahead.move_to(self.arrays.source + planes.offsets(planes.plane_count - 1)[0] + below + first * height)
        if across is None:
            for offsets in strips(cells, self.kernel.lanes, self.kernel.vectors):
                planes.check_cancelled()
                for input_plane, pooled_plane in planes.planes():
                    self._down(block, source + input_plane, target + pooled_plane, row_step, offsets)
            return
        keys, plane_pitch = self.keys + self.margin, block.rows * self.pitch
        with when(is_first | (isinstance(across, RunMaxima) and across.pass_lanes > 0)):
            self._fill_padding(keys, planes.plane_count * block.rows, first - left, cells, right - first)
        for offsets in strips(cells, self.kernel.lanes, self.kernel.vectors):
            planes.check_cancelled()
            for plane in loop(0, planes.plane_count):
                self._down(block, source + planes.offsets(plane)[0], keys + plane * plane_pitch, self.pitch, offsets)
        # Where each plane's rows follow the last one's, all are taken as one.
        are_one = as_int(planes.plane_step[1]).equals(block.rows * row_step)
        count, together = select(are_one, planes.plane_count, 1) * block.rows, select(are_one, planes.plane_count, 1)
        for plane in loop(0, planes.plane_count, together):
            starts = keys + (plane * plane_pitch + left - first), target + planes.offsets(plane)[1]
            self._across(across, Rows(starts[0], self.pitch, starts[1], row_step, count, block.columns))

    def _across(self, across: HorizontalTile | RunMaxima, rows: Rows) -> None:
        if isinstance(across, RunMaxima):
            across.pool(self.compare, self.params, rows)
            return
        for row in loop(0, rows.height):
            for first in vector_starts(rows.windows, across.pixels):
                cells = rows.keys + row * rows.pitch + first * (across.stride * across.channels)
                bests = across.pool(self.compare, [(cells + start).load(across.lanes) for start in across.loads])
                place = rows.target + row * rows.target_step + first * across.channels
                across.store([self.compare.cells(best.key) for best in bests], place)

    def _down(self, block: Block, source: Pointer, target: Pointer, step: Index, offsets: list[Index]) -> None:
        compare, lanes, is_result = self.compare, self.kernel.lanes, self.kernel.across is None
        rereads = isinstance(self.kernel.down, VanHerk) and self.kernel.down.overlaps

        def read_slice(row: Pointer) -> Row:
            compare.watch(loaded := [(row + offset).load(lanes) for offset in offsets])
            keys = [compare.key(cells) for cells in loaded]
            if len(self.slices) > 1:
                compare.watch_ties(keys)
            return [*map(Best, keys)]

        def read(entry: Index) -> Row:
            if not rereads:
                self.ahead.advance(lanes * len(offsets))
            return strip.merged(read_slice(source + slice + self.table[entry]) for slice in self.slices)

        def put(window: Index, row: Row) -> None:
            for offset, best in zip(offsets, row, strict=True):
                (target + offset + window * step).store(best.key)

        def get(window: Index) -> Row:
            return [Best((target + offset + window * step).load(lanes, to_rewrite=True)) for offset in offsets]

        def write(window: Index, row: Row) -> None:
            if rereads:
                self.ahead.advance(lanes * len(offsets))
            if not is_result:
                compare.watch_ties([best.key for best in row])
            put(window, [Best(compare.cells(best.key)) for best in row] if is_result else row)

        strip = Strip(compare, read, write)
        self.kernel.down.pool(strip, self.params.rows, block.rows, Spill(put, get))

    def _fill_padding(self, keys: Pointer, rows: Index, before: Index, cells: Index, stop: Index) -> None:
        lanes = self.kernel.lanes
        for start, end in ((-round_up(before, lanes), 0), (cells, stop)):
            for at in loop(start, end, lanes):
                for row in loop(0, rows):
                    (keys + at + row * self.pitch).store(self.compare.worst_key(lanes))
