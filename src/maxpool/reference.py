"""A slow, simple version of each function in plain NumPy, to read and to check the kernels against.

It takes NumPy arrays and nested lists, and its results are C-contiguous. It shares the argument checks with the rest
of maxpool, but works out for itself which cells each window reads.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, SupportsIndex

from numpy.typing import ArrayLike, NDArray

from ._arrays.numpy import accept
from ._core import arguments, numpy_impl
from ._core.arguments import Axes, Marker, OutputSize, Padding, Size, UnpoolSizes
from ._core.errors import PoolingError
from ._core.geometry import Bins, Shape, Spreading, Window
from ._core.request import Request, Winners

__all__ = [
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "max_pool1d",
    "max_pool1d_backward",
    "max_pool2d",
    "max_pool2d_backward",
    "max_pool3d",
    "max_pool3d_backward",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
    "min_pool1d",
    "min_pool2d",
    "min_pool3d",
    "output_shape",
]


def max_pool1d(
    input: ArrayLike,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
    nodata: Marker = None,
) -> Any:
    """`maxpool.max_pool1d` in plain NumPy: the largest value in each window.

    >>> max_pool1d([1, 3, 2, 5], 2)
    array([3, 5])
    """
    sizes = kernel_size, stride, padding, dilation, ceil_mode
    return _pool(input, 1, sizes, return_indices, channel_axis, axes, nodata)


def max_pool2d(
    input: ArrayLike,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
    nodata: Marker = None,
) -> Any:
    """`maxpool.max_pool2d` in plain NumPy: the largest value in each window.

    >>> max_pool2d([[1, 3, 0], [4, 2, 5]], 2, stride=1)
    array([[4, 5]])
    """
    sizes = kernel_size, stride, padding, dilation, ceil_mode
    return _pool(input, 2, sizes, return_indices, channel_axis, axes, nodata)


def max_pool3d(
    input: ArrayLike,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
    nodata: Marker = None,
) -> Any:
    """`maxpool.max_pool3d` in plain NumPy: the largest value in each window.

    >>> max_pool3d([[[1, 3]], [[4, 2]]], (2, 1, 1))
    array([[[4, 3]]])
    """
    sizes = kernel_size, stride, padding, dilation, ceil_mode
    return _pool(input, 3, sizes, return_indices, channel_axis, axes, nodata)


def min_pool1d(
    input: ArrayLike,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
    nodata: Marker = None,
) -> Any:
    """`maxpool.min_pool1d` in plain NumPy: the smallest value in each window.

    >>> min_pool1d([1, 3, 2, 5], 2)
    array([1, 2])
    """
    sizes = kernel_size, stride, padding, dilation, ceil_mode
    return _pool(input, 1, sizes, return_indices, channel_axis, axes, nodata, True)


def min_pool2d(
    input: ArrayLike,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
    nodata: Marker = None,
) -> Any:
    """`maxpool.min_pool2d` in plain NumPy: the smallest value in each window.

    >>> min_pool2d([[1, 3, 0], [4, 2, 5]], 2, stride=1)
    array([[1, 0]])
    """
    sizes = kernel_size, stride, padding, dilation, ceil_mode
    return _pool(input, 2, sizes, return_indices, channel_axis, axes, nodata, True)


def min_pool3d(
    input: ArrayLike,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
    nodata: Marker = None,
) -> Any:
    """`maxpool.min_pool3d` in plain NumPy: the smallest value in each window.

    >>> min_pool3d([[[1, 3]], [[4, 2]]], (2, 1, 1))
    array([[[1, 2]]])
    """
    sizes = kernel_size, stride, padding, dilation, ceil_mode
    return _pool(input, 3, sizes, return_indices, channel_axis, axes, nodata, True)


def adaptive_max_pool1d(
    input: ArrayLike,
    output_size: OutputSize,
    return_indices: bool = False,
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
    nodata: Marker = None,
) -> Any:
    """`maxpool.adaptive_max_pool1d` in plain NumPy: the largest value in each of `output_size` bins.

    >>> adaptive_max_pool1d([1, 3, 4, 2, 0], 2)
    array([4, 4])
    """
    return _pool(input, 1, (output_size,), return_indices, channel_axis, axes, nodata)


def adaptive_max_pool2d(
    input: ArrayLike,
    output_size: OutputSize,
    return_indices: bool = False,
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
    nodata: Marker = None,
) -> Any:
    """`maxpool.adaptive_max_pool2d` in plain NumPy: the largest value in each of `output_size` bins.

    >>> adaptive_max_pool2d([[1, 3, 0], [4, 2, 5]], (1, None))
    array([[4, 3, 5]])
    """
    return _pool(input, 2, (output_size,), return_indices, channel_axis, axes, nodata)


def adaptive_max_pool3d(
    input: ArrayLike,
    output_size: OutputSize,
    return_indices: bool = False,
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
    nodata: Marker = None,
) -> Any:
    """`maxpool.adaptive_max_pool3d` in plain NumPy: the largest value in each of `output_size` bins.

    >>> adaptive_max_pool3d([[[1, 3]], [[4, 2]]], 1)
    array([[[4]]])
    """
    return _pool(input, 3, (output_size,), return_indices, channel_axis, axes, nodata)


def max_pool1d_backward(
    grad_output: ArrayLike,
    indices: ArrayLike,
    input_shape: Sequence[SupportsIndex],
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
) -> NDArray[Any]:
    """`maxpool.max_pool1d_backward` in plain NumPy: each output's gradient is added at its index.

    >>> max_pool1d_backward([0.5, 2.0], indices=[1, 1], input_shape=(3,))
    array([0. , 2.5, 0. ])
    """
    return _backward(1, grad_output, indices, input_shape, channel_axis, axes)


def max_pool2d_backward(
    grad_output: ArrayLike,
    indices: ArrayLike,
    input_shape: Sequence[SupportsIndex],
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
) -> NDArray[Any]:
    """`maxpool.max_pool2d_backward` in plain NumPy: each output's gradient is added at its index.

    >>> max_pool2d_backward([[0.5, 2.0]], indices=[[3, 5]], input_shape=(2, 3)).tolist()
    [[0.0, 0.0, 0.0], [0.5, 0.0, 2.0]]
    """
    return _backward(2, grad_output, indices, input_shape, channel_axis, axes)


def max_pool3d_backward(
    grad_output: ArrayLike,
    indices: ArrayLike,
    input_shape: Sequence[SupportsIndex],
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
) -> NDArray[Any]:
    """`maxpool.max_pool3d_backward` in plain NumPy: each output's gradient is added at its index.

    >>> max_pool3d_backward([[[0.5]]], indices=[[[1]]], input_shape=(2, 1, 1)).tolist()
    [[[0.0]], [[0.5]]]
    """
    return _backward(3, grad_output, indices, input_shape, channel_axis, axes)


def max_unpool1d(
    input: ArrayLike,
    indices: ArrayLike,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    output_size: Size | None = None,
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
) -> NDArray[Any]:
    """`maxpool.max_unpool1d` in plain NumPy: zeros, with each value put at its index.

    >>> max_unpool1d([3, 5], indices=[1, 3], kernel_size=2)
    array([0, 3, 0, 5])
    """
    return _unpool(1, input, indices, (kernel_size, stride, padding, output_size), channel_axis, axes)


def max_unpool2d(
    input: ArrayLike,
    indices: ArrayLike,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    output_size: Size | None = None,
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
) -> NDArray[Any]:
    """`maxpool.max_unpool2d` in plain NumPy: zeros, with each value put at its index.

    >>> max_unpool2d([[4]], indices=[[2]], kernel_size=2).tolist()
    [[0, 0], [4, 0]]
    """
    return _unpool(2, input, indices, (kernel_size, stride, padding, output_size), channel_axis, axes)


def max_unpool3d(
    input: ArrayLike,
    indices: ArrayLike,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    output_size: Size | None = None,
    *,
    channel_axis: SupportsIndex | None = None,
    axes: Axes = None,
) -> NDArray[Any]:
    """`maxpool.max_unpool3d` in plain NumPy: zeros, with each value put at its index.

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
    """`maxpool.output_shape`, found by counting the windows on each pooled axis.

    >>> output_shape((8, 3, 224, 224), 3, stride=2, padding=1)
    (8, 3, 112, 112)
    """
    window = arguments.parse_window(arguments.rank_of(axes), kernel_size, stride, padding, dilation, ceil_mode)
    request = Request(window, Winners.NONE, *arguments.parse_axes(window.rank, channel_axis, axes))
    shape = arguments.parse_shape("input_shape", input_shape)
    sizes = list(shape)
    for axis, dim in enumerate(_filled_dims(shape, request)):
        sizes[dim] = len(_window_starts(window, axis, shape, dim))
    return tuple(sizes)


