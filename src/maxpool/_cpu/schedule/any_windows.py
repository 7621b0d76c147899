"""Schedules that take windows one by one, however they are spaced: General and Reducing."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.geometry import Axis, ceil_div
from ..._core.request import Winners
from ..kernels.general import Along, General
from ..kernels.kernel import lanes_within
from ..kernels.reducing import Reducing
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
    kernel = General(
        element=problem.element,
        winners=problem.winners,
        exact=problem.is_exact,
        position=problem.position,
        spacings=problem.spacings,
        along=along,
        lanes=lanes,
        vectors=vectors,
        has_long_rows=min(columns.kernel, columns.length) > tuning.long_window_row,
    )
    load = 2 * lanes if along is Along.PLANES else tuning.unaligned_load
    if along is Along.CHANNELS and count % lanes == 0:
        load = 1
    tap = max(2 + vectors * (load + read_cost(problem) + pick_cost(problem)), 8)
    window = layout.window_taps * tap + 2 * load * vectors + 30
    cost = window * layout.windows + 60 * layout.plane_windows * lanes * vectors
    yield Schedule(problem=problem, kernel=kernel, cost=cost * ceil_div(count, lanes * vectors) / count)


def reducing(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    layout, (columns, step, _) = problem.layout, problem.layout.columns
    if layout.channels > 1 or step != 1 or columns.dilation > 1 or problem.has_empty_window:
        return
    # No window is narrower than those at the two ends, or, among adaptive bins, than their mean rounded down.
    narrowest = min(len(columns.cells(0)), len(columns.cells(columns.size - 1)))
    if not isinstance(columns, Axis):
        narrowest = max(columns.length // columns.size, 1)
    position = position_type(problem.element, Winners.INDICES, layout.plane_cells)
    assert position is not None
    lanes = lanes_within(
        narrowest, problem.vector_bits // (position if problem.is_ordered else problem.element.kind).bits
    )
    width = min(columns.kernel, columns.length)
    rows, loads = layout.window_taps // width, ceil_div(width, lanes)
    is_short = loads * rows <= tuning.short_window_loads
    planes = lanes_within(layout.batch[-1].size, tuning.parallel_vectors if is_short else 1)
    kernel = Reducing(
        element=problem.element,
        winners=problem.winners,
        exact=problem.is_exact,
        position=position,
        spacings=problem.spacings,
        lanes=lanes,
        planes=planes,
        loads_per_row=loads if loads <= 2 else 0,
        has_long_rows=width > tuning.long_window_row,
    )
    pick = pick_cost(problem) + 3 * problem.is_ordered
    # One plane alone must wait for each comparison.
    load = max(tuning.unaligned_load + read_cost(problem) + pick + 4 / planes, 6 / planes)
    fold = (lanes.bit_length() * (pick + 4) + 20) / planes
    window = rows * (loads * load + 5 / planes) + fold + 40 / layout.batch[-1].size
    yield Schedule(problem=problem, kernel=kernel, cost=window * layout.plane_windows * layout.planes)
