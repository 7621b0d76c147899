"""Schedules for evenly spaced windows of any size on dense rows: Separable and OrderedSeparable."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..._core.geometry import Axis, ceil_div
from ..ir import CACHE_LINE, constant
from ..kernels import ordered_separable, runs
from ..kernels.horizontal import HorizontalTile
from ..kernels.kernel import lanes_within
from ..kernels.ordered_separable import OrderedSeparable
from ..kernels.params import BlockShape
from ..kernels.runs import RunMaxima
from ..kernels.separable import Separable
from ..kernels.vertical import Down, Unrolled, VanHerk
from ..problem import Problem
from .costs import Schedule, evenly, pick_cost, read_cost, streams_factor, strip_width, unaligned_cost, vertical_cost
from .horizontal import horizontal_tiles
from .tuning import Tuning


def separable(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    layout, (depth, rows, columns), pick = problem.layout, problem.axes, pick_cost(problem)
    if (
        problem.is_ordered
        or not (problem.is_evenly_spaced and layout.has_dense_rows)
        or depth.kernel_size > tuning.separable_depth
    ):
        return
    down: Down = VanHerk(overlaps=rows.kernel_size > rows.stride, is_strided=rows.stride > 1)
    if max(rows.kernel_size, rows.stride) <= tuning.unrolled_rows:
        down = Unrolled.of(rows)
    block = _separable_block(problem, tuning, down)
    height, parts = constant(block.rows), constant(block.parts)
    width = columns.size // parts
    # No part is narrower than this.
    cells = layout.channels * (width if parts > 1 else min(columns.start(width - 1) + columns.span, columns.length))
    lanes = lanes_within(cells, problem.lanes)
    vectors = strip_width(ceil_div(cells, lanes), problem.registers * 2 // 3 // (down.waiting + 1), tuning)

    read = depth.kernel_size * (unaligned_cost(problem, tuning) + read_cost(problem) + pick) - pick + 1 / vectors
    strip = vectors * vertical_cost(down, rows, height, read, pick) + 2 * height + 20
    padded = ((width - 1) * columns.stride + columns.span) * layout.channels
    row = parts * ceil_div(padded, lanes * vectors) * strip / height
    across = None
    if columns == Axis(columns.length, columns.length):
        row *= streams_factor(
            problem, tuning, rows.kernel_size // ceil_div(rows.kernel_size, rows.stride), layout.rows.input_step
        )
    else:
        across, cost = min(_horizontal_passes(problem, tuning, width, lanes), key=lambda way: way[1])
        # The rows that a stride passes over never reach scratch memory.
        row += cost + (tuning.round_trip - 1) * (cost + row * min(2 / rows.stride, 1))
    kernel = Separable(
        element=problem.element,
        winners=problem.winners,
        exact=False,
        depth=depth.kernel_size,
        down=down,
        across=across,
        lanes=lanes,
        vectors=vectors,
    )
    yield Schedule(problem=problem, kernel=kernel, block=block, cost=row * rows.size * depth.size * layout.planes)


def _horizontal_passes(
    problem: Problem, tuning: Tuning, width: int, lanes: int
) -> Iterator[tuple[HorizontalTile | RunMaxima, float]]:
    """The ways to pool across rows of at least `width` windows, each with its cost for one row."""
    columns, channels, read, pick = problem.axes[2], problem.layout.channels, read_cost(problem), pick_cost(problem)
    is_strided, has_passes = columns.stride > 1, columns.kernel_size > tuning.plain_taps
    maxima = RunMaxima(
        runs=runs.RADIX if has_passes else columns.kernel_size,
        is_strided=is_strided,
        lanes=lanes_within(channels if is_strided else width * channels, problem.lanes),
        pass_lanes=lanes * has_passes,
    )
    tap = pick + (1 if channels % maxima.lanes == 0 else unaligned_cost(problem, tuning))
    pixels, cells = (columns.size, channels) if is_strided else (1, columns.size * channels)
    last_pass = pixels * (ceil_div(cells, maxima.lanes) * (maxima.runs * tap + read + 4) + 3)
    passes = math.ceil(math.log(columns.kernel_size, runs.RADIX)) - 1 if has_passes else 0
    vectors = ((columns.size - 1) * columns.stride + columns.span) * channels / lanes + 2
    yield maxima, last_pass + passes * vectors * (runs.RADIX * tap + 2)
    for tile, shuffles, picks, stores in horizontal_tiles(problem, tuning, is_ordered=False):
        cost = shuffles + picks * pick + 2 * len(tile.loads) + stores * (1 + read) + 5
        yield tile, (columns.size / tile.pixels + 0.5) * cost + 6


def _separable_block(problem: Problem, tuning: Tuning, down: Down) -> BlockShape:
    layout, (_, rows, columns) = problem.layout, problem.axes
    pixel = layout.channels * problem.element.kind.size
    # A part is much wider than what it shares with the next, and has room for the widest strip or tile.
    widest = max(tuning.strip_vectors, 2) * problem.lanes
    widest = widest // (layout.channels if layout.channels > tuning.tile_channels else 1) + 1
    overlap = ceil_div(4 * (columns.span - 1), columns.stride)
    parts = max(columns.size // max(tuning.separable_part_bytes // (pixel * columns.stride), overlap, widest), 1)
    row_bytes = ((columns.size // parts - 1) * columns.stride + columns.span) * pixel + CACHE_LINE
    fitting = tuning.block_bytes // row_bytes
    input_rows = min(fitting, tuning.streams) if row_bytes > tuning.stream_bytes else fitting
    height, most = max(input_rows // rows.stride, 3 * down.waiting, 1), ceil_div(rows.size, rows.dilation)
    if isinstance(down, VanHerk) and down.overlaps:
        together = ceil_div(rows.kernel_size, rows.stride)
        height = min(max(height // together, 1) * together, most)
    else:
        height = evenly(most, height)
    planes = max(min(fitting // (height * rows.stride), layout.batch[-1].size), 1)
    return BlockShape(planes=planes, rows=height, parts=parts)


def ordered(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    layout, (depth, rows, columns), pick = problem.layout, problem.axes, pick_cost(problem)
    if not (problem.is_ordered and problem.is_evenly_spaced and layout.has_dense_rows) or depth.kernel_size > 1:
        return
    output_run = columns.size if columns.stride == 1 else 1
    kernel = OrderedSeparable(
        element=problem.element,
        winners=problem.winners,
        exact=problem.is_exact,
        position=problem.position,
        spacings=problem.spacings,
        is_strided=columns.stride > 1,
        lanes=problem.lanes,
        input_lanes=lanes_within(columns.length * layout.channels, problem.lanes),
        output_lanes=lanes_within(output_run * layout.channels, problem.lanes),
        row_bytes=tuning.side_by_side_bytes,
    )
    radix, arrays = ordered_separable.RADIX, 1 + (problem.position is not None)
    passes = max(math.ceil(math.log(columns.kernel_size, radix)), 1)
    vector = passes * radix * (unaligned_cost(problem, tuning) * arrays + pick) + 3 * (pick + 4 * arrays)
    padded = (columns.before + columns.length + max(columns.overhang, 0)) * layout.channels / problem.lanes
    outputs = columns.size // output_run * ceil_div(output_run * layout.channels, kernel.output_lanes)
    plane = rows.length * (padded * vector + 10) + rows.size * outputs * (8 * arrays + pick)
    yield Schedule(problem=problem, kernel=kernel, cost=tuning.ordered_round_trip * plane * depth.size * layout.planes)
