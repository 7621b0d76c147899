"""Our kernels on tensors that nothing intercepts, and their gradients. Forward saves only the winners."""

from __future__ import annotations

from contextlib import nullcontext
from functools import lru_cache, partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd import profiler

from .. import _gpu
from .._core.call import KEPT_CALLS, ArraySpec, Backend, BoundPooling, BoundSpreading
from .._core.errors import PoolingError
from .._core.geometry import Order, Shape, Spreading, dense_strides
from .._core.request import Request, Winners
from .._cpu import BorrowedThreads, CpuPlanner
from .elements import name_of
from .fallback import indexing
from .internals import interceptor, parallel_for_address
from .layout import axis_order
from .memory import allocator, check_storage, span_of, with_strides

WINNER_TYPES = {Winners.TAPS: torch.uint8, Winners.INDICES: torch.int64}
_UNRECORDED = nullcontext()


@lru_cache
def backend_for(gpu: torch.device | None) -> Backend:
    if gpu is None:
        threads = BorrowedThreads(parallel_for_address(), torch.get_num_threads)
        return Backend(CpuPlanner(threads), allocator, Tensor.data_ptr, WINNER_TYPES)
    return Backend(_gpu.GpuPlanner(), partial(allocator, gpu=gpu), lambda tensor: tensor, WINNER_TYPES)


def gpu_of(tensor: Tensor) -> torch.device | None:
    return None if tensor.is_cpu else tensor.device


def pool(input: Tensor, request: Request, out: Tensor | None = None) -> Any:
    """`out` is checked, and so not given where a gradient is wanted."""
    records = input.requires_grad and is_recording()
    out_strides, gpu = None if out is None else out.stride(), None if input.is_cpu else input.device
    call, span = _bind(request, records, input.dtype, input.shape, input.stride(), out_strides, gpu)
    check_storage(input, span)
    return record(call, input, bool(request.winners)) if records else run(call, input, out)


def run(call: BoundPooling, input: Tensor, out: Tensor | None = None) -> Any:
    if not profiler._is_profiler_enabled:
        return call.run(input, out)
    with profiler.record_function("maxpool::forward"):
        return call.run(input, out)


def record(call: BoundPooling, input: Tensor, return_indices: bool) -> Any:
    """Make a call that keeps winners, in sight of autograd."""
    pooled = MaxPool.apply(input, call, return_indices)  # type: ignore[no-untyped-call]
    # Under `create_graph`, torch's gradient depends on the input, with a derivative of zero. An empty copy ties ours to
    # it as well, and keeps none of its memory.
    (pooled[0] if return_indices else pooled).grad_fn.tie = torch.slice_copy(input, 0, 0, 0)
    return pooled


def spread(values: Tensor, indices: Tensor, spreading: Spreading, order: Order) -> Any:
    if values.requires_grad and is_recording():
        return Spread.apply(values, indices, spreading, order)  # type: ignore[no-untyped-call]
    return send_back(
        _bind_spreading(spreading, order, values.dtype), values, indices, spreading.result_shape, spreading.dims
    )


@lru_cache(KEPT_CALLS)
def _bind(
    request: Request,
    records: bool,
    dtype: torch.dtype,
    shape: Shape,
    strides: Shape,
    out: Shape | None,
    gpu: torch.device | None,
) -> tuple[BoundPooling, int]:
    """The call, and how many cells of its storage such an input spans."""
    input, order = ArraySpec(name_of(dtype), tuple(shape), strides), axis_order(shape, strides, request.window.rank)
    request = keeping_winners(request) if records else request
    return BoundPooling(backend_for(gpu), request, input, order, out), span_of(shape, strides)


@lru_cache(KEPT_CALLS)
def bind_gradient(
    request: Request, dtype: torch.dtype, shape: Shape, order: Order, gpu: torch.device | None
) -> BoundPooling:
    """The call for an input of which only the shape and the format are known, as in a compiled backward pass."""
    return BoundPooling(backend_for(gpu), request, ArraySpec(name_of(dtype), shape, dense_strides(shape, order)), order)


@lru_cache(KEPT_CALLS)
def _bind_spreading(spreading: Spreading, order: Order, dtype: torch.dtype) -> BoundSpreading:
    return BoundSpreading.of(backend_for(None), spreading, name_of(dtype), order)


def keeping_winners(request: Request) -> Request:
    return request if request.winners else request._replace(winners=Winners.TAPS)


def input_gradient(call: BoundPooling, gradient: Tensor, winners: Tensor) -> Tensor:
    """Both tensors may have any layout: `sum` expands one, and hooks may repack the other."""
    shape = call.pooled_shape
    if gradient.shape != shape or winners.shape != shape or winners.device != gradient.device:
        raise PoolingError(
            f"the gradient {tuple(gradient.shape)} and the winners {tuple(winners.shape)} must both have the pooled "
            f"shape {shape}, on one device; a saved-tensor hook must give back what it was given"
        )
    if winners.dtype != call.winner_type:
        raise TypeError(
            f"the winners came back as {winners.dtype}; a saved-tensor hook must keep the type of integer tensors"
        )
    if name_of(gradient.dtype) != call.input.element:
        raise TypeError(f"the gradient holds {gradient.dtype}, but the input held {call.input.element}")
    return send_back(call.backward(), gradient, winners, call.input.shape, call.pooling.dims)


def send_back(call: BoundSpreading, values: Tensor, winners: Tensor, shape: Shape, dims: Shape) -> Tensor:
    with profiler.record_function("maxpool::backward") if profiler._is_profiler_enabled else _UNRECORDED:
        result: Tensor | None = call.run(
            with_strides(values, call.pooled_strides), with_strides(winners, call.pooled_strides)
        )
    if result is None:
        indexing.check_indices(winners, tuple(shape[dim] for dim in dims))
        raise PoolingError("the winners name cells outside the input; pass those that the pooling gave")
    return result


def is_recording() -> bool:
    """Inference mode records nothing, even under `torch.enable_grad`."""
    return torch.is_grad_enabled() and not torch.is_inference_mode_enabled()


class MaxPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, input: Tensor, call: BoundPooling, return_indices: bool) -> Any:
        values, winners = run(call, input)
        ctx.call = call
        ctx.save_for_backward(winners)
        ctx.set_materialize_grads(False)
        return (values, winners) if return_indices else values

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None, *_: Any) -> tuple[Tensor | None, None, None]:
        if gradient is None:
            return None, None, None
        call, (winners,) = ctx.call, ctx.saved_tensors
        if _kernels_can_take(gradient, winners):
            result = input_gradient(call, gradient, winners)
        else:
            indices = indexing.indices_of(winners, call.pooling)
            result = indexing.spread(gradient, indices, call.pooling.gradient, call.gradient_order)
        return result + ctx.tie.sum() if torch.is_grad_enabled() else result, None, None


class Spread(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, indices: Tensor, spreading: Spreading, order: Order) -> Any:
        ctx.save_for_backward(indices)
        ctx.dims = spreading.dims
        return spread(values, indices, spreading, order)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        (indices,) = ctx.saved_tensors
        return indexing.take(gradient, indices, ctx.dims, 0), None, None, None


def _kernels_can_take(gradient: Tensor, winners: Tensor) -> bool:
    """False under `create_graph`, for a batched gradient, and wherever else backward itself is intercepted."""
    if torch.compiler.is_dynamo_compiling() or (gradient.requires_grad and torch.is_grad_enabled()):
        return False
    return not (interceptor(gradient) or interceptor(winners)) and (gradient.is_cpu or _gpu.wants(gradient))
