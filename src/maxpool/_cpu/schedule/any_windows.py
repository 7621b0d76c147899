"""Schedules that take windows one by one, however they are spaced: General, Streaming and Reducing."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.geometry import AdaptiveAxis, Axis, ceil_div
from ..._core.request import Winners
from ..ir import LaneType
from ..kernels.general import Along, General
from ..kernels.kernel import lanes_within
from ..kernels.params import BlockShape
from ..kernels.reducing import Reducing
from ..kernels.streaming import Streaming
from ..layout import Spacing
from ..problem import Problem, position_type
from .costs import Schedule, pick_cost, read_cost, streams_factor, unaligned_cost
from .tuning import Tuning


def general(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    layout, columns = problem.layout, problem.layout.columns.axis
    if layout.channels > 1:
        along, count = Along.CHANNELS, layout.channels
    elif layout.has_dense_rows and columns == Axis(columns.length, columns.length):
        along, count = Along.COLUMNS, columns.length
    else:
        along, count = Along.PLANES, min(layout.batch[-1].size, tuning.gathered_planes)
    lanes = lanes_within(count, problem.lanes)
    vectors = 1 if along is Along.PLANES else lanes_within(count // lanes, tuning.parallel_vectors)
    yield _general(problem, tuning, problem.spacings, along, lanes, vectors)


def generic(problem: Problem, tuning: Tuning) -> Schedule:
    """Choose one of the few generic kernels of an element type, which between them take any window and size."""
    layout, lanes = problem.layout, problem.lanes
    depth, rows, columns = layout.axes
    has_bins = AdaptiveAxis in (type(depth), type(rows), type(columns))
    has_holes = depth.dilation * rows.dilation * columns.dilation > 1
    spacings = (Spacing.ADAPTIVE if has_bins else Spacing.DILATED if has_holes else Spacing.ADJACENT,) * 3
    if layout.channels >= lanes:
        vectors = tuning.parallel_vectors if layout.channels >= tuning.parallel_vectors * lanes else 1
        return _general(problem, tuning, spacings, Along.CHANNELS, lanes, vectors)
    lanes = lanes_within(tuning.gathered_planes, lanes)
    if layout.channels == 1 and _narrowest_row(problem) >= lanes:
        planes = tuning.parallel_vectors if layout.batch[-1].size >= tuning.parallel_vectors else 1
        return _reducing(problem, tuning, spacings, lanes, planes, loads_per_row=0)
    if layout.channels == 1 and 2 * layout.batch[-1].size > lanes:
        return _general(problem, tuning, spacings, Along.PLANES, lanes, 1)
    return _general(problem, tuning, spacings, Along.CHANNELS, 1, 1)


def _general(
    problem: Problem, tuning: Tuning, spacings: tuple[Spacing, ...], along: Along, lanes: int, vectors: int
) -> Schedule:
    layout, columns = problem.layout, problem.layout.columns.axis
    kernel = General(
        element=problem.element,
        winners=problem.winners,
        exact=problem.is_exact,
        position=problem.position,
        spacings=spacings,
        along=along,
        lanes=lanes,
        vectors=vectors,
        has_long_rows=min(columns.kernel_size, columns.length) > tuning.long_window_row,
    )
    if along is Along.PLANES:
        count, load = layout.batch[-1].size, 2.0 * lanes
    else:
        count = layout.channels if along is Along.CHANNELS else columns.length
        load = 1 if along is Along.CHANNELS and count % lanes == 0 else unaligned_cost(problem, tuning)
    tap = max(2 + vectors * (load + read_cost(problem) + pick_cost(problem)), 8)
    if along is not Along.PLANES:
        step = layout.columns.input_step if along is Along.CHANNELS else layout.rows.input_step
        tap *= streams_factor(problem, tuning, layout.window_taps, step // tuning.parallel_vectors)
    window = layout.window_taps * tap + 2 * load * vectors + 30
    cost = tuning.short_loops * (window * layout.windows + 60 * layout.plane_windows * lanes * vectors)
    return Schedule(problem=problem, kernel=kernel, cost=cost * ceil_div(count, lanes * vectors) / count)


def streaming(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    layout, lanes, taps = problem.layout, problem.lanes, tuning.parallel_vectors
    width = max(tuning.block_bytes // (problem.position or problem.element.kind).size, 2 * lanes)
    if (
        layout.channels * problem.element.kind.size < tuning.page_bytes
        or layout.channels < lanes
        or problem.has_empty_window
    ):
        return
    kernel = Streaming(
        element=problem.element,
        winners=problem.winners,
        exact=problem.is_exact,
        position=problem.position,
        spacings=problem.spacings,
        lanes=lanes,
        taps=taps,
    )
    columns = min(layout.columns.axis.kernel_size, layout.columns.axis.length)
    rounds = layout.window_taps / columns * ceil_div(columns, taps)
    vector = rounds * (taps * (1 + read_cost(problem) + pick_cost(problem)) + 6 + 2 * bool(problem.position)) + 12
    block = BlockShape(parts=ceil_div(layout.channels, width))
    yield Schedule(problem=problem, kernel=kernel, block=block, cost=vector * layout.windows / lanes)


def reducing(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    if problem.layout.channels <= tuning.reduced_channels and (narrowest := _narrowest_row(problem)):
        layout, columns = problem.layout, problem.layout.columns.axis
        lane = _index_type(problem) if problem.is_ordered else problem.element.kind
        most = problem.vector_bits // lane.bits
        lanes, width = lanes_within(narrowest, most), min(columns.kernel_size, columns.length)
        loads = ceil_div(width, lanes)
        is_short = layout.channels == 1 and loads * (layout.window_taps // width) <= tuning.short_window_loads
        planes = lanes_within(layout.batch[-1].size, tuning.parallel_vectors if is_short else 1)
        yield _reducing(problem, tuning, problem.spacings, lanes, planes, loads if loads <= 2 else 0)


def _narrowest_row(problem: Problem) -> int:
    """The fewest pixels in a row of any window, or 0 unless they are contiguous."""
    columns, step, _ = problem.layout.columns
    if step != problem.layout.channels or columns.dilation > 1 or problem.has_empty_window:
        return 0
    if not isinstance(columns, Axis):
        return max(columns.length // columns.size, 1)
    last = columns.start(columns.size - 1)
    return min(columns.kernel_size, columns.length, columns.kernel_size - columns.before, columns.length - last)


def _index_type(problem: Problem) -> LaneType:
    position = position_type(problem.element, Winners.INDICES, problem.layout.plane_cells)
    assert position is not None
    return position


def _reducing(
    problem: Problem, tuning: Tuning, spacings: tuple[Spacing, ...], lanes: int, planes: int, loads_per_row: int
) -> Schedule:
    layout, columns = problem.layout, problem.layout.columns.axis
    width = min(columns.kernel_size, columns.length)
    kernel = Reducing(
        element=problem.element,
        winners=problem.winners,
        exact=problem.is_exact,
        position=_index_type(problem),
        spacings=spacings,
        lanes=lanes,
        channels=layout.channels,
        planes=planes,
        loads_per_row=loads_per_row,
        has_long_rows=width > tuning.long_window_row,
    )
    pick = pick_cost(problem) + 3 * problem.is_ordered
    # A single plane is bound by the latency of its comparisons.
    load = max(unaligned_cost(problem, tuning) + read_cost(problem) + pick + 4 / planes, 6 / planes)
    registers, rows = layout.channels, layout.window_taps // width
    row = ceil_div(width, lanes) * load * registers + 5 / planes
    fold = lanes.bit_length() * (pick + 4) * registers + 20 + 3 * (layout.channels**2 - 1)
    window = rows * row * streams_factor(problem, tuning, rows * planes, layout.rows.input_step) + fold / planes
    cost = (window + 40 / layout.batch[-1].size) * layout.plane_windows * layout.planes
    return Schedule(problem=problem, kernel=kernel, cost=cost)
