"""Which kernel takes which problem. The first that fits, in each of these tables, is the one.

forward     fits
packed      small windows or bins, on many planes that each fit the registers
sliding     small windows, over dense rows or over channels
wide        dense rows, whose cells are each read by several windows
reducing    planar windows whose taps lie side by side
general     everything

backward    fits
gather      small windows, over dense rows or over channels
scatter     everything, unpooling too
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from .._core.geometry import AdaptiveAxis, AnyAxis, Axis, ceil_div
from .._core.request import Winners
from .kernels.gather import MOST_TAPS, BackwardReads, Gather
from .kernels.general import Along, General
from .kernels.kernel import Kernel, lanes_within
from .kernels.labels import label_type
from .kernels.packed import Packed
from .kernels.reducing import Reducing
from .kernels.scatter import Scatter
from .kernels.sliding import ForwardReads, Sliding, StaticAxis, Walk
from .kernels.sums import sum_type
from .kernels.tiles import ChannelTiler, FlatTiler, RowTiler
from .kernels.wide import Wide
from .layout import SINGLE_CELL
from .params import AxisParams, Spacing
from .problem import Problem

# What "small" means: beyond these, unrolled code grows long and is no faster.
MOST_WINDOWS_OVER_A_CELL = {"planar": 15, "channels": 11, "dilated": 9}
"""Summed over depth, rows and columns: 5x5 with a stride of 1 makes 1 + 5 + 5."""
LONGEST_STRIDE = 9
LONGEST_SPAN = 40
MOST_GRADIENT_TERMS = 27

LEAST_PLANES_TO_PACK, WIDEST_TO_PACK = 64, 32
"""Each size of plane compiles anew, which fewer planes or wider rows would never repay."""
WIDEST_BIN = 7
LEAST_READS_FOR_WIDE = 3
PLANES_ABREAST = 8
FIRST_CACHE, SECOND_CACHE = 1 << 15, 1 << 20


def forward_kernels(problem: Problem) -> Iterator[Kernel]:
    return filter(None, (choice(problem) for choice in (_packed, _sliding, _wide, _reducing, _general)))


def backward_kernels(problem: Problem) -> Iterator[Kernel]:
    return filter(None, (_gather(problem), scatter(problem, adds=True)))


def forward_stand_in(problem: Problem) -> Kernel:
    """The one kernel for all problems of a type."""
    return General(problem.element, problem.winners, _loosest(problem), problem.label, Along.CHANNELS, 1, exact=True)


def scatter_stand_in(problem: Problem, adds: bool) -> Kernel:
    return Scatter(
        problem.element,
        problem.winners,
        _loosest(problem),
        adds,
        True,
        False,
        problem.winners is Winners.TAPS,
        0,
        exact=True,
    )


def _loosest(problem: Problem) -> tuple[Spacing, ...]:
    """Even bins are adaptive bins too, and adjacent taps have a dilation of 1."""
    return (Spacing.ADAPTIVE if Spacing.ADAPTIVE in problem.spacings else Spacing.DILATED,) * 3


def needs_two_passes(problem: Problem) -> bool:
    """Whether the values are far quicker to get axis by axis: in transposed planes, or in deep windows that overlap."""
    depth, rows, columns = problem.layout.depth, problem.layout.rows, problem.layout.columns
    if depth.axis == SINGLE_CELL:
        is_transposed = rows.input_step == rows.pooled_step == 1 and columns.input_step != 1
        return is_transposed and rows.axis.size > 1 and rows.axis.length >= problem.lanes and columns.axis.kernel > 1
    return _reads_per_cell(depth.axis) >= 2 and not _small_axes(problem)


def _reads_per_cell(axis: AnyAxis) -> float:
    return axis.size * min(axis.kernel, axis.length) / axis.length


def _packed(problem: Problem) -> Kernel | None:
    layout, element, winners, vector_bits = problem
    is_narrow = layout.columns.axis.length <= WIDEST_TO_PACK and layout.channels < problem.lanes
    if not (is_narrow and layout.batch[-1].size >= LEAST_PLANES_TO_PACK and layout.has_dense_batch):
        return None
    axes = tuple(axis for axis in layout.axes if axis != SINGLE_CELL)
    if _small_axes(problem):
        # Only AVX-512 shuffles two vectors in one instruction, and has the registers for many.
        most_vectors = (28 if vector_bits == 512 else 8) // (1 if winners is Winners.NONE else 2)
    elif any(isinstance(axis, AdaptiveAxis) for axis in axes) and max(axis.kernel for axis in axes) <= WIDEST_BIN:
        most_vectors = 48  # The other kernels take small uneven bins one by one.
    else:
        return None
    cells, windows = layout.plane_cells * layout.channels, layout.plane_windows * layout.channels
    if not axes or max(cells, windows) > most_vectors * problem.lanes:
        return None
    planes = _planes_to_pack(cells, windows, problem.lanes)
    return Packed(element, winners, axes, layout.channels, planes, problem.label, problem.lanes)


def _planes_to_pack(cells: int, windows: int, lanes: int) -> int:
    """As many as leave the fewest lanes idle, within eight vectors. A vector of windows costs about two of cells."""

    def cost_per_plane(planes: int) -> float:
        return (ceil_div(planes * cells, lanes) + 2 * ceil_div(planes * windows, lanes)) / planes

    most = min(8 * lanes // max(cells, windows), LEAST_PLANES_TO_PACK)
    return min(range(1, most + 1), key=cost_per_plane, default=1)


def _sliding(problem: Problem) -> Kernel | None:
    layout, element, winners, _ = problem
    if not (axes := _small_axes(problem)):
        return None
    depth, rows, columns = axes
    channels, lanes = layout.channels, problem.lanes
    tiler: RowTiler
    if layout.has_dense_rows and channels <= lanes:
        # As many pixels as fit one vector, and whose cells for one tap fit two.
        pixels = min(lanes // channels, (2 * lanes // channels - 1) // columns.stride + 1)
        tiler = FlatTiler.of(ForwardReads(AxisParams.of(columns)), channels, pixels)
    elif channels > 1:
        # Without labels, and where reads are shared, there are registers for two vectors of channels.
        doubles = winners is Winners.NONE and columns.stride == 1 and -channels % (2 * lanes) <= channels // 8
        tiler = _channel_tiler(columns, channels, lanes * (2 if doubles else 1))
    else:
        return None
    walk = _walk(problem, rows, columns, tiler)
    return Sliding(element, winners, _static(depth), _static(rows), tiler, problem.label, lanes, walk)


def _walk(problem: Problem, rows: Axis, columns: Axis, tiler: RowTiler) -> Walk:
    kind = problem.element.kind
    shuffles = isinstance(tiler, FlatTiler) and tiler.pixels > 1 and columns.stride > 1
    shuffles_are_dear = kind.bits < 32 or columns.stride > 2
    if shuffles and shuffles_are_dear and problem.winners is Winners.NONE and rows.kernel <= 2 * rows.stride:
        return Walk.DOWN_FIRST
    # With many channels and a stride of 1 the shelf itself would outgrow the first cache.
    cache = SECOND_CACHE if isinstance(tiler, ChannelTiler) and rows.stride == 1 else FIRST_CACHE
    fits_cache = rows.length * columns.length * problem.layout.channels * kind.size <= cache
    shares_rows = rows.kernel > rows.stride and 1 in (rows.stride, rows.dilation)
    return Walk.STRIPS if fits_cache and shares_rows else Walk.ROWS


def _wide(problem: Problem) -> Kernel | None:
    layout, element, winners, _ = problem
    if not (axes := problem.even_axes) or not layout.has_dense_rows:
        return None
    depth, rows, columns = axes
    reads = _reads_per_cell(rows) * _reads_per_cell(columns)
    padded_width = columns.before + columns.length + columns.overhang
    mostly_padding = padded_width > 8 * (columns.length + columns.size)
    # Window by window, a few channels would leave most lanes idle.
    if 1 < layout.channels <= problem.lanes // 4:
        reads *= problem.lanes // layout.channels
    if depth.kernel > 1 or reads < LEAST_READS_FOR_WIDE or mostly_padding:
        return None
    output_run = columns.size if columns.stride == 1 else 1
    lanes = [lanes_within(pixels * layout.channels, problem.lanes) for pixels in (columns.length, output_run)]
    return Wide(element, winners, problem.spacings, columns.stride > 1, problem.label, 2 * problem.lanes, *lanes)


def _reducing(problem: Problem) -> Kernel | None:
    layout, element, winners, vector_bits = problem
    columns, step, _ = layout.columns
    if layout.channels > 1 or step != 1 or columns.dilation > 1 or problem.has_empty_window:
        return None
    # No window is narrower than those at the two ends, or, among adaptive bins, than their mean rounded down.
    narrowest = min(len(columns.cells(0)), len(columns.cells(columns.size - 1)))
    if not isinstance(columns, Axis):
        narrowest = columns.length // columns.size
    if narrowest < (2 if layout.batch[-1].size < PLANES_ABREAST else PLANES_ABREAST // 2):
        return None
    position = label_type(element, Winners.INDICES, layout.plane_cells)
    assert position is not None
    most = vector_bits // (element.kind if winners is Winners.NONE else position).bits
    lanes = lanes_within(narrowest, most)
    loads = ceil_div(columns.kernel, lanes)
    # Large windows are quickest as one stream from memory.
    planes = lanes_within(layout.batch[-1].size, 4 if loads <= 32 and layout.rows.axis.kernel == 1 else 1)
    return Reducing(element, winners, problem.spacings, position, lanes, planes, loads if loads <= 2 else 0)


def _general(problem: Problem) -> Kernel:
    layout, element, winners, _ = problem
    columns = layout.columns.axis
    # Several vectors at once, since each must wait for its own last comparison.
    most = problem.lanes * (4 if winners is Winners.NONE else 2)
    if layout.channels > 1:
        along, lanes = Along.CHANNELS, lanes_within(layout.channels, most)
    elif layout.has_dense_rows and columns == Axis(columns.length, columns.length) and columns.length >= PLANES_ABREAST:
        along, lanes = Along.COLUMNS, lanes_within(columns.length, most)
    else:
        along, lanes = Along.PLANES, lanes_within(layout.batch[-1].size, PLANES_ABREAST)
    return General(element, winners, problem.spacings, problem.label, along, lanes, exact=True)


def _gather(problem: Problem) -> Kernel | None:
    layout, element, winners, vector_bits = problem
    if not (axes := _small_axes(problem)):
        return None
    depth, rows, columns = axes
    if math.prod(BackwardReads(AxisParams.of(axis)).terms for axis in axes) > MOST_GRADIENT_TERMS:
        return None
    channels, lanes = layout.channels, vector_bits // sum_type(element).bits
    tiler: RowTiler
    if layout.has_dense_rows and (channels == 1 or channels * columns.stride <= 2 * lanes):
        pixels = max(lanes // channels // columns.stride, 1) * columns.stride
        tiler = FlatTiler.of(BackwardReads(AxisParams.of(columns)), channels, pixels)
    elif channels > 1:
        tiler = _channel_tiler(columns, channels, lanes)
    else:
        return None
    return Gather(element, winners, _static(depth), _static(rows), tiler, exact=True)


def scatter(problem: Problem, adds: bool) -> Kernel:
    layout, element, winners, vector_bits = problem
    cells = layout.plane_cells * layout.channels
    lanes = lanes_within(cells, vector_bits // sum_type(element).bits) if layout.has_dense_planes and cells else 0
    skips = winners is Winners.TAPS and layout.plane_windows > 0 and problem.has_empty_window
    in_runs = winners is Winners.INDICES and layout.channels == layout.columns.pooled_step == 1
    return Scatter(element, winners, problem.spacings, adds, layout.channels > 1, in_runs, skips, lanes, exact=True)


def _small_axes(problem: Problem) -> list[Axis] | None:
    if not (axes := problem.even_axes):
        return None
    form = "dilated" if axes[1].dilation > 1 else "channels" if problem.layout.channels > 1 else "planar"
    is_small = (
        math.prod(axis.kernel for axis in axes) <= MOST_TAPS
        and sum(ceil_div(axis.kernel, axis.stride) for axis in axes) <= MOST_WINDOWS_OVER_A_CELL[form]
        and all(axis.stride <= LONGEST_STRIDE and axis.span <= LONGEST_SPAN for axis in axes)
    )
    return axes if is_small else None


def _static(axis: Axis) -> StaticAxis:
    return StaticAxis(axis.kernel, axis.stride, axis.dilation, is_padded=axis.before > 0 or axis.overhang > 0)


def _channel_tiler(columns: Axis, channels: int, lanes: int) -> RowTiler:
    shares_reads = columns.stride == columns.dilation == 1 and min(columns.kernel, columns.length, columns.size) > 1
    pixels = 2 if shares_reads else 1
    return ChannelTiler(lanes_within(channels, lanes), pixels, columns.kernel, columns.stride, columns.dilation)
