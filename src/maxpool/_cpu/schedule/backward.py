"""Schedules for gradients and unpooling."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.geometry import Axis, ceil_div
from ..._core.request import Winners
from ..ir import constant, round_up
from ..kernels.channels_last_backward import ChannelsLastBackward, count_groups
from ..kernels.kernel import lanes_within
from ..kernels.params import BlockShape, KernelParams
from ..kernels.planar_backward import PlanarBackward
from ..kernels.scatter import Scatter
from ..kernels.sums import sum_type
from ..kernels.vertical import Unrolled
from ..problem import Problem
from .costs import Schedule, evenly, strip_width
from .tuning import Tuning


def _has_small_windows(problem: Problem, tuning: Tuning) -> bool:
    """Whether only rows and columns are pooled, by few taps. Only a stride of 1 may be dilated."""
    depth, rows, columns = problem.axes
    if not problem.is_even or depth != Axis(depth.length, depth.length):
        return False
    is_near = all(axis.stride <= (tuning.backward_stride if axis.dilation == 1 else 1) for axis in (rows, columns))
    return is_near and rows.kernel * columns.kernel <= tuning.backward_taps


def channels_last_backward(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    layout = problem.layout
    if layout.channels == 1 or not _has_small_windows(problem, tuning):
        return
    rows, columns = map(Unrolled.of, problem.axes[1:])
    lanes = lanes_within(layout.channels, problem.vector_bits // sum_type(problem.element).bits)
    windows, cells = (rows.waiting + 1) * (columns.waiting + 1), rows.stride * columns.stride
    halves = 8 * problem.element.is_half
    vector = windows * (6 + halves) + 3 * rows.kernel * columns.kernel + cells * (3 + halves) + 5
    group = ceil_div(layout.channels, lanes) * vector + 10 * windows + 5 * cells + 20
    kernel = ChannelsLastBackward(
        element=problem.element, winners=problem.winners, exact=True, rows=rows, columns=columns, lanes=lanes
    )
    yield Schedule(problem=problem, kernel=kernel, cost=group * layout.plane_cells / cells * layout.planes)


def planar_backward(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    layout, (depth, rows, columns) = problem.layout, problem.axes
    if not (layout.has_dense_rows and _has_small_windows(problem, tuning)):
        return
    most, channels = problem.vector_bits // sum_type(problem.element).bits, layout.channels
    pixel = channels * sum_type(problem.element).size
    parts = max(
        columns.length // max(tuning.backward_part_bytes // pixel, 6 * (columns.span - 1), 4 * columns.stride), 1
    )
    width = columns.length // parts
    windows = min(columns.size, max(width // columns.stride - (width < columns.length), 1))
    copy_lanes = lanes_within(channels if channels > 1 and columns.stride > 1 else windows * channels, most)
    lanes = lanes_within(width * channels, most)
    room = problem.registers - 4 - rows.kernel * ceil_div(columns.kernel, columns.stride) // 2
    vectors = strip_width(ceil_div(width * channels, lanes), room // (max(rows.kernel, rows.stride) + 2), tuning)
    kernel = PlanarBackward(
        element=problem.element,
        winners=problem.winners,
        exact=True,
        rows=Unrolled.of(rows),
        columns=Unrolled.of(columns),
        has_channels=channels > 1,
        lanes=lanes,
        vectors=vectors,
        copy_lanes=copy_lanes,
    )
    groups = constant(count_groups(KernelParams.of(layout).rows))
    height = evenly(
        ceil_div(groups, rows.dilation),
        max(tuning.block_bytes // (width * pixel * (2 + rows.stride)), 8 * kernel.rows.waiting, 2),
    )
    halves = 8 * problem.element.is_half
    copies = ceil_div(columns.size * channels, copy_lanes) * (12 + halves + 6 * columns.stride)
    vector = (kernel.columns.waiting + 1) * (2 * tuning.unaligned_load + 2.5 * rows.kernel) + rows.stride * (
        2 + halves + 6 / vectors
    )
    row = copies + constant(round_up(ceil_div(columns.length * channels, lanes), vectors)) * vector
    plane = 100 + tuning.round_trip * row * rows.length / rows.stride * (1 + kernel.rows.waiting / height)
    yield Schedule(
        problem=problem,
        kernel=kernel,
        block=BlockShape(rows=height, parts=parts),
        cost=plane * depth.size * layout.planes,
    )


def scatter(problem: Problem, tuning: Tuning) -> Iterator[Schedule]:
    layout, element, has_taps = problem.layout, problem.element, problem.winners is Winners.TAPS
    cells = layout.plane_cells * layout.channels
    is_apart = problem.is_even and all(axis.size == 1 or axis.span <= axis.stride for axis in problem.axes)
    sums_never_meet = element.is_half and has_taps and is_apart
    most = problem.vector_bits // (element.kind if sums_never_meet else sum_type(element)).bits
    kernel = Scatter(
        element=element,
        winners=problem.winners,
        exact=True,
        spacings=problem.spacings,
        adds=problem.adds and not sums_never_meet,
        has_channels=layout.channels > 1,
        in_runs=not has_taps and layout.channels == layout.columns.pooled_step == 1,
        skips_empty_windows=has_taps and layout.plane_windows > 0 and problem.has_empty_window,
        lanes=lanes_within(cells, most) if layout.has_dense_planes and cells else 0,
        sums_never_meet=sums_never_meet,
    )
    halves = 10 * (element.is_half and kernel.adds)
    zeroing = cells * layout.planes / (kernel.lanes or 0.2) * (6 + halves)
    yield Schedule(
        problem=problem, kernel=kernel, cost=zeroing + layout.windows * (halves + (12 if kernel.in_runs else 36))
    )
