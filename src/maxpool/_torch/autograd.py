"""Gradients in eager mode. Forward saves the winners alone, and lets go of the input."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .. import _gpu
from .._core.geometry import Bins, Spreading, Window
from . import kernels
from .fallback import indexing
from .internals import watcher


class MaxPool(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, input: Tensor, window: Window | Bins, channel_axis: int | None, return_indices: bool
    ) -> Tensor | tuple[Tensor, Tensor]:
        kept = kernels.INDICES if return_indices else kernels.TAPS
        values, winners, ctx.origin = kernels.pool_with_winners(input, window, channel_axis, kept)
        ctx.save_for_backward(winners)
        ctx.set_materialize_grads(False)
        return (values, winners) if return_indices else values

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None, *_: Any) -> tuple[Tensor | None, None, None, None]:
        if gradient is None:
            return None, None, None, None
        (winners,) = ctx.saved_tensors
        result = _input_gradient(gradient, winners, ctx.origin)
        return result + ctx.tie.sum() if torch.is_grad_enabled() else result, None, None, None


class Spread(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, values: Tensor, indices: Tensor, spreading: Spreading, add: bool, channels_last: bool
    ) -> Tensor:
        ctx.save_for_backward(indices)
        ctx.dims = spreading.dims
        return kernels.spread(values, indices, spreading, add, channels_last)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None, None]:
        (indices,) = ctx.saved_tensors
        return indexing.take(gradient, indices, ctx.dims, 0), None, None, None, None


def pool(input: Tensor, window: Window | Bins, return_indices: bool, channel_axis: int | None) -> Any:
    if _is_recording(input):
        pooled = MaxPool.apply(input, window, channel_axis, return_indices)  # type: ignore[no-untyped-call]
        # Under `create_graph`, torch's gradient depends on the input, with a derivative of zero. An empty copy ties
        # ours to it as well, and keeps none of its memory.
        (pooled[0] if return_indices else pooled).grad_fn.tie = torch.slice_copy(input, 0, 0, 0)
        return pooled
    if return_indices:
        return kernels.pool_with_winners(input, window, channel_axis, kernels.INDICES)[:2]
    return kernels.pool(input, window, channel_axis)


def spread(values: Tensor, indices: Tensor, spreading: Spreading, add: bool, channels_last: bool) -> Any:
    if _is_recording(values):
        return Spread.apply(values, indices, spreading, add, channels_last)  # type: ignore[no-untyped-call]
    return kernels.spread(values, indices, spreading, add, channels_last)


def _is_recording(tensor: Tensor) -> bool:
    """Inference mode records nothing, even under `torch.enable_grad`."""
    return tensor.requires_grad and torch.is_grad_enabled() and not torch.is_inference_mode_enabled()


def _input_gradient(gradient: Tensor, winners: Tensor, origin: kernels.Origin) -> Tensor:
    if _kernels_can_take(gradient, winners):
        return kernels.backward(gradient, winners, origin)
    pooling, channels_last = origin
    plane = tuple(axis.length for axis in pooling.axes)
    return indexing.spread(gradient, indexing.indices_of(winners, pooling), pooling.dims, plane, True, channels_last)


def _kernels_can_take(gradient: Tensor, winners: Tensor) -> bool:
    """False under `create_graph`, for a batched gradient, and wherever else backward itself is watched."""
    if torch.compiler.is_dynamo_compiling() or (gradient.requires_grad and torch.is_grad_enabled()):
        return False
    return not (watcher(gradient) or watcher(winners)) and (_gpu.wants(gradient) or gradient.is_cpu)
