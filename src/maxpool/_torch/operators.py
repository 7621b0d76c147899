"""Our kernels as the operators `torch.ops.maxpool.*`, for compiled graphs and some calls in checkpoints.

An operator cannot take a `Request`, so it is passed as a string, a list of sizes that may be symbolic, and its options.
"""

import marshal
import math
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.library import custom_op

from .. import _cpu, _gpu
from .._core.arguments import parse_axes, parse_bins, parse_nodata, parse_shape, parse_window
from .._core.call import KEPT_CALLS
from .._core.errors import PoolingError
from .._core.geometry import MOST_TAPS_IN_A_BYTE, Bins, Order, Shape, Spreading, Window, dense_strides, with_plane
from .._core.request import Request, Winners
from . import counts, eager
from .elements import check_element
from .fallback import indexing
from .layout import axis_order, format_order, is_channels_last, pooled_shape

Axes: TypeAlias = Sequence[int] | None
Marker: TypeAlias = int | float | bool | None

# Inductor runs convolutions channels-last. By default it would transpose before and after each of our operators.
_operator: Any = partial(custom_op, mutates_args=(), tags=(torch.Tag.flexible_layout,))
_WINDOWS = "str kind, SymInt[] sizes, SymInt? channel_axis, SymInt[]? axes"
_POOLING = f"Tensor input, {_WINDOWS}, Scalar? nodata, bool is_minimum"


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def has_kernels() -> bool:
    return _cpu.can_compile()


def pool(input: Tensor, request: Request) -> Any:
    pooled_shape(tuple(input.shape), request)  # Dynamo would wrap a refusal that came from the operator.
    operator, arguments = pooling_call(request, input.requires_grad and torch.is_grad_enabled())
    pooled = operator(input, *arguments)
    return pooled[0] if isinstance(pooled, tuple) and request.winners is Winners.NONE else pooled


def pooling_call(request: Request, needs_grad: bool) -> tuple[Any, tuple[Any, ...]]:
    """The operator, and its arguments after the input. If a gradient is needed, it returns the winners too."""
    if request.winners is Winners.NONE and not needs_grad:
        return torch.ops.maxpool.pool.default, _encode(request)
    taps = request.winners is Winners.NONE and request.nodata is None
    return torch.ops.maxpool.pool_with_winners.default, (*_encode(request), taps)


def spread(values: Tensor, indices: Tensor, spreading: Spreading, order: Order) -> Any:
    channels_last = order != format_order(len(order), channels_last=False)
    return _spread(values, indices, list(spreading.dims), list(spreading.plane), spreading.adds, channels_last)


def _run_pooling(input: Tensor, *arguments: Any) -> Any:
    request = _checked(input, *arguments)
    counts.count_taken(is_compiled=True)
    return eager.pool(input.detach(), request)


def _fake_pooling(input: Tensor, *arguments: Any) -> Any:
    request = _decode(*arguments)
    order = axis_order(input.shape, input.stride(), request.window.rank)
    values = _empty(input, pooled_shape(input.shape, request), order)
    if not request.winners:
        return values
    return values, values.new_empty_strided(values.shape, values.stride(), dtype=eager.WINNER_TYPES[request.winners])


def _run_scatter(gradient: Tensor, winners: Tensor, *arguments: Any) -> Tensor:
    *windows, input_shape, channels_last = arguments
    request = _checked(gradient, *windows, None, False, winners.dtype == torch.uint8)
    shape, order = parse_shape("input_shape", input_shape), _result_order(winners, channels_last, request.window.rank)
    call = eager.bind_gradient(request, gradient.dtype, shape, order, eager.gpu_of(gradient))
    return eager.input_gradient(call, gradient, winners)


def _fake_scatter(gradient: Tensor, winners: Tensor, *arguments: Any) -> Tensor:
    *windows, input_shape, channels_last = arguments
    return _empty(gradient, tuple(input_shape), _result_order(winners, channels_last, _decode(*windows).window.rank))


def _result_order(pooled: Tensor, channels_last: bool, rank: int) -> Order:
    """`channels_last` is what the graph was traced with. `pooled` shows if Inductor has since chosen that layout."""
    return format_order(pooled.dim(), channels_last or is_channels_last(pooled.shape, pooled.stride(), rank))


def _run_spread(
    values: Tensor, indices: Tensor, dims: Sequence[int], plane: Sequence[int], add: bool, channels_last: bool
) -> Tensor:
    check_element(values, "input")
    if indices.dtype != torch.int64 or indices.shape != values.shape:
        raise PoolingError(f"indices must be int64 and have the values' shape {tuple(values.shape)}")
    if not 1 <= len(dims) == len(plane) == len(set(dims) & set(range(values.dim()))) <= 3:
        raise PoolingError(f"dims={list(dims)} must be one to three axes of {tuple(values.shape)}, each with a size")
    spreading = Spreading(tuple(values.shape), tuple(dims), parse_shape("plane", plane), add)
    counts.count_taken(is_compiled=True)
    result: Tensor = eager.spread(
        values.detach(), indices, spreading, _result_order(indices if add else values, channels_last, len(dims))
    )
    return result


def _fake_spread(
    values: Tensor, indices: Tensor, dims: Sequence[int], plane: Sequence[int], add: bool, channels_last: bool
) -> Tensor:
    shape = with_plane(values.shape, tuple(dims), tuple(plane))
    return _empty(values, shape, _result_order(indices if add else values, channels_last, len(dims)))


