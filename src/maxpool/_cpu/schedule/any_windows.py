"""Schedules that take windows one by one, however they are spaced: General and Reducing."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.geometry import AdaptiveAxis, Axis, ceil_div
from ..._core.request import Winners
from ..ir import LaneType
from ..kernels.general import Along, General
from ..kernels.kernel import lanes_within
from ..kernels.reducing import Reducing
from ..layout import Spacing
from ..problem import Problem, position_type
from .costs import Schedule, pick_cost, read_cost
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
    """One of a few kernels for each element type, which between them take any window at any size."""
    layout, lanes = problem.layout, problem.lanes
    depth, rows, columns = layout.axes
    has_bins = AdaptiveAxis in (type(depth), type(rows), type(columns))
    has_holes = depth.dilation * rows.dilation * columns.dilation > 1
    spacings = (Spacing.ADAPTIVE if has_bins else Spacing.DILATED if has_holes else Spacing.ADJACENT,) * 3
    if layout.channels >= lanes:
        vectors = tuning.parallel_vectors if layout.channels >= tuning.parallel_vectors * lanes else 1
        return _general(problem, tuning, spacings, Along.CHANNELS, lanes, vectors)
    lanes = lanes_within(tuning.gathered_planes, lanes)
    if _narrowest_row(problem) >= lanes:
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
        has_long_rows=min(columns.kernel, columns.length) > tuning.long_window_row,
    )
    if along is Along.PLANES:
        count, load = layout.batch[-1].size, 2.0 * lanes
    else:
        count = layout.channels if along is Along.CHANNELS else columns.length
        load = 1 if along is Along.CHANNELS and count % lanes == 0 else tuning.unaligned_load
    tap = max(2 + vectors * (load + read_cost(problem) + pick_cost(problem)), 8)
    window = layout.window_taps * tap + 2 * load * vectors + 30
    cost = window * layout.windows + 60 * layout.plane_windows * lanes * vectors
    return Schedule(problem=problem, kernel=kernel, cost=cost * ceil_div(count, lanes * vectors) / count)


def reducing(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    if narrowest := _narrowest_row(problem):
        layout, columns = problem.layout, problem.layout.columns.axis
        lane = _index_type(problem) if problem.is_ordered else problem.element.kind
        lanes, width = lanes_within(narrowest, problem.vector_bits // lane.bits), min(columns.kernel, columns.length)
        loads = ceil_div(width, lanes)
        is_short = loads * (layout.window_taps // width) <= tuning.short_window_loads
        planes = lanes_within(layout.batch[-1].size, tuning.parallel_vectors if is_short else 1)
        yield _reducing(problem, tuning, problem.spacings, lanes, planes, loads if loads <= 2 else 0)


def _narrowest_row(problem: Problem) -> int:
    """The fewest cells in a row of any window, or 0 if they do not lie side by side."""
    columns, step, _ = problem.layout.columns
    if problem.layout.channels > 1 or step != 1 or columns.dilation > 1 or problem.has_empty_window:
        return 0
    if not isinstance(columns, Axis):
        return max(columns.length // columns.size, 1)
    last = columns.start(columns.size - 1)
    return min(columns.kernel, columns.length, columns.kernel - columns.before, columns.length - last)


def _index_type(problem: Problem) -> LaneType:
    position = position_type(problem.element, Winners.INDICES, problem.layout.plane_cells)
    assert position is not None
    return position


def _reducing(
    problem: Problem, tuning: Tuning, spacings: tuple[Spacing, ...], lanes: int, planes: int, loads_per_row: int
) -> Schedule:
    layout, columns = problem.layout, problem.layout.columns.axis
    width = min(columns.kernel, columns.length)
    kernel = Reducing(
        element=problem.element,
        winners=problem.winners,
        exact=problem.is_exact,
        position=_index_type(problem),
        spacings=spacings,
        lanes=lanes,
        planes=planes,
        loads_per_row=loads_per_row,
        has_long_rows=width > tuning.long_window_row,
    )
    pick = pick_cost(problem) + 3 * problem.is_ordered
    # One plane alone must wait for each comparison.
    load = max(tuning.unaligned_load + read_cost(problem) + pick + 4 / planes, 6 / planes)
    row = ceil_div(width, lanes) * load + 5 / planes
    window = layout.window_taps // width * row + (lanes.bit_length() * (pick + 4) + 20) / planes
    cost = (window + 40 / layout.batch[-1].size) * layout.plane_windows * layout.planes
    return Schedule(problem=problem, kernel=kernel, cost=cost)
