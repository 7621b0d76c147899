"""Schedules for windows that are small enough to unroll: Sliding, ChannelsLast and Packed."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..._core.geometry import ceil_div
from ..ir import constant
from ..kernels.channels_last import ChannelsLast
from ..kernels.kernel import lanes_within
from ..kernels.packed import Packed
from ..kernels.params import BlockShape
from ..kernels.sliding import Sliding
from ..kernels.tiles import Tiler
from ..kernels.vertical import Unrolled
from ..layout import SINGLE_CELL
from ..problem import Problem
from .costs import Schedule, evenly, pick_cost, read_cost, unaligned_cost, vertical_cost
from .horizontal import CostedTile, horizontal_tiles
from .tuning import Tuning


def sliding(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    if not (problem.is_evenly_spaced and problem.layout.has_dense_rows):
        return
    (depth, rows, columns), channels = problem.axes, problem.layout.channels
    down = Unrolled.of(rows if rows.size > 1 else rows._replace(stride=rows.kernel_size))
    if max(down.kernel_size, down.stride, depth.kernel_size) > tuning.unrolled_taps:
        return
    down_first = not problem.is_ordered and columns.stride > 1 and rows.kernel_size * depth.kernel_size > 1
    # Rows that share much of their input are worth taking together.
    most_together = min(rows.size // rows.dilation, 2 * down.waiting, tuning.rows_together) if down.stride == 1 else 1
    is_cached = problem.bytes_moved <= tuning.l3_bytes
    is_narrow = problem.row_bytes <= tuning.wide_row_bytes
    shares_pages = not is_cached and problem.row_bytes < tuning.page_bytes
    for costed in horizontal_tiles(problem, tuning, is_ordered=not down_first):
        tile, real = costed.tile, costed.tile.reach - columns.overhang * channels
        tiler = Tiler(
            across=tile,
            masked_first=sum(start < columns.before * channels for start in tile.loads),
            masked_last=sum(start + tile.lanes > real for start in tile.loads) if columns.overhang > 0 else 0,
        )
        has_middle = columns.size >= 4 * tile.pixels
        for together in {max(most_together, 1), 0 if down.waiting else 1} if has_middle else [0]:
            kernel = Sliding(
                element=problem.element,
                winners=problem.winners,
                exact=problem.is_exact,
                position=problem.position,
                depth=depth.kernel_size,
                down=down,
                tiler=tiler,
                down_first=down_first,
                together=together,
                prefetches_into_l1=is_cached or is_narrow,
                prefetches_results=shares_pages and (together != 1 or down.is_dilated) and not is_narrow,
            )
            block = sliding_block(problem, tuning, kernel)
            if (cost := _sliding_cost(problem, tuning, kernel, costed, constant(block.strip))) < math.inf:
                planes = depth.size * problem.layout.planes
                yield Schedule(problem=problem, kernel=kernel, block=block, cost=cost * planes)


def sliding_block(problem: Problem, tuning: Tuning, kernel: Sliding) -> BlockShape:
    _, rows, columns = problem.axes
    parts = max(min(problem.row_bytes // tuning.sliding_part_bytes, columns.size // (2 * problem.lanes)), 1)
    step, height = problem.row_bytes * kernel.down.stride // parts, ceil_div(rows.size, rows.dilation)
    strip = evenly(height, max(tuning.strip_bytes // step, 4 * kernel.down.waiting, 2))
    strip += -strip % max(kernel.together, 1)
    return BlockShape(rows=min(max(tuning.band_bytes // (step * strip), 1) * strip, height), parts=parts, strip=strip)


def _sliding_cost(problem: Problem, tuning: Tuning, kernel: Sliding, costed: CostedTile, height: int) -> float:
    """The cost of one plane, in strips of this height."""
    (_, rows, columns), down, together = problem.axes, kernel.down, kernel.together
    positions, pick = int(kernel.position is not None), pick_cost(problem)
    loads, results = len(costed.tile.loads), len(costed.tile.lane_pixels)
    masks = kernel.tiler.masked_first + kernel.tiler.masked_last
    across = costed.shuffles + costed.picks * pick + masks
    read = 2 + loads * (unaligned_cost(problem, tuning) + read_cost(problem))
    write = 3 + costed.stores * (1 + 3 * positions) + results * read_cost(problem)
    if kernel.down_first:
        vectors, write = loads, write + across + loads * problem.element.is_float
    else:
        vectors, read = results, read + across + 2 * results * positions
    spilled = kernel.depth * vectors * (down.waiting + 1) * (1 + positions) + 5 - problem.registers
    write += 5 * max(spilled, 0)
    strip = 20 + 5 * masks + kernel.depth * vectors * vertical_cost(down, rows, height, read / vectors, pick)
    strip += height * write
    reads = (max(together, 1) - 1) * min(down.stride, down.kernel_size) + down.kernel_size
    group = kernel.depth * (reads * (read - 1) + (reads + together - 2) * vectors * pick) + together * write
    if group + (down.kernel_size * read * kernel.depth + write) * bool(together) > tuning.unrolled_code:
        return math.inf
    # The tiles of a wide row count as a fraction, so that new widths keep their kernel.
    tiles = columns.size / costed.tile.pixels
    tiles = tiles + 0.5 if tiles > 6 else math.ceil(tiles)
    if not together:
        is_wide = problem.row_bytes > tuning.wide_row_bytes
        return 20 + rows.size / height * tiles * strip * (tuning.strided_reads if is_wide else 1)
    edges = 1.5 + (columns.before > 0)
    return 20 + rows.size * (edges * strip / height + ((tiles - edges) * group + 2 * reads + 10) / together)


def channels_last(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    layout, (depth, rows, columns) = problem.layout, problem.axes
    if (
        layout.channels == 1
        or not problem.is_evenly_spaced
        or max(axis.kernel_size for axis in problem.axes) > tuning.unrolled_taps
    ):
        return
    down, lanes = Unrolled.of(rows), lanes_within(layout.channels, problem.lanes)
    load = read_cost(problem) + (unaligned_cost(problem, tuning) if layout.channels % lanes else 1)
    positions, pick = int(problem.position is not None), pick_cost(problem)
    is_cached = problem.bytes_moved <= tuning.l3_bytes
    most_rows = tuning.streams + 1 if is_cached else 2 * down.kernel_size
    for together in (1, 2, 4, 6):
        reads = (together - 1) * min(down.stride, down.kernel_size) + down.kernel_size
        merges = reads + together - 2 if down.waiting else reads - together
        row = columns.kernel_size * (load + pick) - pick + 1 + positions
        vector = (
            depth.kernel_size * (reads * row + merges * pick) + together * (2 + read_cost(problem) + 3 * positions) + 4
        )
        is_too_much = (together > 1 and reads > most_rows) or vector > tuning.unrolled_code * (1 + (together <= 2))
        if is_too_much or (together > 1 and (down.is_dilated or together > rows.size)):
            return
        kernel = ChannelsLast(
            element=problem.element,
            winners=problem.winners,
            exact=problem.is_exact,
            position=problem.position,
            depth=depth.kernel_size,
            down=down,
            across=Unrolled.of(columns),
            together=together,
            lanes=lanes,
            prefetches=not is_cached
            and not (down.is_dilated or rows.stride > rows.kernel_size or columns.stride > columns.kernel_size),
        )
        pixel = ceil_div(layout.channels, lanes) * vector + columns.kernel_size * (4 + 2 * positions) + 10
        groups = ceil_div(rows.size, together) * depth.size * layout.planes
        if not down.waiting and problem.bytes_moved > tuning.l2_bytes:
            pixel *= 1 + tuning.extra_row * (together - 1)
        yield Schedule(problem=problem, kernel=kernel, cost=groups * (columns.size * pixel + 10 * reads))


def packed(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    layout, lanes = problem.layout, problem.lanes
    axes = tuple(axis for axis in layout.axes if axis != SINGLE_CELL)
    if not axes or layout.columns.axis.length > tuning.packed_width or problem.has_empty_window:
        return
    is_one_run = layout.channels < lanes and layout.batch[-1].size >= tuning.packed_planes and layout.has_dense_batch
    if not is_one_run or any(axis.kernel_size > tuning.packed_taps for axis in axes):
        return
    cells = max(layout.plane_cells, layout.plane_windows) * layout.channels
    for planes in range(1, max(min(8 * lanes // cells, tuning.packed_planes), 1) + 1):
        kernel = Packed(
            element=problem.element,
            winners=problem.winners,
            exact=problem.is_exact,
            position=problem.position,
            axes=axes,
            channels=layout.channels,
            planes=planes,
            lanes=lanes,
        )
        if (cost := _packed_cost(problem, tuning, kernel)) <= tuning.packed_code:
            yield Schedule(problem=problem, kernel=kernel, cost=cost * layout.planes / planes)


def _packed_cost(problem: Problem, tuning: Tuning, kernel: Packed) -> float:
    """The cost of the planes that are in registers at one time."""
    # Only AVX-512 shuffles two vectors in one instruction, and AVX2 takes many for narrow lanes.
    shuffle = {128: 3, 256: 3 if problem.element.kind.bits >= 32 else 6, 512: 1}[problem.vector_bits]
    cells = kernel.planes * kernel.channels * problem.layout.plane_cells
    vectors = ceil_div(cells, kernel.lanes)
    spilled = max(vectors - problem.registers // 2, 0)
    total = 8 + vectors * (unaligned_cost(problem, tuning) + read_cost(problem)) + 2 * spilled
    for number, axis in enumerate(reversed(kernel.axes)):
        cells = cells // axis.length * axis.size
        pairs = (axis.length / axis.size + 1) / 2 * (2 if number and kernel.position else 1)
        total += ceil_div(cells, kernel.lanes) * axis.kernel_size * (pairs * (shuffle + 1) - 1 + pick_cost(problem))
    total += ceil_div(cells, kernel.lanes) * (1 + read_cost(problem) + 3 * (kernel.position is not None))
    return total * (tuning.spilled_plane if spilled else 1)
