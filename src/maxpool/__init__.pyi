# Tensors, Dask and xarray are recognised by their methods: an import that is not installed would turn into `Any`, and
# its overload would swallow every call. The formatter would give each parameter a line of its own.
# fmt: off
from collections.abc import Sequence
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypeVar

from . import ndimage as ndimage
from . import nn as nn
from . import reference as reference
from ._core.arguments import Axes, Marker, OutputSize, Padding, Size
from ._core.errors import PoolingError as PoolingError
from ._cpu import get_num_threads as get_num_threads
from ._cpu import set_num_threads as set_num_threads
from ._functional import output_shape as output_shape
from ._patch import compare as compare
from ._patch import patch as patch
from ._teaching import explain as explain
from ._teaching import preview as preview

_S = TypeVar("_S", bound=np.generic, default=Any)
_T = TypeVar("_T")
_T_co = TypeVar("_T_co", covariant=True)
_D = TypeVar("_D", bound=_DaskArray | _Labelled)
_X = TypeVar("_X", bound=_Labelled)
_M = TypeVar("_M", bound=np.ma.MaskedArray[Any, Any])
_Array: TypeAlias = NDArray[_S] | Sequence[Any]
_Axis: TypeAlias = SupportsIndex | str | None

class _Tensor(Protocol[_T_co]):
    # This gives a plain tensor for a parameter too, as pooling does.
    def detach(self) -> _T_co: ...

class _DaskArray(Protocol):
    def compute_chunk_sizes(self) -> Any: ...

class _Labelled(Protocol):
    # These answer to any attribute, a tensor's too, so their overloads come first.
    @property
    def xindexes(self) -> Any: ...

