"""The shapes and strides of results. The sizes may be symbolic, so each comparison here can become a guard."""

from __future__ import annotations

from torch import Tensor

from .. import _cpu
from .._core.geometry import Bins, Shape, Window, pooled_dims, with_plane


def is_channels_last(shape: Shape, strides: Shape, rank: int) -> bool:
    """Whether torch's `suggest_memory_format`, which Python cannot call, puts this pooling's channels last."""
    if rank == 1 or len(shape) != rank + 2 or strides[1] == 0:
        return False
    least = 0
    for dim in _innermost_first(len(shape), channels_last=True):
        # Where the strides suit both formats, as in a batch of single cells, torch says planar.
        if shape[dim] == 0 or strides[dim] < least or (dim == 0 and least == strides[1]):
            return False
        least = strides[dim] * shape[dim]
    return True


def dense_strides(shape: Shape, channels_last: bool) -> Shape:
    return _cpu.dense_strides(shape, _innermost_first(len(shape), channels_last)[::-1])


def laid_out(tensor: Tensor, channels_last: bool) -> Tensor:
    """The tensor in that format, by operators that every transform has: `vmap` knows no `memory_format`."""
    last = tensor.dim() - 1
    return tensor.movedim(1, last).contiguous().movedim(last, 1) if channels_last else tensor.contiguous()


def pooled_shape(shape: Shape, window: Window | Bins, channel_axis: int | None) -> Shape:
    """`window.fit(...).output_shape`, without the comparisons that would tie a compiled graph to some sizes."""
    dims = pooled_dims(shape, window.rank, channel_axis)
    if isinstance(window, Bins):
        plane = [shape[dim] if size is None else size for dim, size in zip(dims, window.sizes, strict=True)]
    else:
        plane = [window.size(axis, shape[dim]) for axis, dim in enumerate(dims)]
    if any(shape[dim] < 1 or size < 1 for dim, size in zip(dims, plane, strict=True)):
        return window.fit(tuple([int(size) for size in shape]), channel_axis).output_shape
    return with_plane(shape, dims, tuple(plane))


def _innermost_first(ndim: int, channels_last: bool) -> list[int]:
    return [1, *range(ndim - 1, 1, -1), 0] if channels_last else list(range(ndim - 1, -1, -1))
