"""Schedules for windows that are small enough to unroll: Sliding and Packed."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from ..._core.geometry import ceil_div
from ..ir import constant
from ..kernels.kernel import lanes_within
from ..kernels.packed import Packed
from ..kernels.params import BlockShape
from ..kernels.sliding import Sliding
from ..kernels.tiles import ChannelTiler, FlatTiler, Tiler
from ..kernels.vertical import Unrolled
from ..layout import SINGLE_CELL
from ..problem import Problem
from .costs import Schedule, evenly, pick_cost, read_cost, vertical_cost
from .horizontal import horizontal_tiles
from .tuning import Tuning


class _Tiling(NamedTuple):
    tiler: Tiler
    tiles: float
    load: float
    begin: float
    across: float
    store: float
    is_wide: bool
    has_middle: bool


def _tilings(problem: Problem, tuning: Tuning, is_ordered: bool) -> Iterator[_Tiling]:
    (_, rows, columns), channels, pick = problem.axes, problem.layout.channels, pick_cost(problem)
    for tile, shuffles, picks, stores in horizontal_tiles(problem, tuning, is_ordered) * problem.layout.has_dense_rows:
        real = tile.reach - columns.overhang * channels
        first = sum(start < columns.before * channels for start in tile.loads)
        last = sum(start + tile.lanes > real for start in tile.loads) if columns.overhang > 0 else 0
        exact = columns.size / tile.pixels
        yield _Tiling(
            FlatTiler(across=tile, masked_first=first, masked_last=last),
            exact + 0.5 if exact > 6 else math.ceil(exact),
            tuning.unaligned_load,
            20 + 5 * (first + last),
            shuffles + picks * pick + first + last,
            stores,
            problem.row_bytes > tuning.wide_row_bytes,
            columns.size >= 4 * tile.pixels,
        )
    lanes, pixel, taps = lanes_within(channels, problem.lanes), channels * problem.element.kind.size, columns.kernel
    if channels > 1 and taps <= tuning.sliding_taps:
        for vectors in [1, 2] if channels > lanes and 2 * taps <= tuning.channel_addresses else [1]:
            tiler = ChannelTiler(
                kernel=taps,
                stride=columns.stride,
                dilation=columns.dilation,
                lanes=lanes,
                results=vectors,
                is_large=problem.row_bytes >= tuning.large_row_bytes,
            )
            is_far = taps > 2 * columns.stride and 5 * rows.kernel * taps * pixel > tuning.l1_bytes
            load = tuning.unaligned_load if is_far or channels % lanes else 1
            if taps > columns.stride + 2 and problem.row_bytes % tuning.round_row_bytes == 0:
                load = tuning.unaligned_load + 1
            count = ceil_div(channels, lanes * vectors)
            yield _Tiling(
                tiler,
                columns.size * count,
                load,
                12 + taps * (vectors + 6 / count),
                vectors * (taps - 1) * pick,
                vectors,
                pixel >= tuning.large_pixel_bytes,
                False,
            )


def sliding(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    if not problem.is_even:
        return
    depth, rows, columns = problem.axes
    down = Unrolled.of(rows if rows.size > 1 else rows._replace(stride=rows.kernel))
    if max(down.kernel, down.stride, depth.kernel) > tuning.sliding_taps:
        return
    down_first = not problem.is_ordered and columns.stride > 1 and rows.kernel * depth.kernel > 1
    # Rows that share much of their input are worth taking together.
    most_together = min(rows.size // rows.dilation, 2 * down.waiting, tuning.rows_together) if down.stride == 1 else 1
    is_cached = problem.bytes_moved <= tuning.l3_bytes
    shares_pages = not is_cached and problem.row_bytes < tuning.page_bytes
    for tiling in _tilings(problem, tuning, not down_first):
        is_flat = isinstance(tiling.tiler, FlatTiler)
        for together in {max(most_together, 1), 0 if down.waiting else 1} if tiling.has_middle else [0]:
            kernel = Sliding(
                element=problem.element,
                winners=problem.winners,
                exact=problem.is_exact,
                position=problem.position,
                depth=depth.kernel,
                down=down,
                tiler=tiling.tiler,
                down_first=down_first and is_flat,
                together=together,
                fills_first_cache=(is_flat or columns.stride == 1) and (is_cached or not tiling.is_wide),
                prefetches_results=shares_pages and (together > 1 or down.is_dilated),
            )
            block = sliding_block(problem, tuning, kernel)
            if (cost := _sliding_cost(problem, tuning, kernel, tiling, constant(block.strip))) < math.inf:
                yield Schedule(
                    problem=problem, kernel=kernel, block=block, cost=cost * depth.size * problem.layout.planes
                )


def sliding_block(problem: Problem, tuning: Tuning, kernel: Sliding) -> BlockShape:
    _, rows, columns = problem.axes
    parts = max(min(problem.row_bytes // tuning.sliding_part_bytes, columns.size // (2 * problem.lanes)), 1)
    step, height = problem.row_bytes * kernel.down.stride // parts, ceil_div(rows.size, rows.dilation)
    strip = evenly(height, max(tuning.strip_bytes // step, 4 * kernel.down.waiting, 2))
    strip += -strip % max(kernel.together, 1)
    return BlockShape(rows=min(max(tuning.band_bytes // (step * strip), 1) * strip, height), parts=parts, strip=strip)


def _sliding_cost(problem: Problem, tuning: Tuning, kernel: Sliding, tiling: _Tiling, height: int) -> float:
    """For one plane, in strips of this height."""
    (_, rows, columns), tiler, down, together = problem.axes, kernel.tiler, kernel.down, kernel.together
    positions, pick = int(kernel.position is not None), pick_cost(problem)
    read = 2 + tiler.loads * (tiling.load + read_cost(problem))
    write = 3 + tiling.store * (1 + 3 * positions) + tiler.results * read_cost(problem)
    if kernel.down_first:
        vectors, write = tiler.loads, write + tiling.across + tiler.loads * problem.element.is_float
    else:
        vectors, read = tiler.results, read + tiling.across + 2 * tiler.results * positions
    spilled = kernel.depth * vectors * (down.waiting + 1) * (1 + positions) + 5 - problem.registers
    write += 3 * max(spilled, 0)
    strip = (
        tiling.begin + kernel.depth * vectors * vertical_cost(down, rows, height, read / vectors, pick) + height * write
    )
    reads = (max(together, 1) - 1) * min(down.stride, down.kernel) + down.kernel
    group = kernel.depth * (reads * (read - 1) + (reads + together - 2) * vectors * pick) + together * write
    if group + (down.kernel * read * kernel.depth + write) * bool(together) > tuning.sliding_code:
        return math.inf
    if not together:
        return 20 + rows.size / height * tiling.tiles * strip * (tuning.out_of_order if tiling.is_wide else 1)
    edges = 1.5 + (columns.before > 0)
    return 20 + rows.size * (edges * strip / height + ((tiling.tiles - edges) * group + 2 * reads + 10) / together)


def packed(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    layout, lanes = problem.layout, problem.lanes
    axes = tuple(axis for axis in layout.axes if axis != SINGLE_CELL)
    if not axes or layout.columns.axis.length > tuning.packed_width or problem.has_empty_window:
        return
    is_one_run = layout.channels < lanes and layout.batch[-1].size >= tuning.packed_planes and layout.has_dense_batch
    if not is_one_run or any(axis.kernel > tuning.packed_taps for axis in axes):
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
    """For the planes that are in registers at one time."""
    # Only AVX-512 shuffles two vectors in one instruction, and AVX2 takes many for narrow lanes.
    shuffle = {128: 3, 256: 3 if problem.element.kind.bits >= 32 else 6, 512: 1}[problem.vector_bits]
    cells = kernel.planes * kernel.channels * problem.layout.plane_cells
    vectors = ceil_div(cells, kernel.lanes)
    spilled = max(vectors - problem.registers // 2, 0)
    total = 8 + vectors * (tuning.unaligned_load + read_cost(problem)) + 2 * spilled
    for number, axis in enumerate(reversed(kernel.axes)):
        cells = cells // axis.length * axis.size
        pairs = (axis.length / axis.size + 1) / 2 * (2 if number and kernel.position else 1)
        total += ceil_div(cells, kernel.lanes) * axis.kernel * (pairs * (shuffle + 1) - 1 + pick_cost(problem))
    total += ceil_div(cells, kernel.lanes) * (1 + read_cost(problem) + 3 * (kernel.position is not None))
    return total * (tuning.round_trip if spilled else 1)