def _save_winners(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    input, *windows, _, _, _ = inputs  # Backward does not depend on nodata or is_minimum.
    channels_last = is_channels_last(input.shape, input.stride(), _decode(*windows).window.rank)
    ctx.origin = (*windows, input.shape, channels_last)
    ctx.save_for_backward(output[1])


def _pool_gradient(ctx: Any, gradient: Tensor, _: Any) -> tuple[Any, ...]:
    return _scatter(gradient, *ctx.saved_tensors, *ctx.origin), *[None] * 7


def _save_scattered(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.origin = inputs[2:-1]
    ctx.save_for_backward(inputs[1])


def _scatter_gradient(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
    (winners,), (*windows, input_shape) = ctx.saved_tensors, ctx.origin
    pooling = _decode(*windows).fit(tuple(input_shape))
    return indexing.take(gradient, indexing.indices_of(winners, pooling), pooling.dims, 0), *[None] * 7


def _save_indices(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.dims = tuple(inputs[2])
    ctx.save_for_backward(inputs[1])


def _spread_gradient(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
    return indexing.take(gradient, ctx.saved_tensors[0], ctx.dims, 0), *[None] * 5


_pool = _operator("maxpool::pool", _run_pooling, schema=f"({_POOLING}) -> Tensor")
_pool_with_winners = _operator(
    "maxpool::pool_with_winners", _run_pooling, schema=f"({_POOLING}, bool taps) -> (Tensor, Tensor)"
)
_scatter = _operator(
    "maxpool::scatter",
    _run_scatter,
    schema=f"(Tensor gradient, Tensor winners, {_WINDOWS}, SymInt[] input_shape, bool channels_last) -> Tensor",
)
_spread = _operator("maxpool::spread", _run_spread, device_types="cpu")

_pool.register_fake(_fake_pooling)
_pool_with_winners.register_fake(_fake_pooling)
_scatter.register_fake(_fake_scatter)
_spread.register_fake(_fake_spread)
_pool_with_winners.register_autograd(_pool_gradient, setup_context=_save_winners)
_scatter.register_autograd(_scatter_gradient, setup_context=_save_scattered)
_spread.register_autograd(_spread_gradient, setup_context=_save_indices)


def _encode(request: Request) -> tuple[str, list[int], int | None, Axes, Marker, bool]:
    window, _, channel_axis, axes, nodata, is_minimum = request
    options = channel_axis, None if axes is None else list(axes), None if nodata is None else nodata.value, is_minimum
    if isinstance(window, Bins):
        return "adaptive", [-1 if size is None else size for size in window.sizes], *options
    assert isinstance(window, Window)
    sizes = [*window.kernel_size, *window.stride, *window.dilation]
    if isinstance(window.padding, str):
        return window.padding, sizes, *options
    sizes += [before for before, _ in window.padding] + [after for _, after in window.padding]
    return "ceil" if window.ceil_mode else "floor", sizes, *options


def _decode(kind: Any, sizes: Sequence[int], channel_axis: int | None, axes: Axes, *options: Any) -> Request:
    """Where the windows lie, and which winners are kept. `options` may be nodata, is_minimum and taps."""
    window = _decode_window(kind, sizes)
    winners = Winners.INDICES if len(options) == 3 else Winners.NONE
    # The taps of bins vary with the input's size, and a graph's types must not.
    if winners and options[2] and isinstance(window, Window) and math.prod(window.kernel_size) <= MOST_TAPS_IN_A_BYTE:
        winners = Winners.TAPS
    return Request(window, winners, channel_axis, tuple(axes) if axes else None)


def _decode_window(kind: Any, sizes: Sequence[int]) -> Window | Bins:
    if kind == "adaptive":
        return Bins(tuple(None if size == -1 else size for size in sizes))
    padded = kind in ("floor", "ceil")
    rank = len(sizes) // (5 if padded else 3)
    kernel_size, stride, dilation, before, after = (tuple(sizes[i * rank : (i + 1) * rank]) for i in range(5))
    return Window(
        kernel_size, stride, tuple(zip(before, after, strict=True)) if padded else kind, dilation, kind == "ceil"
    )


def _checked(tensor: Tensor, *arguments: Any) -> Request:
    """Anybody can call an operator, and the kernels check nothing."""
    check_element(tensor, "input")
    request = _checked_request(marshal.dumps(arguments, 2))
    if eager.gpu_of(tensor) and not (_gpu.wants(tensor) and _gpu.takes(request)):
        raise PoolingError(
            f"maxpool's kernels cannot run this operator on {tensor.device}: they need MAXPOOL_GPU=1, and take 1-D and "
            "2-D windows; compile anew"
        )
    return request


@lru_cache(KEPT_CALLS)
def _checked_request(arguments: bytes) -> Request:
    """The arguments come marshalled, because lists do not hash."""
    kind, sizes, channel_axis, axes, nodata, is_minimum, *taps = marshal.loads(arguments)
    request = _decode(kind, sizes, channel_axis, axes, nodata, is_minimum, *taps)
    window: Any = request.window
    if not 1 <= window.rank <= 3:
        raise PoolingError(f"{kind} {sizes} describes no window; call maxpool's functions, not its operators")
    parse_axes(window.rank, channel_axis, request.axes)
    window = (parse_bins if isinstance(window, Bins) else parse_window)(window.rank, *window)
    return request._replace(window=window, nodata=parse_nodata(nodata), is_minimum=is_minimum)


def _empty(like: Tensor, shape: Shape, order: Order) -> Tensor:
    return like.new_empty_strided(shape, dense_strides(shape, order))


# These are private parts of Inductor. In a release that lacks them, every call runs our kernels.
with suppress(ImportError):
    from .inductor import fusing

    fusing.register(torch.ops.maxpool.pool.default, _decode)
