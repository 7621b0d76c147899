"""The shapes and strides of results. The sizes may be symbolic, so each comparison here can become a guard."""

from __future__ import annotations

from torch import Tensor

from .._core.geometry import Bins, Order, Shape, Window, with_plane
from .._core.request import Request


def is_channels_last(shape: Shape, strides: Shape, rank: int) -> bool:
    """Whether torch's `suggest_memory_format`, which Python cannot call, puts this pooling's channels last."""
    if rank == 1 or len(shape) != rank + 2 or strides[1] == 0:
        return False
    least = 0
    for dim in format_order(len(shape), channels_last=True)[::-1]:
        # Where the strides suit both formats, as in a batch of single cells, torch says planar.
        if shape[dim] == 0 or strides[dim] < least or (dim == 0 and least == strides[1]):
            return False
        least = strides[dim] * shape[dim]
    return True


def is_channels_last_row(shape: Shape, strides: Shape) -> bool:
    """The same for 1-D pooling, which torch runs as 2-D pooling of planes with one row."""
    return is_channels_last((*shape[:-1], 1, shape[-1]), (*strides[:-1], shape[-1] * strides[-1], strides[-1]), 2)


def is_channels_last_volume(input: Tensor) -> bool:
    """Whether a volume without a batch axis is dense and has its channels last."""
    return not input.is_contiguous() and input.movedim(0, -1).is_contiguous()


def format_order(ndim: int, channels_last: bool) -> Order:
    return (0, *range(2, ndim), 1) if channels_last else tuple(range(ndim))


def axis_order(shape: Shape, strides: Shape, rank: int) -> Order:
    """The order in memory of the result's axes, for an input with these strides."""
    return format_order(len(shape), is_channels_last(shape, strides, rank))


def torch_axis_orders(request: Request, input: Tensor, needs_grad: bool) -> tuple[Order, Order]:
    """How torch lays out the result and the gradient. A later `view` or a seeded dropout depends on that."""
    shape, strides, planar = input.shape, input.stride(), format_order(input.dim(), channels_last=False)
    rank = request.window.rank
    if rank == 3 and isinstance(request.window, Bins):
        return planar, planar
    if rank == 3 and input.dim() == 4 and is_channels_last_volume(input):
        return (1, 2, 3, 0), planar
    if rank == 1:
        order = format_order(input.dim(), needs_grad and is_channels_last_row(shape, strides))
    else:
        order = axis_order(shape, strides, rank)
    return order, order


def laid_out(tensor: Tensor, order: Order) -> Tensor:
    """The tensor in that order, by operators that every transform has: `vmap` knows no `memory_format`."""
    if order == format_order(len(order), channels_last=False):
        return tensor.contiguous()
    return tensor.permute(order).contiguous().permute([order.index(dim) for dim in range(len(order))])


def pooled_shape(shape: Shape, request: Request) -> Shape:
    """`request.fit(shape).output_shape`, without the comparisons that would tie a compiled graph to some sizes."""
    window, dims = request.window, request.dims(shape)
    if isinstance(window, Bins):
        plane = [shape[dim] if size is None else size for dim, size in zip(dims, window.sizes, strict=True)]
    else:
        assert isinstance(window, Window)
        plane = [window.size(axis, shape[dim]) for axis, dim in enumerate(dims)]
    if any(shape[dim] < 1 or size < 1 for dim, size in zip(dims, plane, strict=True)):
        return request.fit(tuple([int(size) for size in shape])).output_shape
    return with_plane(shape, dims, tuple(plane))
