"""Reduces any shape and strides to the one form that kernels know: batch, depth, rows, columns and channels."""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence
from typing import NamedTuple

from .._core.geometry import AnyAxis, Axis, Shape

SINGLE_CELL = Axis(length=1, size=1)


class Spacing(enum.IntEnum):
    """What a kernel may assume of an axis: the plainer, the fewer divisions. Each includes those before it."""

    ONE_TAP = enum.auto()
    ADJACENT = enum.auto()
    DILATED = enum.auto()
    ADAPTIVE = enum.auto()

    def __repr__(self) -> str:
        return self.name


class RowSource(enum.Enum):
    BATCH = enum.auto()
    COLUMNS = enum.auto()


class Batch(NamedTuple):
    """A dimension that is not pooled. Steps count elements."""

    size: int
    input_step: int
    pooled_step: int


class Pooled(NamedTuple):
    axis: AnyAxis
    input_step: int
    pooled_step: int


class WindowRange(NamedTuple):
    """Some windows along one dimension: the first of them, their first cell, and their axis counted from that cell."""

    window: int
    cell: int
    axis: AnyAxis

    @staticmethod
    def of(axis: AnyAxis, first: int, windows: int) -> WindowRange:
        """Uneven bins cannot be split, so their range is always the whole axis."""
        if not isinstance(axis, Axis):
            return WindowRange(0, 0, axis)
        size = min(windows, axis.size - first)
        start, stop = max(axis.start(first), 0), min(axis.start(first + size - 1) + axis.span, axis.length)
        return WindowRange(first, start, Axis(stop - start, size, *axis[2:5], before=start - axis.start(first)))


class Layout:
    """A problem's axes with their strides. Every new size builds one, so its products are written out for speed."""

    def __init__(self, batch: Sequence[Batch], depth: Pooled, rows: Pooled, columns: Pooled, channels: int) -> None:
        self.batch = batch or [Batch(1, 0, 0)]
        """From the outermost in memory to the innermost; never empty."""
        self.depth, self.rows, self.columns = depth, rows, columns
        self.channels = channels
        """How many cells, next to each other in both arrays, share each window."""
        self.axes = z, y, x = depth.axis, rows.axis, columns.axis
        self.planes = batch[0].size if len(batch) == 1 else math.prod([dimension.size for dimension in batch])
        self.plane_cells, self.plane_windows = z.length * y.length * x.length, z.size * y.size * x.size
        self.windows = self.plane_windows * channels * self.planes
        self.has_dense_rows = columns.input_step == columns.pooled_step == channels
        """Whether a row, with its channels, is one run of cells in both arrays."""

    @property
    def window_taps(self) -> int:
        """An upper bound on the taps of a window that are real, which means inside the input."""
        return math.prod([min(axis.kernel_size, -(-axis.length // axis.dilation)) for axis in self.axes])

    @property
    def extent(self) -> tuple[int, int]:
        """The input's lowest offset, and one past its highest."""
        ends = [0, self.channels]
        for size, step, _ in self.batch:
            ends[step > 0] += (size - 1) * step
        for axis, step, _ in self.depth, self.rows, self.columns:
            ends[step > 0] += (axis.length - 1) * step
        return ends[0], ends[1]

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

    def with_rows(self, source: RowSource) -> Layout | None:
        """A 1-D pooling has no rows for kernels to go down. Its batch or its own axis can stand in for them."""
        if self.rows.axis != SINGLE_CELL:
            return None
        size, input_step, pooled_step = self.batch[-1]
        if source is RowSource.BATCH and size > 1:
            rows = Pooled(Axis(size, size), input_step, pooled_step)
            return Layout(self.batch[:-1], self.depth, rows, self.columns, self.channels)
        if source is RowSource.COLUMNS and self.channels > 1:
            return Layout(self.batch, self.depth, self.columns, Pooled(Axis(self.channels, self.channels), 1, 1), 1)
        return None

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
    every = enumerate(zip(shape, input_strides, pooled_strides, strict=True))
    batch = [Batch(*each) for dim, each in every if each[0] != 1 and dim not in dims]
    if len(batch) > 1:
        batch = merged(sorted(batch, key=lambda dimension: -abs(dimension.input_step)))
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
    return Layout(batch, depth, rows, columns, channels)


def memory_order(strides: Shape) -> list[int]:
    """The axes from the outermost in memory to the innermost."""
    return sorted(range(len(strides)), key=lambda dim: -abs(strides[dim]))


def merged(batch: list[Batch]) -> list[Batch]:
    """Coalesce neighbouring dimensions that are contiguous with each other in both arrays."""
    kept: list[Batch] = []
    for inner in batch:
        if kept and kept[-1][1:] == (inner.size * inner.input_step, inner.size * inner.pooled_step):
            inner = inner._replace(size=kept.pop().size * inner.size)
        kept.append(inner)
    return kept


def _joined(outer: Pooled, inner: Pooled) -> Pooled | None:
    """Coalesce two axes if each window takes whole contiguous rows, or if neither axis is pooled at all.

    Taps and indices keep their numbers.
    """
    rows, columns = outer.axis, inner.axis
    if not (isinstance(rows, Axis) and isinstance(columns, Axis)) or (columns.size > 1 and columns.kernel_size > 1):
        return None
    width = columns.length
    if all(axis == Axis(axis.length, axis.length) for axis in (rows, columns)):
        is_one_run = outer[1:] == (width * inner.input_step, width * inner.pooled_step)
        return inner._replace(axis=Axis(rows.length * width, rows.length * width)) if is_one_run else None
    takes_whole_row = columns.size == 1 and columns.kernel_size == columns.span == width and columns.before == 0
    if not (takes_whole_row and rows.dilation == 1 and outer.input_step == width * inner.input_step):
        return None
    if max(rows.kernel_size, rows.stride, rows.before) > rows.length:  # Its products could overflow.
        return None
    axis = Axis(rows.length * width, rows.size, rows.kernel_size * width, rows.stride * width, 1, rows.before * width)
    return Pooled(axis, inner.input_step, outer.pooled_step)
