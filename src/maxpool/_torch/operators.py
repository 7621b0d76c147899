"""Our kernels as the operators `torch.ops.maxpool.*`, which `torch.compile` puts into its graphs.

An operator cannot take a `Window` or `Bins`, so they travel as a word and a list of sizes, which may be symbolic.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.library import custom_op

from .. import _cpu, _gpu
from .._core.arguments import parse_bins, parse_shape, parse_window
from .._core.errors import PoolingError
from .._core.geometry import MOST_TAPS_IN_A_BYTE, Bins, Shape, Spreading, Window, with_plane
from . import kernels
from .elements import check_element
from .fallback import indexing
from .layout import dense_strides, is_channels_last, pooled_shape


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def can_compile() -> bool:
    return _cpu.can_compile()


def pool(input: Tensor, window: Window | Bins, return_indices: bool, channel_axis: int | None) -> Any:
    pooled_shape(tuple(input.shape), window, channel_axis)  # Dynamo would wrap a refusal that came from the operator.
    kind, sizes = _encode(window)
    if return_indices:
        return _pool_with_winners(input, kind, sizes, channel_axis, False)
    if input.requires_grad and torch.is_grad_enabled():
        return _pool_with_winners(input, kind, sizes, channel_axis, True)[0]
    return _pool(input, kind, sizes, channel_axis)


def spread(values: Tensor, indices: Tensor, spreading: Spreading, add: bool, channels_last: bool) -> Any:
    return _spread(values, indices, list(spreading.dims), list(spreading.plane), add, channels_last)


@custom_op("maxpool::pool", mutates_args=())
def _pool(input: Tensor, kind: str, sizes: Sequence[int], channel_axis: int | None) -> Tensor:
    _check_tensor(input)
    return kernels.pool(input, _checked_window(kind, tuple(sizes)), channel_axis)


@_pool.register_fake
def _fake_pool(input: Tensor, kind: str, sizes: Sequence[int], channel_axis: int | None) -> Tensor:
    window = _decode(kind, sizes)
    shape = pooled_shape(input.shape, window, channel_axis)
    return _empty(input, shape, is_channels_last(input.shape, input.stride(), window.rank))


@custom_op("maxpool::pool_with_winners", mutates_args=())
def _pool_with_winners(
    input: Tensor, kind: str, sizes: Sequence[int], channel_axis: int | None, taps: bool
) -> tuple[Tensor, Tensor]:
    _check_tensor(input)
    window = _checked_window(kind, tuple(sizes))
    return kernels.pool_with_winners(input, window, channel_axis, _kept(window, taps))[:2]


@_pool_with_winners.register_fake
def _fake_pool_with_winners(
    input: Tensor, kind: str, sizes: Sequence[int], channel_axis: int | None, taps: bool
) -> tuple[Tensor, Tensor]:
    values = _fake_pool(input, kind, sizes, channel_axis)
    return values, values.new_empty_strided(values.shape, values.stride(), dtype=_kept(_decode(kind, sizes), taps))


@custom_op("maxpool::scatter", mutates_args=())
def _scatter(
    gradient: Tensor,
    winners: Tensor,
    kind: str,
    sizes: Sequence[int],
    channel_axis: int | None,
    input_shape: Sequence[int],
    channels_last: bool,
) -> Tensor:
    _check_tensor(gradient)
    pooling = _checked_window(kind, tuple(sizes)).fit(parse_shape("input_shape", input_shape), channel_axis)
    return kernels.backward(gradient, winners, kernels.Origin(pooling, channels_last))


@_scatter.register_fake
def _fake_scatter(
    gradient: Tensor,
    winners: Tensor,
    kind: str,
    sizes: Sequence[int],
    channel_axis: int | None,
    input_shape: Sequence[int],
    channels_last: bool,
) -> Tensor:
    return _empty(gradient, tuple(input_shape), channels_last)


@custom_op("maxpool::spread", mutates_args=(), device_types="cpu")
def _spread(
    values: Tensor, indices: Tensor, dims: Sequence[int], plane: Sequence[int], add: bool, channels_last: bool
) -> Tensor:
    _check_tensor(values)
    if indices.dtype != torch.int64 or indices.shape != values.shape:
        raise PoolingError(f"indices must be int64 and have the values' shape {tuple(values.shape)}")
    if not 1 <= len(dims) <= 3 or list(dims) != sorted(set(dims) & set(range(values.dim()))):
        raise PoolingError(f"dims={list(dims)} must be one to three axes of {tuple(values.shape)}, in rising order")
    spreading = Spreading(tuple(values.shape), tuple(dims), parse_shape("plane", plane))
    return kernels.spread(values, indices, spreading, add, channels_last)


@_spread.register_fake
def _fake_spread(
    values: Tensor, indices: Tensor, dims: Sequence[int], plane: Sequence[int], add: bool, channels_last: bool
) -> Tensor:
    return _empty(values, with_plane(values.shape, tuple(dims), tuple(plane)), channels_last)


def _save_winners(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    input, kind, sizes, channel_axis, _ = inputs
    channels_last = is_channels_last(input.shape, input.stride(), _decode(kind, sizes).rank)
    ctx.origin = (kind, sizes, channel_axis, input.shape, channels_last)
    ctx.save_for_backward(output[1])


def _pool_gradient(ctx: Any, gradient: Tensor, _: Any) -> tuple[Any, ...]:
    return _scatter(gradient, *ctx.saved_tensors, *ctx.origin), None, None, None, None


def _save_scattered(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, winners, kind, sizes, channel_axis, input_shape, _ = inputs
    ctx.origin = (kind, sizes, channel_axis, input_shape)
    ctx.save_for_backward(winners)


def _scatter_gradient(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
    (winners,), (kind, sizes, channel_axis, input_shape) = ctx.saved_tensors, ctx.origin
    pooling = _decode(kind, sizes).fit(tuple(input_shape), channel_axis)
    return indexing.take(gradient, indexing.indices_of(winners, pooling), pooling.dims, 0), *[None] * 6


def _save_indices(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.dims = tuple(inputs[2])
    ctx.save_for_backward(inputs[1])


def _spread_gradient(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
    return indexing.take(gradient, ctx.saved_tensors[0], ctx.dims, 0), *[None] * 5


_pool_with_winners.register_autograd(_pool_gradient, setup_context=_save_winners)
_scatter.register_autograd(_scatter_gradient, setup_context=_save_scattered)
_spread.register_autograd(_spread_gradient, setup_context=_save_indices)


def _encode(window: Window | Bins) -> tuple[str, list[int]]:
    if isinstance(window, Bins):
        return "adaptive", [-1 if size is None else size for size in window.sizes]
    sizes = [*window.kernel, *window.stride, *window.dilation]
    if isinstance(window.padding, str):
        return window.padding, sizes
    sizes += [before for before, _ in window.padding] + [after for _, after in window.padding]
    return "ceil" if window.ceil_mode else "floor", sizes


def _decode(kind: Any, sizes: Sequence[int]) -> Window | Bins:
    if kind == "adaptive":
        return Bins(tuple(None if size == -1 else size for size in sizes))
    padded = kind in ("floor", "ceil")
    rank = len(sizes) // (5 if padded else 3)
    kernel, stride, dilation, before, after = (tuple(sizes[i * rank : (i + 1) * rank]) for i in range(5))
    padding = tuple(zip(before, after, strict=True)) if padded else kind
    return Window(kernel, stride, padding, dilation, kind == "ceil")


@lru_cache(kernels.PLANS_KEPT)
def _checked_window(kind: str, sizes: Shape) -> Window | Bins:
    """Anybody can call an operator, and the kernels check nothing."""
    window = _decode(kind, sizes)
    if not 1 <= window.rank <= 3:
        raise PoolingError(f"{kind} {list(sizes)} describes no window; call maxpool's functions, not its operators")
    return parse_bins(window.rank, window.sizes) if isinstance(window, Bins) else parse_window(window.rank, *window)


def _check_tensor(tensor: Tensor) -> None:
    check_element(tensor, "input")
    if not (_gpu.wants(tensor) or tensor.is_cpu):
        raise PoolingError(f"this graph needs maxpool's kernels on {tensor.device}; set MAXPOOL_GPU=1, or compile anew")


def _kept(window: Window | Bins, taps: bool) -> torch.dtype:
    """How the winners are kept. The taps of bins vary with the input's size, and a graph's types must not."""
    if taps and isinstance(window, Window) and math.prod(window.kernel) <= MOST_TAPS_IN_A_BYTE:
        return kernels.TAPS
    return kernels.INDICES


def _empty(like: Tensor, shape: Shape, channels_last: bool) -> Tensor:
    return like.new_empty_strided(shape, dense_strides(shape, channels_last))
