"""Schedules for gradients and unpooling."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.geometry import Axis, ceil_div
from ..._core.request import Winners
from ..kernels.channels_last_backward import ChannelsLastBackward
from ..kernels.gathering import TileAxis
from ..kernels.kernel import lanes_around, lanes_within
from ..kernels.params import BlockShape
from ..kernels.planar_backward import PlanarBackward
from ..kernels.scatter import Scatter
from ..kernels.shuffles import SEGMENT_BITS
from ..kernels.sums import sum_type
from ..problem import Problem
from .costs import Schedule, unaligned_cost
from .tuning import Tuning


def _has_small_windows(problem: Problem, tuning: Tuning) -> bool:
    """Whether only rows and columns are pooled, by few taps. Only a stride of 1 may be dilated."""
    depth, rows, columns = problem.axes
    if not problem.is_evenly_spaced or depth != Axis(depth.length, depth.length):
        return False
    is_near = all(axis.stride <= (tuning.backward_stride if axis.dilation == 1 else 1) for axis in (rows, columns))
    return is_near and rows.kernel_size * columns.kernel_size <= tuning.backward_taps


def _tiles(problem: Problem, tuning: Tuning, starts_at_zero: bool) -> Iterator[tuple[TileAxis, TileAxis, float]]:
    """The candidate tiles, from the fewest rows to the most, each with the cost of summing one vector of it."""
    if not _has_small_windows(problem, tuning):
        return
    _, down, across = problem.axes
    columns = TileAxis.of(across, 1, across.before % across.stride * starts_at_zero)
    for strides in (1, 2, 4):
        rows = TileAxis.of(down, strides, down.before % down.stride * starts_at_zero)
        if strides > 1 and (rows.is_dilated or rows.cells > min(down.length, tuning.rows_together)):
            return
        terms, cells = strides * down.kernel_size * across.kernel_size, rows.cells * columns.cells
        cost = 2.0 * len(rows.windows) * len(columns.windows) + 3 * terms + cells
        cost += 1.5 * max(terms - tuning.unspilled_terms, 0)
        if problem.element.is_half:
            later_terms = max(terms - cells, 0)
            cost += 2 * cells + 12 * min(later_terms, cells) + 3 * later_terms
        yield rows, columns, cost


def channels_last_backward(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    layout, (depth, down, across) = problem.layout, problem.axes
    lanes, is_cached = lanes_within(layout.channels, problem.lanes), problem.bytes_moved <= tuning.l3_bytes
    for rows, columns, vector in _tiles(problem, tuning, starts_at_zero=False) if layout.channels > 1 else ():
        if not is_cached and rows.cells > max(down.stride, down.kernel_size):
            return
        kernel = ChannelsLastBackward(
            element=problem.element,
            winners=problem.winners,
            exact=True,
            rows=rows,
            columns=columns,
            lanes=lanes,
            prefetches=not is_cached and rows.cells > 1,
        )
        cells = rows.cells * columns.cells
        addresses = 2 * len(rows.windows) * len(columns.windows) + cells
        vector += max(addresses - 10, 0) + cells * unaligned_cost(problem, tuning) * bool(layout.channels % lanes) + 4
        tiles = ceil_div(down.length, rows.cells) * ceil_div(across.length, columns.cells) * depth.size * layout.planes
        cost = tiles * (ceil_div(layout.channels, lanes) * vector + 3 * addresses + 20)
        yield Schedule(problem=problem, kernel=kernel, cost=cost)


def planar_backward(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    layout, (depth, down, across), channels = problem.layout, problem.axes, problem.layout.channels
    if not (problem.is_evenly_spaced and layout.has_dense_planes and layout.has_dense_rows):
        return
    if channels > problem.lanes * (4 if across.stride == 1 else 1) or across.span > 2 * across.length:
        return
    row_lanes = lanes_around(ceil_div(across.length, across.stride) * channels)
    lanes = min(max(row_lanes, SEGMENT_BITS // problem.element.kind.bits), problem.lanes)
    for rows, columns, vector in _tiles(problem, tuning, starts_at_zero=True):
        kernel = PlanarBackward(
            element=problem.element,
            winners=problem.winners,
            exact=True,
            rows=rows,
            columns=columns,
            lanes=lanes,
            channels=channels,
        )
        stores = rows.cells * columns.cells
        shuffles = stores * (columns.cells - 1) * (1 if problem.vector_bits == 512 else 2)
        masks = len(rows.windows) * (len(columns.windows) * unaligned_cost(problem, tuning) + 4)
        tile = vector + shuffles + masks + stores * unaligned_cost(problem, tuning) + 3 * rows.cells + 25
        tiles = ceil_div(down.length, rows.cells) * ceil_div(across.length * channels, kernel.width)
        block = BlockShape(strip=max(tuning.strip_bytes // (problem.row_bytes * rows.cells), 1))
        cost = (tile * tiles + 60) * depth.size * layout.planes
        yield Schedule(problem=problem, kernel=kernel, block=block, cost=cost)


def scatter(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    layout, element, has_taps = problem.layout, problem.element, problem.winners is Winners.TAPS
    cells = layout.plane_cells * layout.channels
    is_apart = problem.is_evenly_spaced and all(axis.size == 1 or axis.span <= axis.stride for axis in problem.axes)
    is_single_term = element.is_half and has_taps and is_apart
    most = problem.vector_bits // (element.kind if is_single_term else sum_type(element)).bits
    kernel = Scatter(
        element=element,
        winners=problem.winners,
        exact=True,
        spacings=problem.spacings,
        adds=problem.adds and not is_single_term,
        has_channels=layout.channels > 1,
        has_dense_rows=layout.channels == layout.columns.pooled_step,
        skips_empty_windows=has_taps and layout.plane_windows > 0 and problem.has_empty_window,
        lanes=lanes_within(cells, most) if layout.has_dense_planes and cells else 0,
        is_single_term=is_single_term,
    )
    halves = 3 * (element.is_half and kernel.adds)
    zeroing = cells * layout.planes / (kernel.lanes or 0.2) * (6 + halves)
    rows = layout.planes * layout.depth.axis.size * layout.rows.axis.size
    cost = zeroing + layout.windows * (halves + 9 + 4 / layout.channels) + 20 * rows
    yield Schedule(problem=problem, kernel=kernel, cost=cost)