def _window_starts(window: Window, axis: int, shape: Shape, dim: int) -> range:
    """The position at which each window starts. The input starts at 0, so padding has negative positions."""
    length, stride = shape[dim], window.stride[axis]
    span = window.dilation[axis] * (window.kernel_size[axis] - 1) + 1
    if isinstance(window.padding, str):
        # Each stride that begins in the input has a window. All move back by half of the last one's overhang.
        overhang = max(range(0, length, stride)[-1] + span - length, 0)
        before = overhang // 2 if window.padding == "same" else overhang - overhang // 2
        return range(-before, length - before, stride)
    before, after = window.padding[axis]
    end = length + after + (stride - 1 if window.ceil_mode else 0)
    starts = range(-before, min(end - span + 1, length), stride)
    if not starts:
        raise PoolingError(
            f"a window that spans {span} cells does not fit axis {dim} of input {shape}; "
            "use more padding or a smaller kernel_size"
        )
    return starts


def _window_cells(window: Window, axis: int, shape: Shape, dim: int) -> list[range]:
    kernel_size, dilation = window.kernel_size[axis], window.dilation[axis]
    windows = (
        range(start, start + kernel_size * dilation, dilation) for start in _window_starts(window, axis, shape, dim)
    )
    return [taps[bisect_left(taps, 0) : bisect_left(taps, shape[dim])] for taps in windows]


