"""Values alone, for any even window on dense rows: down into scratch memory, and then across from there.

Going down first reads each cell once with a plain load, and leaves the shuffles only one row in every stride. But ties
then meet out of turn, so floats are compared the quick way only.

The work goes in blocks that fit the first cache: some rows of a few planes, or a part of each row if they are long.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..._core.geometry import Axis
from ..._core.request import Winners
from ..machine import (
    CACHE_LINE,
    INT64,
    Flag,
    Index,
    Pointer,
    as_int,
    ceil_div,
    choose,
    known,
    largest,
    least,
    loop,
    round_up,
    strips,
    vector_starts,
    when,
)
from ..params import BlockShape, KernelParams, Task
from ..problem import Problem
from .across import MOST_CHANNELS, Across
from .blocks import WIDEST_STRIP, Block, BlockKernel, Lookahead, evenly, strip_width, table_bytes
from .down import Down, Holder, Row, Scanned, Strip, Unrolled
from .kernel import ROUND_TRIP, UNALIGNED, Arrays, Offer, lanes_within
from .order import Best
from .runs import Rows, Runs

DEEPEST, TALLEST_UNROLLED = 4, 6
BLOCK_BYTES, PART_BYTES = 1 << 14, 1 << 12
LONG_ROW, STREAMS = 1 << 10, 8
"""The processor follows only so many long rows ahead."""


@dataclass(frozen=True)
class Separable(BlockKernel):
    depth: int
    down: Down
    across: Across | Runs | None
    """None if each column is a window of its own. The way down then writes the result."""
    lanes: int
    vectors: int
    """Of a strip. A row has room for all but a part of the last."""

    @classmethod
    def offers(cls, problem: Problem) -> Iterator[Offer]:
        layout, (depth, rows, columns) = problem.layout, problem.axes
        if problem.is_ordered or not (problem.is_even and layout.has_dense_rows) or depth.kernel > DEEPEST:
            return
        down: Down = Scanned(overlaps=rows.kernel > rows.stride, is_strided=rows.stride > 1)
        if max(rows.kernel, rows.stride) <= TALLEST_UNROLLED:
            down = Unrolled.of(rows)
        _, height, parts, _ = map(known, _block_shape(problem, down))
        width = columns.size // parts
        # No part is narrower than this.
        cells = layout.channels * (width if parts > 1 else min(columns.start(width - 1) + columns.span, columns.length))
        lanes = lanes_within(cells, problem.lanes)
        vectors = strip_width(ceil_div(cells, lanes), problem.registers * 2 // 3 // (down.waiting + 1))

        read = depth.kernel * (UNALIGNED + problem.read_cost + problem.pick_cost) - problem.pick_cost + 1 / vectors
        strip = vectors * down.instructions(rows, height, read, problem.pick_cost) + 2 * height + 20
        padded = ((width - 1) * columns.stride + columns.span) * layout.channels
        row = parts * ceil_div(padded, lanes * vectors) * strip / height
        across: Across | Runs | None = None
        if columns != Axis(columns.length, columns.length):
            ways: list[Across | Runs] = [Runs.of(problem, columns, width * layout.channels, lanes)]
            ways += Across.variants(problem, columns, is_ordered=False)
            across = min(ways, key=lambda way: _instructions_across(way, problem))
            row = ROUND_TRIP * (row + _instructions_across(across, problem))
        kernel = cls(problem.element, Winners.NONE, depth.kernel, down, across, lanes, vectors)
        yield Offer(kernel, row * rows.size * depth.size * layout.planes)

    def block_shape(self, problem: Problem) -> BlockShape:
        return _block_shape(problem, self.down)

    def specialise(self, params: KernelParams) -> KernelParams:
        params = params._replace(depth=params.depth._replace(kernel=self.depth), rows=self.down.fixed(params.rows))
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
        cells = largest(reach * params.channels, self.lanes * self.vectors)
        # An odd number of vectors, so that rows do not meet in the cache's sets.
        return (ceil_div(self.margin(params) + cells, self.lanes) + 1) // 2 * 2 * self.lanes + self.lanes

    def write(self, params: KernelParams, task: Task, arrays: Arrays) -> None:
        work = _Work(self, params, task, arrays)
        for block in self.blocks(params, task):
            for entry, _, y in block.entries(params):
                work.table[entry] = y * params.rows.input_step
            for first_plane in loop(0, block.planes.plane_count, params.block.planes):
                work.pool(block, block.planes.part(first_plane, params.block.planes), is_first=first_plane < 1)
            task.give_up_if(work.order.doubt())


def _instructions_across(across: Across | Runs, problem: Problem) -> float:
    """For one row."""
    columns = problem.axes[2]
    if isinstance(across, Runs):
        return across.instructions(problem, columns)
    shuffles, picks, stores = across.costs
    tile = shuffles + picks * problem.pick_cost + 2 * len(across.loads) + stores * (1 + problem.read_cost) + 5
    return (columns.size / across.pixels + 0.5) * tile + 6


def _block_shape(problem: Problem, down: Down) -> BlockShape:
    layout, (_, rows, columns) = problem.layout, problem.axes
    pixel = layout.channels * problem.element.kind.size
    # A part is much wider than what it shares with the next, and has room for the widest strip or tile.
    widest = WIDEST_STRIP * problem.lanes // (layout.channels if layout.channels > MOST_CHANNELS else 1) + 1
    fewest = max(PART_BYTES // (pixel * columns.stride), ceil_div(4 * (columns.span - 1), columns.stride), widest)
    parts = max(columns.size // fewest, 1)
    row_bytes = ((columns.size // parts - 1) * columns.stride + columns.span) * pixel + CACHE_LINE
    fitting = BLOCK_BYTES // row_bytes
    height = max(
        min(fitting, STREAMS) // rows.stride if row_bytes > LONG_ROW else fitting // rows.stride, 3 * down.waiting, 1
    )
    lattice = ceil_div(rows.size, rows.dilation)
    if isinstance(down, Scanned) and down.overlaps:
        together = ceil_div(rows.kernel, rows.stride)
        height = min(max(height // together, 1) * together, lattice)
    else:
        height = evenly(lattice, height)
    return BlockShape(max(min(fitting // (height * rows.stride), layout.batch[-1].size), 1), height, parts)


class _Work:
    """Writes one task's code."""

    def __init__(self, kernel: Separable, params: KernelParams, task: Task, arrays: Arrays) -> None:
        self.kernel, self.params, self.arrays = kernel, params, arrays
        self.order = kernel.order(params, kernel.lanes)
        self.ahead = Lookahead(arrays.source)
        self.table = arrays.scratch.view(INT64)
        self.keys = (arrays.scratch + table_bytes(params)).view(kernel.element.kind)
        self.margin, self.pitch = kernel.margin(params), kernel.pitch(params)
        depth = params.depth
        self.slices = [depth.nearest(task.slice, tap)[0] * depth.input_step for tap in range(kernel.depth)]

    def pool(self, block: Block, planes: Task, is_first: Flag | bool) -> None:
        (depth, rows, columns), channels, across = self.params.lines, self.params.channels, self.kernel.across
        left = columns.start(block.first_column) * channels
        right = (columns.start(block.first_column + block.columns - 1) + columns.span) * channels
        first = largest(left, 0)
        cells = least(right, columns.length * channels) - first
        source, row_step = self.arrays.source + first, rows.pooled_step * rows.dilation
        target = self.arrays.target + (
            planes.slice * depth.pooled_step + block.first_row * rows.pooled_step + block.first_column * channels
        )
        height = block.rows * rows.stride
        below = (rows.start(block.first_row) + rows.span - rows.stride + height) * rows.input_step
        self.ahead.move_to(self.arrays.source + planes.offsets(planes.plane_count - 1)[0] + below + first * height)
        if across is None:
            for offsets in strips(cells, self.kernel.lanes, self.kernel.vectors):
                planes.heed_abandon()
                for input_plane, pooled_plane in planes.planes():
                    self._down(block, source + input_plane, target + pooled_plane, row_step, offsets)
            return
        keys, plane_pitch = self.keys + self.margin, block.rows * self.pitch
        with when(is_first | (isinstance(across, Runs) and across.pass_lanes > 0)):
            self._fill_padding(keys, planes.plane_count * block.rows, first - left, cells, right - first)
        for offsets in strips(cells, self.kernel.lanes, self.kernel.vectors):
            planes.heed_abandon()
            for plane in loop(0, planes.plane_count):
                self._down(block, source + planes.offsets(plane)[0], keys + plane * plane_pitch, self.pitch, offsets)
        # Where each plane's rows follow the last one's, all are taken as one.
        are_one = as_int(planes.plane_step[1]).equals(block.rows * row_step)
        count, together = choose(are_one, planes.plane_count, 1) * block.rows, choose(are_one, planes.plane_count, 1)
        for plane in loop(0, planes.plane_count, together):
            starts = keys + (plane * plane_pitch + left - first), target + planes.offsets(plane)[1]
            self._across(across, Rows(starts[0], self.pitch, starts[1], row_step, count, block.columns))

    def _across(self, across: Across | Runs, rows: Rows) -> None:
        if isinstance(across, Runs):
            across.pool(self.order, self.params, rows)
            return
        for row in loop(0, rows.height):
            for first in vector_starts(rows.windows, across.pixels):
                cells = rows.keys + row * rows.pitch + first * (across.stride * across.channels)
                bests = across.pool(self.order, [(cells + start).load(across.lanes) for start in across.loads])
                place = rows.target + row * rows.target_step + first * across.channels
                across.store([self.order.cells(best.key) for best in bests], place)

    def _down(self, block: Block, source: Pointer, target: Pointer, step: Index, offsets: list[Index]) -> None:
        order, lanes, is_result = self.order, self.kernel.lanes, self.kernel.across is None
        rereads = isinstance(self.kernel.down, Scanned) and self.kernel.down.overlaps

        def read_slice(row: Pointer) -> Row:
            order.watch(loaded := [(row + offset).load(lanes) for offset in offsets])
            keys = [order.key(cells) for cells in loaded]
            if len(self.slices) > 1:
                order.watch_ties(keys)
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
                order.watch_ties([best.key for best in row])
            put(window, [Best(order.cells(best.key)) for best in row] if is_result else row)

        strip = Strip(order, read, write)
        self.kernel.down.pool(strip, self.params.rows, block.rows, Holder(put, get))

    def _fill_padding(self, keys: Pointer, rows: Index, before: Index, cells: Index, stop: Index) -> None:
        lanes = self.kernel.lanes
        for start, end in ((-round_up(before, lanes), 0), (cells, stop)):
            for at in loop(start, end, lanes):
                for row in loop(0, rows):
                    (keys + at + row * self.pitch).store(self.order.worst(lanes))
