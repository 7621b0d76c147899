"""Which cells each window reads: written once, per axis, for any number of axes.

A `Window` or `Bins` is what the caller asked for. Fitted to a shape it becomes a `Pooling`, which is all that the
kernels, Dask's halos and the teaching view ever ask.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from .errors import Message, PoolingError, brief, by

Shape: TypeAlias = tuple[int, ...]
Order: TypeAlias = tuple[int, ...]
"""An array's axes, from the outermost in memory to the innermost."""
Sides: TypeAlias = tuple[int, int]
SamePadding: TypeAlias = Literal["same", "same_lower"]

MOST_TAPS_IN_A_BYTE = 256


def ceil_div(numerator: int, denominator: int) -> int:
    return (numerator + denominator - 1) // denominator


def span_of(kernel_size: int, dilation: int) -> int:
    """The distance that a window covers, holes included."""
    return dilation * (kernel_size - 1) + 1


class Axis(NamedTuple):
    """`size` evenly spaced windows along `length` cells. The first starts `before` cells ahead of the input."""

    length: int
    size: int
    kernel_size: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0

    @property
    def span(self) -> int:
        return span_of(self.kernel_size, self.dilation)

    @property
    def overhang(self) -> int:
        """How far the last window reaches past the input; negative if it stops short."""
        return self.start(self.size - 1) + self.span - self.length

    def start(self, window: int) -> int:
        """Where a window's first tap lies, which may be outside the input."""
        return window * self.stride - self.before

    def taps(self, window: int) -> range:
        """The taps of a window that land inside the input."""
        start = self.start(window)
        first, stop = ceil_div(-start, self.dilation), ceil_div(self.length - start, self.dilation)
        return range(max(first, 0), min(stop, self.kernel_size))

    def cells(self, window: int) -> range:
        """The cells that a window reads."""
        start, taps = self.start(window), self.taps(window)
        return range(start + taps.start * self.dilation, start + taps.stop * self.dilation, self.dilation)

    def centre(self, window: int) -> float:
        return self.start(window) + (self.span - 1) / 2

    @property
    def keeps_cells(self) -> bool:
        """Whether each cell gets a window, as in a filter. Its results then keep the cells' coordinates."""
        return self.size == self.length and self.stride == 1

    @property
    def has_empty_window(self) -> bool:
        """Whether some window has no tap inside the input."""
        if self.dilation == 1:
            return self.before >= self.kernel_size or self.start(self.size - 1) >= self.length or self.length < 1
        if not (self.taps(0) and self.taps(self.size - 1)):
            return True
        if self.dilation <= self.length:
            return False
        # Windows fall on the holes in a cycle, and at most `length` phases of it are hits.
        return not all(self.taps(window) for window in range(min(self.size, self.length + 1)))

    def trimmed(self) -> Axis:
        """The same cells for every window, without the outer taps that miss the input in all of them."""
        first, stop = self.taps(self.size - 1).start, self.taps(0).stop
        if first >= stop:
            return self
        kernel_size = stop - first
        return Axis(
            self.length,
            self.size,
            kernel_size,
            stride=self.stride if self.size > 1 else 1,
            dilation=self.dilation if kernel_size > 1 else 1,
            before=self.before - first * self.dilation,
        )


class AdaptiveAxis(NamedTuple):
    """`size` bins of uneven width that cover `length` cells."""

    length: int
    size: int

    @property
    def kernel_size(self) -> int:
        """The widest bin."""
        return ceil_div(self.length + self.size - math.gcd(self.length, self.size), self.size)

    @property
    def dilation(self) -> int:
        return 1

    @property
    def has_empty_window(self) -> bool:
        return False

    def start(self, window: int) -> int:
        return window * self.length // self.size

    def cells(self, window: int) -> range:
        return range(self.start(window), ceil_div((window + 1) * self.length, self.size))

    def centre(self, window: int) -> float:
        return (self.start(window) + ceil_div((window + 1) * self.length, self.size) - 1) / 2

    @property
    def keeps_cells(self) -> bool:
        return False


