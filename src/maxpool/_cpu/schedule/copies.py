"""The schedule that copies a view into dense rows, or results back out of them."""

from __future__ import annotations

from ..._core.geometry import Axis, Shape
from ..._core.request import Winners
from ..elements import ELEMENTS
from ..kernels.copying import Copying
from ..kernels.kernel import lanes_within
from ..kernels.params import BlockShape
from ..kernels.shuffles import SEGMENT_BITS
from ..layout import Batch, Layout, Pooled, memory_order, merged
from ..problem import Problem
from .costs import Schedule
from .tuning import Tuning


def copy(cell_bytes: int, shape: Shape, source: Shape, target: Shape, vector_bits: int, tuning: Tuning) -> Schedule:
    """`source` and `target` are strides."""
    layout = _copy_layout(shape, source, target, tuning)
    problem = Problem(layout, ELEMENTS[f"uint{8 * cell_bytes}"], Winners.NONE, vector_bits)
    channels, rows, width = layout.depth.axis.size, layout.rows, layout.columns.axis.size
    steps = layout.depth.input_step if channels > 1 else 0, layout.columns.input_step
    segment = SEGMENT_BITS // (8 * cell_bytes)
    is_shuffled = max(map(abs, steps)) <= tuning.shuffled_step * (1 + (channels > 1))
    is_transposed = not is_shuffled and channels == abs(rows.input_step) == 1
    if is_shuffled:
        pixels = lanes_within(width, problem.lanes if steps == (0, 1) else segment)
        cell_cost = 4 * (1 + abs(steps[1]) / channels) / pixels
    elif is_transposed:
        pixels = lanes_within(min(width, rows.axis.size), segment)
        cell_cost = (5 + pixels.bit_length()) / pixels
    else:
        pixels, cell_cost = lanes_within(width, min(problem.lanes, tuning.gathered_lanes)), 3
    kernel = Copying(
        element=problem.element,
        winners=Winners.NONE,
        exact=True,
        channels=channels,
        pixels=pixels,
        steps=steps if is_shuffled else None,
        row_step=rows.input_step * is_transposed,
    )
    height = tuning.transposed_rows if is_transposed else max(tuning.copied_cells // width, 1)
    block = BlockShape(rows=height, parts=max(width // max(tuning.copied_cells, pixels), 1))
    return Schedule(problem=problem, kernel=kernel, block=block, cost=cell_cost * layout.plane_cells * layout.planes)


def _copy_layout(shape: Shape, source: Shape, target: Shape, tuning: Tuning) -> Layout:
    """Arrange the target's innermost axes for `Copying`: rows, columns, and a few channels in place of depth."""
    dims = merged([Batch(shape[dim], source[dim], target[dim]) for dim in memory_order(target) if shape[dim] > 1])
    one = Batch(1, 0, 1)
    has_channels = len(dims) > 1 and dims[-1].size <= tuning.tile_channels and dims[-2].pooled_step == dims[-1].size
    channels = dims.pop() if has_channels and dims[-1].pooled_step == 1 else one
    # A target with gaps is written cell by cell.
    columns = dims.pop() if dims and dims[-1].pooled_step == channels.size else one
    rows = dims.pop(min(range(len(dims)), key=lambda at: abs(dims[at].input_step))) if dims else one
    depth, down, across = (Pooled(Axis(each.size, each.size), *each[1:]) for each in (channels, rows, columns))
    return Layout(dims, depth, down, across, channels=1)