class _Pool(Protocol):
    @overload
    def __call__(
        self, input: _M, kernel_size: Size, stride: Size | None = ..., padding: Padding = ...,
        dilation: Size = ..., ceil_mode: bool = ..., return_indices: Literal[False] = ..., *, channel_axis: _Axis = ...,
        axes: Axes = ..., nodata: Marker = ..., out: None = ...,
    ) -> _M: ...
    @overload
    def __call__(
        self, input: _M, kernel_size: Size, stride: Size | None = ..., padding: Padding = ...,
        dilation: Size = ..., ceil_mode: bool = ..., return_indices: Literal[True] = ..., *, channel_axis: _Axis = ...,
        axes: Axes = ..., nodata: Marker = ..., out: None = ...,
    ) -> tuple[_M, NDArray[np.int64]]: ...
    @overload
    def __call__(
        self, input: _M, kernel_size: Size, stride: Size | None = ..., padding: Padding = ...,
        dilation: Size = ..., ceil_mode: bool = ..., return_indices: bool = ..., *, channel_axis: _Axis = ...,
        axes: Axes = ..., nodata: Marker = ..., out: None = ...,
    ) -> _M | tuple[_M, NDArray[np.int64]]: ...
    @overload
    def __call__(
        self, input: _Array[_S], kernel_size: Size, stride: Size | None = ..., padding: Padding = ...,
        dilation: Size = ..., ceil_mode: bool = ..., return_indices: Literal[False] = ..., *, channel_axis: _Axis = ...,
        axes: Axes = ..., nodata: Marker = ..., out: NDArray[_S] | None = ...,
    ) -> NDArray[_S]: ...
    @overload
    def __call__(
        self, input: _Array[_S], kernel_size: Size, stride: Size | None = ..., padding: Padding = ...,
        dilation: Size = ..., ceil_mode: bool = ..., return_indices: Literal[True] = ..., *, channel_axis: _Axis = ...,
        axes: Axes = ..., nodata: Marker = ..., out: None = ...,
    ) -> tuple[NDArray[_S], NDArray[np.int64]]: ...
    @overload
    def __call__(
        self, input: _Array[_S], kernel_size: Size, stride: Size | None = ..., padding: Padding = ...,
        dilation: Size = ..., ceil_mode: bool = ..., return_indices: bool = ..., *, channel_axis: _Axis = ...,
        axes: Axes = ..., nodata: Marker = ..., out: NDArray[_S] | None = ...,
    ) -> NDArray[_S] | tuple[NDArray[_S], NDArray[np.int64]]: ...
    @overload
    def __call__(
        self, input: _D, kernel_size: Size, stride: Size | None = ..., padding: Padding = ...,
        dilation: Size = ..., ceil_mode: bool = ..., return_indices: Literal[False] = ..., *, channel_axis: _Axis = ...,
        axes: Axes = ..., nodata: Marker = ..., out: None = ...,
    ) -> _D: ...
    @overload
    def __call__(
        self, input: _D, kernel_size: Size, stride: Size | None = ..., padding: Padding = ...,
        dilation: Size = ..., ceil_mode: bool = ..., return_indices: Literal[True] = ..., *, channel_axis: _Axis = ...,
        axes: Axes = ..., nodata: Marker = ..., out: None = ...,
    ) -> tuple[_D, _D]: ...
    @overload
    def __call__(
        self, input: _D, kernel_size: Size, stride: Size | None = ..., padding: Padding = ...,
        dilation: Size = ..., ceil_mode: bool = ..., return_indices: bool = ..., *, channel_axis: _Axis = ...,
        axes: Axes = ..., nodata: Marker = ..., out: None = ...,
    ) -> _D | tuple[_D, _D]: ...
    @overload
    def __call__(
        self, input: _Tensor[_T], kernel_size: Size, stride: Size | None = ..., padding: Padding = ...,
        dilation: Size = ..., ceil_mode: bool = ..., return_indices: Literal[False] = ..., *, channel_axis: _Axis = ...,
        axes: Axes = ..., nodata: Marker = ..., out: _T | None = ...,
    ) -> _T: ...
    @overload
    def __call__(
        self, input: _Tensor[_T], kernel_size: Size, stride: Size | None = ..., padding: Padding = ...,
        dilation: Size = ..., ceil_mode: bool = ..., return_indices: Literal[True] = ..., *, channel_axis: _Axis = ...,
        axes: Axes = ..., nodata: Marker = ..., out: None = ...,
    ) -> tuple[_T, _T]: ...
    @overload
    def __call__(
        self, input: _Tensor[_T], kernel_size: Size, stride: Size | None = ..., padding: Padding = ...,
        dilation: Size = ..., ceil_mode: bool = ..., return_indices: bool = ..., *, channel_axis: _Axis = ...,
        axes: Axes = ..., nodata: Marker = ..., out: _T | None = ...,
    ) -> _T | tuple[_T, _T]: ...

