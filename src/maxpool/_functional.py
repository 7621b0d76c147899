"""The public functions: each turns its arguments into a `Request`, and hands that to the adapter for its array.

Callers' type checkers read the overloads in `__init__.pyi`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from ._adapters import adapter_for, is_labelled, scriptable
from ._core.arguments import (
    Axes,
    Marker,
    OutputSize,
    Padding,
    Size,
    UnpoolSizes,
    gradient_spreading,
    is_plain,
    parse_axes,
    parse_request,
    parse_shape,
    rank_of,
    spelling,
    unpool_spreading,
)
from ._core.call import KEPT_CALLS
from ._core.errors import PoolingError
from ._core.request import Request
from ._core.tracers import holds, is_compiling, is_recorded

Axis: TypeAlias = SupportsIndex | str | None
_Key: TypeAlias = tuple[type, bytes | None]
_Known: TypeAlias = tuple[Callable[[Any, Request, Any], Any], Request]

# The adapter's function and the request, by the input's type and the arguments' spelling.
_known_calls: dict[_Key, _Known] = {}


@scriptable
def max_pool1d(
    input: Any,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    channel_axis: Axis = None,
    axes: Axes = None,
    nodata: Marker = None,
    out: Any = None,
) -> Any:
    """`max_pool2d` over the last axis."""
    sizes = kernel_size, stride, padding, dilation, ceil_mode
    return _pool(input, out, 1, sizes, return_indices, channel_axis, axes, nodata)


@scriptable
def max_pool2d(
    input: Any,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    channel_axis: Axis = None,
    axes: Axes = None,
    nodata: Marker = None,
    out: Any = None,
) -> Any:
    """The largest value in each window over the last two axes, bit for bit as torch gives it.

    Args:
        input: A NumPy array, nested lists, a masked array, a tensor, a Dask array or an xarray object. The result is
            of the same kind.
        kernel_size: The window's taps: one integer, or (rows, columns).
        stride: The step between windows; by default, `kernel_size`.
        padding: Cells around the input that never win: an integer, (rows, columns), ((top, bottom), (left, right)),
            "valid", "same" or "same_lower". "same" keeps the input's size only with `stride=1`.
        dilation: The step between a window's taps.
        ceil_mode: Keep a last window that hangs over the edge.
        return_indices: Also return each winner's `row * width + column`, as int64.
        channel_axis: An axis to skip when choosing the pooled ones: -1 for an (H, W, C) photo, which is refused
            without this or `axes`.
        axes: The pooled axes, in the order of the sizes. For xarray, this and `channel_axis` may be names.
        nodata: Cells that equal this, and NaN, are missing and never win. A window of them gives it, and index -1.
        out: An array that takes the values and is returned.

    Raises:
        TypeError: An argument has the wrong type.
        PoolingError: Any other refusal.
    """
    sizes = kernel_size, stride, padding, dilation, ceil_mode
    return _pool(input, out, 2, sizes, return_indices, channel_axis, axes, nodata)


@scriptable
def max_pool3d(
    input: Any,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    channel_axis: Axis = None,
    axes: Axes = None,
    nodata: Marker = None,
    out: Any = None,
) -> Any:
    """`max_pool2d` over the last three axes."""
    sizes = kernel_size, stride, padding, dilation, ceil_mode
    return _pool(input, out, 3, sizes, return_indices, channel_axis, axes, nodata)


def min_pool1d(
    input: Any,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    channel_axis: Axis = None,
    axes: Axes = None,
    nodata: Marker = None,
    out: Any = None,
) -> Any:
    """`max_pool1d` for the smallest value. Here too the first of equals wins, and so does NaN."""
    sizes = kernel_size, stride, padding, dilation, ceil_mode
    return _pool(input, out, 1, sizes, return_indices, channel_axis, axes, nodata, True)


def min_pool2d(
    input: Any,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    channel_axis: Axis = None,
    axes: Axes = None,
    nodata: Marker = None,
    out: Any = None,
) -> Any:
    """`max_pool2d` for the smallest value. Here too the first of equals wins, and so does NaN."""
    sizes = kernel_size, stride, padding, dilation, ceil_mode
    return _pool(input, out, 2, sizes, return_indices, channel_axis, axes, nodata, True)


def min_pool3d(
    input: Any,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    channel_axis: Axis = None,
    axes: Axes = None,
    nodata: Marker = None,
    out: Any = None,
) -> Any:
    """`max_pool3d` for the smallest value. Here too the first of equals wins, and so does NaN."""
    sizes = kernel_size, stride, padding, dilation, ceil_mode
    return _pool(input, out, 3, sizes, return_indices, channel_axis, axes, nodata, True)


@scriptable
def adaptive_max_pool1d(
    input: Any,
    output_size: OutputSize,
    return_indices: bool = False,
    *,
    channel_axis: Axis = None,
    axes: Axes = None,
    nodata: Marker = None,
    out: Any = None,
) -> Any:
    """The largest value in each of `output_size` bins over the last axis. `None` keeps an axis."""
    return _pool(input, out, 1, (output_size,), return_indices, channel_axis, axes, nodata)


@scriptable
def adaptive_max_pool2d(
    input: Any,
    output_size: OutputSize,
    return_indices: bool = False,
    *,
    channel_axis: Axis = None,
    axes: Axes = None,
    nodata: Marker = None,
    out: Any = None,
) -> Any:
    """The largest value in each of `output_size` bins over the last two axes. `None` keeps an axis."""
    return _pool(input, out, 2, (output_size,), return_indices, channel_axis, axes, nodata)


@scriptable
def adaptive_max_pool3d(
    input: Any,
    output_size: OutputSize,
    return_indices: bool = False,
    *,
    channel_axis: Axis = None,
    axes: Axes = None,
    nodata: Marker = None,
    out: Any = None,
) -> Any:
    """The largest value in each of `output_size` bins over the last three axes. `None` keeps an axis."""
    return _pool(input, out, 3, (output_size,), return_indices, channel_axis, axes, nodata)


def max_pool1d_backward(
    grad_output: Any,
    indices: Any,
    input_shape: Sequence[SupportsIndex],
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
) -> Any:
    """The gradient of 1-D pooling, adaptive or not: each output adds its gradient to the cell that won."""
    return _backward(1, grad_output, indices, input_shape, channel_axis, axes)


def max_pool2d_backward(
    grad_output: Any,
    indices: Any,
    input_shape: Sequence[SupportsIndex],
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
) -> Any:
    """The gradient of 2-D pooling, adaptive or not: each output adds its gradient to the cell that won."""
    return _backward(2, grad_output, indices, input_shape, channel_axis, axes)


def max_pool3d_backward(
    grad_output: Any,
    indices: Any,
    input_shape: Sequence[SupportsIndex],
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
) -> Any:
    """The gradient of 3-D pooling, adaptive or not: each output adds its gradient to the cell that won."""
    return _backward(3, grad_output, indices, input_shape, channel_axis, axes)


@scriptable
def max_unpool1d(
    input: Any,
    indices: Any,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    output_size: Size | None = None,
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
) -> Any:
    """Zeros, with each value put at its index over the last axis. Of duplicates the last wins; -1 is skipped."""
    return _unpool(1, input, indices, (kernel_size, stride, padding, output_size), channel_axis, axes)


@scriptable
def max_unpool2d(
    input: Any,
    indices: Any,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    output_size: Size | None = None,
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
) -> Any:
    """Zeros, with each value put at its index over the last two axes. Of duplicates the last wins; -1 is skipped."""
    return _unpool(2, input, indices, (kernel_size, stride, padding, output_size), channel_axis, axes)


@scriptable
def max_unpool3d(
    input: Any,
    indices: Any,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    output_size: Size | None = None,
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
) -> Any:
    """Zeros, with each value put at its index over the last three axes. Of duplicates the last wins; -1 is skipped."""
    return _unpool(3, input, indices, (kernel_size, stride, padding, output_size), channel_axis, axes)


def output_shape(
    input_shape: Sequence[SupportsIndex],
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
) -> tuple[int, ...]:
    """The shape that `max_pool2d` gives for an input of this shape. It pools as many axes as `axes` names."""
    sizes = kernel_size, stride, padding, dilation, ceil_mode
    request = parse_request(rank_of(axes), sizes, False, channel_axis, axes)
    return request.fit(parse_shape("input_shape", input_shape)).output_shape


def _pool(input: Any, out: Any, *arguments: Any) -> Any:
    """`arguments` are those of `parse_request`."""
    key = None if is_compiling() else (type(input), spelling(arguments))
    if key is None or (known := _known_calls.get(key)) is None:
        if is_recorded(input, arguments):
            from ._torch.fallback import recorded

            return recorded.pool(input, out, *arguments)
        if is_labelled(input):
            from ._arrays import xarray

            return xarray.pool(input, out, *arguments)
        rank, sizes, *options = arguments
        known = adapter_for(input).pool, parse_request(rank, _readable(sizes), *options)
        if key is not None and is_plain(arguments):
            _remember(key, known)
    pool, request = known
    if out is not None and request.winners:
        raise PoolingError("out= takes the values alone and cannot go with return_indices=True; leave one of them out")
    return pool(input, request, out)


def _readable(sizes: Any) -> Any:
    if not (is_compiling() and holds(sizes, np.ndarray)):
        return sizes
    from ._torch.numpy_sizes import as_constants

    return as_constants(sizes)


def _remember(key: _Key, known: _Known) -> None:
    if len(_known_calls) >= KEPT_CALLS:
        _known_calls.clear()
    _known_calls[key] = known


def _backward(rank: int, grad_output: Any, indices: Any, input_shape: Sequence[SupportsIndex], *where: Any) -> Any:
    adapter = adapter_for(grad_output)
    values, indices = adapter.accept(grad_output, "grad_output"), adapter.accept(indices, "indices")
    shape = _common_shape("grad_output", values, indices)
    spreading = gradient_spreading(rank, shape, parse_shape("input_shape", input_shape), parse_axes(rank, *where))
    return adapter.spread(values, indices, spreading)


def _unpool(
    rank: int, input: Any, indices: Any, sizes: UnpoolSizes, channel_axis: SupportsIndex | None, axes: Axes
) -> Any:
    if is_recorded(input):
        from ._torch.fallback import recorded

        return recorded.max_unpool(rank, input, indices, sizes, channel_axis=channel_axis, axes=axes)
    adapter = adapter_for(input)
    values, indices = adapter.accept(input, "input"), adapter.accept(indices, "indices")
    shape = _common_shape("input", values, indices)
    spreading = unpool_spreading(rank, _readable(sizes), shape, parse_axes(rank, channel_axis, axes))
    return adapter.spread(values, indices, spreading)


def _common_shape(name: str, values: Any, indices: Any) -> tuple[int, ...]:
    shape = tuple(values.shape)
    if tuple(indices.shape) != shape:
        raise PoolingError(
            f"indices {tuple(indices.shape)} and {name} {shape} differ in shape; pass the indices that the pooling "
            "returned"
        )
    return shape