def _bin_cells(length: int, size: int | None) -> list[range]:
    bins = length if size is None else size
    return [range(i * length // bins, ((i + 1) * length + bins - 1) // bins) for i in range(bins)]


def _filled_dims(shape: Shape, request: Request) -> tuple[int, ...]:
    dims = request.dims(shape)
    if any(shape[dim] == 0 for dim in dims):
        raise PoolingError(f"a pooled axis of input {shape} is empty; only the other axes may have size 0")
    return dims


def _pool(input: ArrayLike, *options: Any) -> Any:
    request, array = arguments.parse_request(*options), accept(input, "input")
    window, dims = request.window, _filled_dims(array.shape, request)
    if isinstance(window, Bins):
        cells = [_bin_cells(array.shape[dim], size) for dim, size in zip(dims, window.sizes, strict=True)]
    else:
        assert isinstance(window, Window)
        cells = [_window_cells(window, axis, array.shape, dim) for axis, dim in enumerate(dims)]
    values, indices = numpy_impl.pool_cells(array, cells, request)
    return (values, indices) if request.winners else values


def _backward(
    rank: int, grad_output: ArrayLike, indices: ArrayLike, input_shape: Sequence[SupportsIndex], *where: Any
) -> NDArray[Any]:
    gradient, shape = accept(grad_output, "grad_output"), arguments.parse_shape("input_shape", input_shape)
    if gradient.dtype.kind == "b":
        raise TypeError("grad_output holds bool, which cannot be summed; convert it to a float type")
    spreading = arguments.gradient_spreading(rank, gradient.shape, shape, arguments.parse_axes(rank, *where))
    return _spread(gradient, indices, spreading)


def _unpool(rank: int, input: ArrayLike, indices: ArrayLike, sizes: UnpoolSizes, *where: Any) -> NDArray[Any]:
    values = accept(input, "input")
    spreading = arguments.unpool_spreading(rank, sizes, values.shape, arguments.parse_axes(rank, *where))
    return _spread(values, indices, spreading)


def _spread(values: NDArray[Any], indices: ArrayLike, spreading: Spreading) -> NDArray[Any]:
    indices = accept(indices, "indices")
    if indices.dtype.kind not in "iu":
        raise TypeError(f"indices holds {indices.dtype}; pass the integers that the pooling returned")
    if indices.shape != values.shape:
        raise PoolingError(
            f"indices {indices.shape} and their values {values.shape} differ in shape; "
            "pass the indices that the pooling returned"
        )
    numpy_impl.check_indices(indices, spreading.plane)
    return numpy_impl.spread(values, indices, spreading)
