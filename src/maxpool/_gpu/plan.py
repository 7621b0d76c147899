"""Turns a pooling and its tensors' strides into the arguments of a kernel. Every choice is made here.

A kernel sees each tensor as (batch, channel, row, column). A thread writes one *site*: a row and a column in a *bundle*
of neighbouring channels, which share the arithmetic that finds the window. Sites are numbered in memory order, so that
neighbouring threads touch neighbouring addresses in either layout.

| fixed at compile time                                                | given at run time                 |
|----------------------------------------------------------------------|-----------------------------------|
| element type, layout, bundle, kind of winners, width of the offsets  | sizes, memory strides and padding |
| a window's size, stride and dilation, each if at most MOST_FIXED     | the larger ones                   |
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import triton.language as tl

from .._core.geometry import Axis, Pooling, Shape, ceil_div

WARPS = 4
CELLS_PER_THREAD = 8
CELLS_PER_PROGRAM = 32 * WARPS * CELLS_PER_THREAD
VECTOR_BYTES = 16
MOST_FIXED = 5
LOOP_UNROLL = 4
MOST_IN_32_BITS = 2**31 - 1

Number: TypeAlias = "int | tl.constexpr"


class Launch(NamedTuple):
    """One launch for each entry of `offsets`, which says where in each tensor that launch starts."""

    programs: int
    arguments: dict[str, object]
    offsets: tuple[Shape, ...]


class Dimension(NamedTuple):
    """A dimension that is not pooled, with its stride in each tensor."""

    size: int
    strides: Shape


class Cycle(NamedTuple):
    """How the windows that read one cell follow each other.

    They solve `window * stride + tap * dilation = cell + before`. So each lies `windows` windows after the one before,
    and reads the cell `taps` taps earlier.
    """

    spacing: int  # The step between the cells that any window reads.
    windows: int
    taps: int
    inverse: int  # The inverse of `windows`, modulo `taps`.


class Reach(NamedTuple):
    """The most steps that a thread takes along one axis: in any input, and in this one."""

    anywhere: int
    here: int

    @property
    def is_fixed(self) -> bool:
        return self.anywhere <= MOST_FIXED

    @property
    def number(self) -> Number:
        return _fixed(self.anywhere) if self.is_fixed else _variable(self.here)

    def unroll(self, otherwise: int) -> int:
        return self.anywhere if self.is_fixed else otherwise


@functools.lru_cache(maxsize=1024)
def plan_launch(pooling: Pooling, strides: tuple[Shape, ...], element_size: int, backward: bool) -> Launch:
    """`strides` holds those of the input-shaped tensor, the pooled one and the winners, in elements."""
    # 1-D pooling is 2-D pooling of one row.
    rows, columns = (axis for axis in (Axis(1, 1), *pooling.axes)[-2:] if isinstance(axis, Axis))
    planes = [(0, *(steps[dim] for dim in pooling.dims))[-2:] for steps in strides]
    channels, *outer = _unpooled(pooling, strides)
    *others, batch = sorted(outer)
    innermost = min(
        step if axis.length > 1 else math.inf for step, axis in zip(planes[0], (rows, columns), strict=True)
    )
    channels_last = 0 < channels.strides[0] < innermost

    bundle = math.gcd(channels.size, VECTOR_BYTES // element_size if channels_last else CELLS_PER_THREAD)
    bundles = channels.size // bundle
    height, width = (rows.length, columns.length) if backward else (rows.size, columns.size)
    sites, sites_per_program = batch.size * bundles * height * width, CELLS_PER_PROGRAM // bundle
    fastest_first = (bundles, width, height) if channels_last else (width, height, bundles)

    row_reach, column_reach = _reach(rows, backward), _reach(columns, backward)
    column_unroll = column_reach.unroll(LOOP_UNROLL)
    largest = max(sites + sites_per_program, _largest_number(pooling, strides, rows, columns))
    arguments = {
        "layouts": tuple(
            _layout(batch_stride, channel_stride, plane, bundle, channels_last)
            for batch_stride, channel_stride, plane in zip(batch.strides, channels.strides, planes, strict=True)
        ),
        "last_site": sites - 1,
        "divisors": tuple(map(_divisor, fastest_first)),
        "axes": (_axis_numbers(rows), _axis_numbers(columns)),
        "reaches": (row_reach.number, column_reach.number),
        "INDEX": tl.int32 if largest <= MOST_IN_32_BITS else tl.int64,
        "CHANNELS_LAST": channels_last,
        "BUNDLE": bundle,
        "SITES": sites_per_program,
        "ROW_UNROLL": row_reach.unroll(ceil_div(LOOP_UNROLL, column_unroll)),
        "COLUMN_UNROLL": column_unroll,
        "num_warps": WARPS,
        "enable_fp_fusion": False,
    }
    if backward:
        arguments["cycles"] = tuple(tuple(map(_fixed_if_small, _cycle(axis))) for axis in (rows, columns))
    # Only a grid's first axis goes past 65,535. Its 2^31 - 1 programs write more cells than a GPU can hold.
    return Launch(ceil_div(sites, sites_per_program), arguments, _offsets(others, len(strides)))


def _unpooled(pooling: Pooling, strides: tuple[Shape, ...]) -> list[Dimension]:
    """At least two dimensions, innermost first. Neighbours in every tensor's memory are merged."""
    dimensions = [
        Dimension(size, tuple(steps[dim] for steps in strides))
        for dim, size in enumerate(pooling.input_shape)
        if dim not in pooling.dims and size > 1
    ]
    merged: list[Dimension] = []
    for dimension in sorted(dimensions, key=lambda dimension: dimension.strides[0] or math.inf):
        if merged and dimension.strides == tuple(merged[-1].size * step for step in merged[-1].strides):
            merged[-1] = Dimension(merged[-1].size * dimension.size, merged[-1].strides)
        else:
            merged.append(dimension)
    return merged + [Dimension(1, (0,) * len(strides))] * (2 - len(merged))


