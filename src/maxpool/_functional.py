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

# This caches the adapter's function and the parsed request. The key is the input's type and the serialised arguments.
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
    """The largest value in each window over the last axis. The arguments are those of `max_pool2d`.

    `output[i] = max(input[i * stride - padding + j * dilation] for j in range(kernel_size))`

    >>> max_pool1d([1, 3, 2, 5], 2)
    array([3, 5])
    """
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

    On each axis, output `i` reads the cells at `i * stride - padding + j * dilation` for `j` in `range(kernel_size)`,
    where they lie inside the input. The first of a tie wins, in row-major order, and NaN beats every number.

    >>> max_pool2d([[1, 3, 0], [4, 2, 5]], 2, stride=1, return_indices=True)
    (array([[4, 5]]), array([[3, 5]]))

    Args:
        input: A NumPy array, nested lists, a masked array, a tensor, a Dask array or an xarray object. The result is
            of the same kind.
        kernel_size: How many cells a window reads: one integer, or (rows, columns).
        stride: The step between windows; by default, `kernel_size`.
        padding: Cells around the input that never win: an integer, (rows, columns), ((top, bottom), (left, right)),
            "valid", "same" or "same_lower". "same" keeps the input's size only with `stride=1`.
        dilation: The step between the cells that a window reads.
        ceil_mode: Keep a last window that hangs over the edge.
        return_indices: Also return each winner's `row * width + column`, as int64.
        channel_axis: An axis to skip when choosing the pooled ones: -1 for an (H, W, C) photo, which is refused
            without this or `axes`.
        axes: The pooled axes, in the order of the sizes. For xarray, this and `channel_axis` may be names.
        nodata: Cells that equal this, and NaN, are missing and never win. A window with no other cell gives
            `nodata`, and index -1.
        out: An array to write the values into, which is then returned.

    Raises:
        TypeError: An argument has the wrong type.
        PoolingError: An argument's value is invalid, or the window does not fit the input.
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
    """The largest value in each window over the last three axes. `max_pool2d` has the formula and the arguments.

    >>> max_pool3d([[[1, 3]], [[4, 2]]], (2, 1, 1))
    array([[[4, 3]]])
    """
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
    """The smallest value in each window over the last axis. As in `max_pool2d`, NaN wins, and the first of a tie.

    >>> min_pool1d([1, 3, 2, 5], 2)
    array([1, 2])
    """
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
    """The smallest value in each window over the last two axes. As in `max_pool2d`, NaN wins, and the first of a tie.

    >>> min_pool2d([[1, 3, 0], [4, 2, 5]], 2, stride=1)
    array([[1, 0]])
    """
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
    """The smallest value in each window over the last three axes. As in `max_pool2d`, NaN wins, and the first of a tie.

    >>> min_pool3d([[[1, 3]], [[4, 2]]], (2, 1, 1))
    array([[[1, 2]]])
    """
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
    """The largest value in each of `output_size` bins over the last axis. `None` keeps an axis's length.

    On an axis of `n` cells, bin `i` of `m` is `input[floor(i * n / m) : ceil((i + 1) * n / m)]`.

    >>> adaptive_max_pool1d([1, 3, 4, 2, 0], 2)
    array([4, 4])
    """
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
    """The largest value in each of `output_size` bins over the last two axes. `None` keeps an axis's length.

    On an axis of `n` cells, bin `i` of `m` is `input[floor(i * n / m) : ceil((i + 1) * n / m)]`.

    >>> adaptive_max_pool2d([[1, 3, 0], [4, 2, 5]], (1, None))
    array([[4, 3, 5]])
    """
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
    """The largest value in each of `output_size` bins over the last three axes. `None` keeps an axis's length.

    On an axis of `n` cells, bin `i` of `m` is `input[floor(i * n / m) : ceil((i + 1) * n / m)]`.

    >>> adaptive_max_pool3d([[[1, 3]], [[4, 2]]], 1)
    array([[[4]]])
    """
    return _pool(input, out, 3, (output_size,), return_indices, channel_axis, axes, nodata)


def max_pool1d_backward(
    grad_output: Any,
    indices: Any,
    input_shape: Sequence[SupportsIndex],
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
) -> Any:
    """The gradient of 1-D pooling, adaptive or not: from zeros, `grad_input.flat[index] += grad` in each plane.

    >>> max_pool1d_backward([0.5, 2.0], indices=[1, 1], input_shape=(3,))
    array([0. , 2.5, 0. ])
    """
    return _backward(1, grad_output, indices, input_shape, channel_axis, axes)


def max_pool2d_backward(
    grad_output: Any,
    indices: Any,
    input_shape: Sequence[SupportsIndex],
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
) -> Any:
    """The gradient of 2-D pooling, adaptive or not: from zeros, `grad_input.flat[index] += grad` in each plane.

    >>> max_pool2d_backward([[0.5, 2.0]], indices=[[3, 5]], input_shape=(2, 3)).tolist()
    [[0.0, 0.0, 0.0], [0.5, 0.0, 2.0]]
    """
    return _backward(2, grad_output, indices, input_shape, channel_axis, axes)


def max_pool3d_backward(
    grad_output: Any,
    indices: Any,
    input_shape: Sequence[SupportsIndex],
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
) -> Any:
    """The gradient of 3-D pooling, adaptive or not: from zeros, `grad_input.flat[index] += grad` in each plane.

    >>> max_pool3d_backward([[[0.5]]], indices=[[[1]]], input_shape=(2, 1, 1)).tolist()
    [[[0.0]], [[0.5]]]
    """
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
    """Unpool the last axis: from zeros, `output.flat[index] = value` in each plane.

    If an index repeats, its last value stays. Index -1 is skipped.

    >>> max_unpool1d([3, 5], indices=[1, 3], kernel_size=2)
    array([0, 3, 0, 5])
    """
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
    """Unpool the last two axes: from zeros, `output.flat[index] = value` in each plane.

    If an index repeats, its last value stays. Index -1 is skipped.

    >>> max_unpool2d([[4]], indices=[[2]], kernel_size=2).tolist()
    [[0, 0], [4, 0]]
    """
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
    """Unpool the last three axes: from zeros, `output.flat[index] = value` in each plane.

    If an index repeats, its last value stays. Index -1 is skipped.

    >>> max_unpool3d([[[4]]], indices=[[[1]]], kernel_size=(2, 1, 1)).tolist()
    [[[0]], [[4]]]
    """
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
    """The shape that `max_pool2d` gives for an input of this shape. It pools as many axes as `axes` names.

    Each has `floor((length + 2 * padding - dilation * (kernel_size - 1) - 1) / stride) + 1` outputs. `ceil_mode` rounds
    up, but drops a last window that would start past the input.

    >>> output_shape((8, 3, 224, 224), 3, stride=2, padding=1)
    (8, 3, 112, 112)
    """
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