AnyAxis: TypeAlias = Axis | AdaptiveAxis


class Pooling(NamedTuple):
    """Windows fitted to an input: `axes[i]` runs along dimension `dims[i]`."""

    input_shape: Shape
    dims: tuple[int, ...]
    axes: tuple[AnyAxis, ...]

    @property
    def output_shape(self) -> Shape:
        return with_plane(self.input_shape, self.dims, tuple([axis.size for axis in self.axes]))

    @property
    def plane(self) -> Shape:
        return tuple(axis.length for axis in self.axes)

    @property
    def gradient(self) -> Spreading:
        return Spreading(self.output_shape, self.dims, self.plane, adds=True)

    @property
    def taps(self) -> int:
        """The taps of a whole window. They are numbered in row-major order, those outside the input included."""
        return math.prod(axis.kernel_size for axis in self.axes)

    @property
    def has_empty_window(self) -> bool:
        return any(axis.has_empty_window for axis in self.axes)


class Window(NamedTuple):
    """The checked arguments of `max_pool1d`, `2d` or `3d`, with one entry per pooled axis."""

    kernel_size: Shape
    stride: Shape
    padding: tuple[Sides, ...] | SamePadding
    dilation: Shape
    ceil_mode: bool

    @property
    def rank(self) -> int:
        return len(self.kernel_size)

    def sides(self, axis: int, length: int) -> Sides:
        """The padding before and after an axis of this length."""
        if not isinstance(self.padding, str):
            return self.padding[axis]
        stride, span = self.stride[axis], span_of(self.kernel_size[axis], self.dilation[axis])
        total = max((ceil_div(length, stride) - 1) * stride + span - length, 0)
        less, more = total // 2, total - total // 2
        return (less, more) if self.padding == "same" else (more, less)

    def size(self, axis: int, length: int) -> int:
        """How many windows an axis of this length has; below 1 if none fits."""
        stride = self.stride[axis]
        if isinstance(self.padding, str):
            return ceil_div(length, stride)
        before, after = self.padding[axis]
        room = length + before + after - span_of(self.kernel_size[axis], self.dilation[axis])
        if not self.ceil_mode:
            return room // stride + 1
        size = ceil_div(room, stride) + 1
        return size - 1 if (size - 1) * stride >= length + before else size

    def axis(self, axis: int, length: int) -> Axis:
        before, _ = self.sides(axis, length)
        return Axis(
            length, self.size(axis, length), self.kernel_size[axis], self.stride[axis], self.dilation[axis], before
        )

    def place(self, shape: Shape, dims: tuple[int, ...]) -> tuple[Axis, ...]:
        axes = tuple([self.axis(axis, shape[dim]) for axis, dim in enumerate(dims)])
        for axis in axes:
            if axis.size < 1:
                raise self._does_not_fit(shape, axes)
        return axes

    def _does_not_fit(self, shape: Shape, axes: tuple[Axis, ...]) -> PoolingError:
        key, text = "does_not_fit", "a {kernel} window" if self.rank > 1 else "a window of {kernel}"
        if max(self.dilation) > 1:
            key, text = "dilated_does_not_fit", text + " with dilation {dilation}, which spans {span},"
        text += " does not fit the " + ("{plane} planes" if self.rank > 1 else "{plane}-cell rows")
        text += " of input {shape}; use padding={padding} or a smaller kernel_size"
        needed = tuple(max(ceil_div(axis.span - axis.length, 2), 0) for axis in axes)
        padding = max(needed) if all(max(needed) < axis.span for axis in axes) else needed
        window = {"kernel": by(self.kernel_size), "dilation": by(self.dilation), "span": by(axis.span for axis in axes)}
        plane = by(axis.length for axis in axes)
        return PoolingError(Message(key, text, **window, plane=plane, shape=shape, padding=padding))


class Bins(NamedTuple):
    """The checked `output_size` of adaptive pooling. `None` keeps an axis."""

    sizes: tuple[int | None, ...]

    @property
    def rank(self) -> int:
        return len(self.sizes)

    def place(self, shape: Shape, dims: tuple[int, ...]) -> tuple[AnyAxis, ...]:
        return tuple([_bins(shape[dim], size) for dim, size in zip(dims, self.sizes, strict=True)])