def _offsets(dimensions: Sequence[Dimension], tensors: int) -> tuple[Shape, ...]:
    """Where each element of the dimensions that a kernel does not see starts, in each tensor."""
    return tuple(
        tuple(
            sum(i * dim.strides[tensor] for i, dim in zip(index, dimensions, strict=True)) for tensor in range(tensors)
        )
        for index in itertools.product(*(range(dim.size) for dim in dimensions))
    )


def _layout(batch: int, channel: int, plane: Shape, bundle: int, channels_last: bool) -> tuple[Number, ...]:
    """One tensor's steps per batch, bundle, row and column, the unit that those count in, and its step per channel.

    A fixed unit proves to the compiler that every bundle is aligned, so that it can move one as a vector.
    """
    row, column = plane
    if channels_last and channel == 1:
        unit = math.gcd(batch, bundle, row, column)
        return *(_variable(step // unit) for step in (batch, bundle, row, column)), _fixed(unit), _fixed(1)
    per_column = _fixed(1) if column == 1 else _variable(column)
    return *map(_variable, (batch, bundle * channel, row)), per_column, _fixed(1), _variable(channel)


def _divisor(size: int) -> tuple[Number, ...]:
    """A size, and the multiplier and shift that divide any number below 2^31 by it (Granlund and Montgomery)."""
    shift = (size - 1).bit_length()
    return _variable(size), _variable(ceil_div(2**31 << shift, size)), _variable(shift)


def _cycle(axis: Axis) -> Cycle:
    spacing = math.gcd(axis.stride, axis.dilation)
    windows, taps = axis.dilation // spacing, axis.stride // spacing
    return Cycle(spacing, windows, taps, pow(windows, -1, taps))


def _reach(axis: Axis, backward: bool) -> Reach:
    """Forward steps through a window's real taps, and backward through the windows that read a cell."""
    if not backward:
        return Reach(axis.kernel_size, min(axis.kernel_size, ceil_div(axis.length, axis.dilation)))
    cycle = _cycle(axis)
    windows = ceil_div(axis.kernel_size, cycle.taps)
    return Reach(windows, min(windows, ceil_div(axis.size, cycle.windows)))


def _axis_numbers(axis: Axis) -> tuple[Number, ...]:
    window = map(_fixed_if_small, (axis.kernel_size, axis.stride, axis.dilation))
    return _variable(axis.length), _variable(axis.size), *window, _variable(axis.before)


def _largest_number(pooling: Pooling, strides: tuple[Shape, ...], *axes: Axis) -> int:
    """A bound on every offset, index and position that a kernel works out."""
    shapes = (pooling.input_shape, pooling.output_shape, pooling.output_shape)
    offsets = (
        sum((size - 1) * step for size, step in zip(shape, steps, strict=True))
        for shape, steps in zip(shapes, strides, strict=True)
    )
    positions = (axis.before + axis.length + axis.span + axis.size + 2 * axis.stride * axis.dilation for axis in axes)
    # Under dilation, backward multiplies two remainders of the stride.
    products = (axis.stride**2 for axis in axes if axis.dilation > 1)
    return max(*offsets, *positions, *products, math.prod(axis.length for axis in axes))


def _variable(number: int) -> int:
    """A run-time number, as `2 * number + 1`.

    Triton compiles a kernel afresh whenever a member of a tuple becomes 1 or a multiple of 16, and has no setting
    against that. An odd number is never such a multiple, and is 1 only for a 0.
    """
    return 2 * number + 1


def _fixed(number: int) -> tl.constexpr:
    """A compile-time number, written in the same way so that the kernels read both kinds alike."""
    return tl.constexpr(_variable(number))


def _fixed_if_small(number: int) -> Number:
    return _fixed(number) if number <= MOST_FIXED else _variable(number)
