"""Reduces any shape and strides to the one form that kernels know: batch, depth, rows, columns and channels."""

from __future__ import annotations

import enum
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._core.geometry import AnyAxis, Axis, Shape, ceil_div
from .._core.request import Winners

SINGLE_CELL = Axis(length=1, size=1)


class Spacing(enum.Enum):
    """What a kernel may assume of an axis: the plainer, the fewer divisions."""

    ONE_TAP = enum.auto()
    ADJACENT = enum.auto()
    DILATED = enum.auto()
    ADAPTIVE = enum.auto()

    def __repr__(self) -> str:
        return self.name

    @staticmethod
    def of(axis: AnyAxis) -> Spacing:
        if not isinstance(axis, Axis):
            return Spacing.ADAPTIVE
        if axis.kernel == 1 and axis.size and not axis.has_empty_window:
            return Spacing.ONE_TAP
        return Spacing.ADJACENT if axis.dilation == 1 else Spacing.DILATED


class Batch(NamedTuple):
    """A dimension that is not pooled. Steps count elements."""

    size: int
    input_step: int
    pooled_step: int


class Pooled(NamedTuple):
    axis: AnyAxis
    input_step: int
    pooled_step: int


class Layout(NamedTuple):
    batch: tuple[Batch, ...]
    """From the outermost in memory to the innermost; never empty."""
    depth: Pooled
    rows: Pooled
    columns: Pooled
    channels: int
    """How many cells, next to each other in both arrays, share each window."""

    @property
    def axes(self) -> tuple[AnyAxis, AnyAxis, AnyAxis]:
        return self.depth.axis, self.rows.axis, self.columns.axis

    @property
    def planes(self) -> int:
        return math.prod(dimension.size for dimension in self.batch)

    @property
    def plane_cells(self) -> int:
        return math.prod(axis.length for axis in self.axes)

    @property
    def plane_windows(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    @property
    def window_taps(self) -> int:
        """At most so many of a window's taps are real."""
        return math.prod(min(axis.kernel, ceil_div(axis.length, axis.dilation)) for axis in self.axes)

    @property
    def windows(self) -> int:
        return self.plane_windows * self.channels * self.planes

    @property
    def extent(self) -> tuple[int, int]:
        """The input's lowest offset, and that after its highest."""
        spans = [(size - 1) * step for size, step, _ in self.batch]
        spans += [(axis.length - 1) * step for axis, step, _ in (self.depth, self.rows, self.columns)]
        return sum(min(span, 0) for span in spans), sum(max(span, 0) for span in spans) + self.channels

    @property
    def has_dense_rows(self) -> bool:
        """Whether a row, with its channels, is one run of cells in both arrays."""
        return self.columns.input_step == self.columns.pooled_step == self.channels

    @property
    def has_dense_planes(self) -> bool:
        """Whether a plane of the input, with its channels, is one run of cells in row-major order."""
        return self._is_one_run([(axis.length, step) for axis, step, _ in (self.columns, self.rows, self.depth)])

    @property
    def has_dense_batch(self) -> bool:
        """Whether the innermost batch of planes is one run of cells in both arrays."""
        pooled = [(axis.size, step) for axis, _, step in (self.columns, self.rows, self.depth)]
        planes_follow = self.batch[-1][1:] == (self.plane_cells * self.channels, self.plane_windows * self.channels)
        return planes_follow and self.has_dense_planes and self._is_one_run(pooled)

    def with_rows(self, winners: Winners) -> Iterator[Layout]:
        """Other forms of a 1-D pooling, which by itself has no rows for kernels to go down."""
        if self.rows.axis != SINGLE_CELL or winners is Winners.INDICES:
            return
        *outer, (size, *steps) = self.batch
        if size > 1:
            yield self._replace(batch=tuple(outer) or (Batch(1, 0, 0),), rows=Pooled(Axis(size, size), *steps))
        if self.channels > 1:
            yield self._replace(rows=self.columns, columns=Pooled(Axis(self.channels, self.channels), 1, 1), channels=1)

    def _is_one_run(self, sizes_and_steps: list[tuple[int, int]]) -> bool:
        """Whether these axes, from the innermost on, follow the channels without a gap."""
        cells = self.channels
        for size, step in sizes_and_steps:
            if size > 1 and step != cells:
                return False
            cells *= size
        return True


def lay_out(
    shape: Shape, dims: Sequence[int], axes: Sequence[AnyAxis], input_strides: Shape, pooled_strides: Shape
) -> Layout:
    unpooled = [dim for dim in memory_order(input_strides) if shape[dim] != 1 and dim not in dims]
    batch = merged([Batch(shape[dim], input_strides[dim], pooled_strides[dim]) for dim in unpooled])
    adjacent = [dimension for dimension in batch if dimension.input_step == dimension.pooled_step == 1]
    channels = batch.pop(batch.index(adjacent[0])).size if adjacent else 1
    # A step that is never taken may be anything, so it gets the value that suits the vector kernels.
    pooled = [
        Pooled(
            axis,
            input_strides[dim] if axis.length > 1 else channels,
            pooled_strides[dim] if axis.size > 1 else channels,
        )
        for dim, axis in zip(dims, axes, strict=True)
        if axis != SINGLE_CELL
    ]
    while len(pooled) > 1 and (joined := _joined(*pooled[-2:])):
        pooled[-2:] = [joined]
    depth, rows, columns = [Pooled(SINGLE_CELL, channels, channels)] * (3 - len(pooled)) + pooled
    return Layout(tuple(batch) or (Batch(1, 0, 0),), depth, rows, columns, channels)


def memory_order(strides: Shape) -> list[int]:
    """The axes from the outermost in memory to the innermost."""
    return sorted(range(len(strides)), key=lambda dim: -abs(strides[dim]))


def merged(batch: list[Batch]) -> list[Batch]:
    """With each dimension that follows the one inside it without a gap, in both arrays, made one with it."""
    kept: list[Batch] = []
    for inner in batch:
        if kept and kept[-1][1:] == (inner.size * inner.input_step, inner.size * inner.pooled_step):
            inner = inner._replace(size=kept.pop().size * inner.size)
        kept.append(inner)
    return kept


def _joined(outer: Pooled, inner: Pooled) -> Pooled | None:
    """Two axes as one, if each window takes whole rows that follow each other, or neither axis is pooled at all.

    Taps and indices keep their numbers.
    """
    rows, columns = outer.axis, inner.axis
    if not (isinstance(rows, Axis) and isinstance(columns, Axis)):
        return None
    width = columns.length
    if all(axis == Axis(axis.length, axis.length) for axis in (rows, columns)):
        is_one_run = outer[1:] == (width * inner.input_step, width * inner.pooled_step)
        return inner._replace(axis=Axis(rows.length * width, rows.length * width)) if is_one_run else None
    takes_whole_row = columns.size == 1 and columns.kernel == columns.span == width and columns.before == 0
    if not (takes_whole_row and rows.dilation == 1 and outer.input_step == width * inner.input_step):
        return None
    if max(rows.kernel, rows.stride, rows.before) > rows.length:  # Its products could overflow.
        return None
    axis = Axis(rows.length * width, rows.size, rows.kernel * width, rows.stride * width, 1, rows.before * width)
    return Pooled(axis, inner.input_step, outer.pooled_step)