class Placed(NamedTuple):
    """Windows that already have their places, as in a piece of a larger array."""

    axes: tuple[AnyAxis, ...]

    @property
    def rank(self) -> int:
        return len(self.axes)

    def place(self, shape: Shape, dims: tuple[int, ...]) -> tuple[AnyAxis, ...]:
        return self.axes


AnyWindow: TypeAlias = Window | Bins | Placed


def _bins(length: int, size: int | None) -> AnyAxis:
    if size is None:
        return Axis(length, length)
    if size == 0:
        return Axis(length, 0)
    if length % size == 0:
        return Axis(length, size, kernel_size=length // size, stride=length // size)
    return AdaptiveAxis(length, size)


class Spreading(NamedTuple):
    """A scatter of pooled values back to the cells that their indices name: a gradient, or unpooling."""

    pooled_shape: Shape
    dims: tuple[int, ...]
    plane: Shape
    adds: bool
    """Whether values sent to one cell are summed, as in a gradient. If not, the last stays."""

    @property
    def result_shape(self) -> Shape:
        return with_plane(self.pooled_shape, self.dims, self.plane)


def with_plane(shape: Shape, dims: tuple[int, ...], plane: Shape) -> Shape:
    """`shape` with the sizes at `dims` replaced by those of `plane`."""
    sizes = list(shape)
    for dim, size in zip(dims, plane, strict=True):
        sizes[dim] = size
    return tuple(sizes)


def dense_strides(shape: Shape, order: Sequence[int]) -> Shape:
    """The strides of an array without gaps, whose axes lie in this order from the outermost to the innermost."""
    strides, stride = [0] * len(shape), 1
    for dim in reversed(order):
        strides[dim] = stride
        stride *= max(shape[dim], 1)
    return tuple(strides)


def pooled_dims(shape: Shape, rank: int, channel_axis: int | None, axes: Shape | None = None) -> tuple[int, ...]:
    """`axes`, counted from the front. Without those, the last `rank` dimensions, skipping `channel_axis`."""
    ndim = len(shape)
    if axes is not None:
        dims = tuple([axis % ndim for axis in axes if -ndim <= axis < ndim])
        if len(set(dims)) < rank:
            raise PoolingError(
                f"axes={brief(axes)} must name {f'{rank} different axes' if rank > 1 else 'an axis'} of input {shape}; "
                f"its {ndim} axes count from 0, or back from -1"
            )
        return dims
    if channel_axis is None:
        if ndim < rank:
            text = (
                "{rank}-D pooling needs an input with at least {rank} {axes}, but its shape is {shape}; "
                "add an axis with input[None]"
            )
            raise PoolingError(
                Message("too_few_axes", text, rank=rank, axes="axes" if rank > 1 else "axis", shape=shape)
            )
        return tuple(range(ndim - rank, ndim))
    if not -ndim <= channel_axis < ndim:
        text = "channel_axis={axis} is not an axis of input {shape}; use one from {first} to {last}"
        raise PoolingError(
            Message("no_such_axis", text, axis=brief(channel_axis), shape=shape, first=-ndim, last=ndim - 1)
        )
    if ndim <= rank:
        text = (
            "{rank}-D pooling with channel_axis={axis} needs an input with at least {least} axes, "
            "but its shape is {shape}; leave channel_axis out if it has no channels"
        )
        raise PoolingError(
            Message("no_room_for_channels", text, rank=rank, axis=channel_axis, least=rank + 1, shape=shape)
        )
    return tuple(dim for dim in range(ndim) if dim != channel_axis % ndim)[-rank:]


def check_filled(shape: Shape, dims: tuple[int, ...]) -> None:
    for dim in dims:
        if shape[dim] == 0:
            text = "axis {axis} of input {shape} is pooled but empty; only the other axes may have size 0"
            raise PoolingError(Message("empty_axis", text, axis=dim, shape=shape))