class _AdaptivePool(Protocol):
    @overload
    def __call__(
        self, input: _M, output_size: OutputSize, return_indices: Literal[False] = ...,
        *, channel_axis: _Axis = ..., axes: Axes = ..., nodata: Marker = ..., out: None = ...,
    ) -> _M: ...
    @overload
    def __call__(
        self, input: _M, output_size: OutputSize, return_indices: Literal[True] = ...,
        *, channel_axis: _Axis = ..., axes: Axes = ..., nodata: Marker = ..., out: None = ...,
    ) -> tuple[_M, NDArray[np.int64]]: ...
    @overload
    def __call__(
        self, input: _M, output_size: OutputSize, return_indices: bool = ...,
        *, channel_axis: _Axis = ..., axes: Axes = ..., nodata: Marker = ..., out: None = ...,
    ) -> _M | tuple[_M, NDArray[np.int64]]: ...
    @overload
    def __call__(
        self, input: _Array[_S], output_size: OutputSize, return_indices: Literal[False] = ...,
        *, channel_axis: _Axis = ..., axes: Axes = ..., nodata: Marker = ..., out: NDArray[_S] | None = ...,
    ) -> NDArray[_S]: ...
    @overload
    def __call__(
        self, input: _Array[_S], output_size: OutputSize, return_indices: Literal[True] = ...,
        *, channel_axis: _Axis = ..., axes: Axes = ..., nodata: Marker = ..., out: None = ...,
    ) -> tuple[NDArray[_S], NDArray[np.int64]]: ...
    @overload
    def __call__(
        self, input: _Array[_S], output_size: OutputSize, return_indices: bool = ...,
        *, channel_axis: _Axis = ..., axes: Axes = ..., nodata: Marker = ..., out: NDArray[_S] | None = ...,
    ) -> NDArray[_S] | tuple[NDArray[_S], NDArray[np.int64]]: ...
    @overload
    def __call__(
        self, input: _X, output_size: OutputSize, return_indices: Literal[False] = ...,
        *, channel_axis: _Axis = ..., axes: Axes = ..., nodata: Marker = ..., out: None = ...,
    ) -> _X: ...
    @overload
    def __call__(
        self, input: _X, output_size: OutputSize, return_indices: Literal[True] = ...,
        *, channel_axis: _Axis = ..., axes: Axes = ..., nodata: Marker = ..., out: None = ...,
    ) -> tuple[_X, _X]: ...
    @overload
    def __call__(
        self, input: _X, output_size: OutputSize, return_indices: bool = ...,
        *, channel_axis: _Axis = ..., axes: Axes = ..., nodata: Marker = ..., out: None = ...,
    ) -> _X | tuple[_X, _X]: ...
    @overload
    def __call__(
        self, input: _Tensor[_T], output_size: OutputSize, return_indices: Literal[False] = ...,
        *, channel_axis: _Axis = ..., axes: Axes = ..., nodata: Marker = ..., out: _T | None = ...,
    ) -> _T: ...
    @overload
    def __call__(
        self, input: _Tensor[_T], output_size: OutputSize, return_indices: Literal[True] = ...,
        *, channel_axis: _Axis = ..., axes: Axes = ..., nodata: Marker = ..., out: None = ...,
    ) -> tuple[_T, _T]: ...
    @overload
    def __call__(
        self, input: _Tensor[_T], output_size: OutputSize, return_indices: bool = ...,
        *, channel_axis: _Axis = ..., axes: Axes = ..., nodata: Marker = ..., out: _T | None = ...,
    ) -> _T | tuple[_T, _T]: ...

class _Backward(Protocol):
    @overload
    def __call__(
        self, grad_output: _Array[_S], indices: _Array, input_shape: Sequence[SupportsIndex],
        *, channel_axis: _Axis = ..., axes: Axes = ...,
    ) -> NDArray[_S]: ...
    @overload
    def __call__(
        self, grad_output: _Tensor[_T], indices: _Tensor[_T], input_shape: Sequence[SupportsIndex],
        *, channel_axis: _Axis = ..., axes: Axes = ...,
    ) -> _T: ...

class _Unpool(Protocol):
    @overload
    def __call__(
        self, input: _Array[_S], indices: _Array, kernel_size: Size, stride: Size | None = ...,
        padding: Padding = ..., output_size: Size | None = ..., *, channel_axis: _Axis = ..., axes: Axes = ...,
    ) -> NDArray[_S]: ...
    @overload
    def __call__(
        self, input: _Tensor[_T], indices: _Tensor[_T], kernel_size: Size, stride: Size | None = ...,
        padding: Padding = ..., output_size: Size | None = ..., *, channel_axis: _Axis = ..., axes: Axes = ...,
    ) -> _T: ...

max_pool1d: _Pool
max_pool2d: _Pool
max_pool3d: _Pool
min_pool1d: _Pool
min_pool2d: _Pool
min_pool3d: _Pool
adaptive_max_pool1d: _AdaptivePool
adaptive_max_pool2d: _AdaptivePool
adaptive_max_pool3d: _AdaptivePool
max_pool1d_backward: _Backward
max_pool2d_backward: _Backward
max_pool3d_backward: _Backward
max_unpool1d: _Unpool
max_unpool2d: _Unpool
max_unpool3d: _Unpool
