"""Our kernels on tensors that nothing intercepts, and their gradients. Forward saves only the winners."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Any, TypeAlias

import torch
from torch import Tensor, is_grad_enabled, is_inference_mode_enabled
from torch.autograd import profiler
from torch.compiler import is_dynamo_compiling

from .. import _gpu
from .._core.call import KEPT_CALLS, ArraySpec, Backend, BoundPooling, BoundSpreading, fit
from .._core.errors import PoolingError
from .._core.geometry import Order, Pooling, Shape, Spreading, dense_strides
from .._core.request import Request, Winners
from .._cpu import BorrowedThreads, CpuPlanner
from .elements import NAMES
from .fallback import indexing, torch_ops
from .internals import bare_apply, empty_on_cpu, interceptor, is_checkpointing, parallel_for_address
from .layout import axis_order, torch_axis_orders
from .memory import allocator, check_storage, span_of, with_strides

_TAPS, _INDICES = Winners.TAPS, Winners.INDICES  # Looking up an enum's member is slow.
WINNER_TYPES = {_TAPS: torch.uint8, _INDICES: torch.int64}

# A bound call, the number of elements that its input spans in its storage, and the size of one.
_Bound: TypeAlias = tuple[BoundPooling, int, int]
_bound: dict[object, _Bound] = {}


@lru_cache
def backend_for(gpu: torch.device | None) -> Backend:
    if gpu is None:
        threads = BorrowedThreads(parallel_for_address(), torch.get_num_threads)
        return Backend(CpuPlanner(threads), allocator, Tensor.data_ptr, WINNER_TYPES)
    return Backend(_gpu.GpuPlanner(), partial(allocator, gpu=gpu), lambda tensor: tensor, WINNER_TYPES)


def gpu_of(tensor: Tensor) -> torch.device | None:
    return None if tensor.is_cpu else tensor.device


def pool(input: Tensor, request: Request, out: Tensor | None = None, as_torch: bool = False) -> Any:
    """The caller has checked `out`, so it needs no gradient. `as_torch` asks for torch's strides and refusals."""
    saved = None  # The winners that backward will get.
    if input.requires_grad and is_recording():
        saved = _INDICES if is_checkpointing() else _TAPS
    out_strides = None if out is None else out.stride()
    key = request, saved, out_strides, as_torch, input.is_cpu or input.device, input.dtype, input.shape, input.stride()
    if (bound := _bound.get(key)) is None:
        if len(_bound) >= KEPT_CALLS:
            _bound.clear()
        bound = _bound[key] = _bind(input, request, saved, out_strides, as_torch)
    call, span, itemsize = bound
    if input.untyped_storage().nbytes() < (input.storage_offset() + span) * itemsize:
        check_storage(input, span)
    if saved is None:
        return _profiled("forward", call, input, out) if profiler._is_profiler_enabled else call.run(input, out)
    pooled = _record_pooling(input, call, request.winners, saved)
    (pooled[0] if request.winners else pooled).grad_fn.tie = _tie(input)
    return pooled


def _bind(input: Tensor, request: Request, saved: Winners | None, out_strides: Shape | None, as_torch: bool) -> _Bound:
    shape, strides = tuple(input.shape), input.stride()
    if not as_torch:
        order = gradient_order = axis_order(shape, strides, request.window.rank)
    elif torch_ops.accepts(input, shape, request):
        order, gradient_order = torch_axis_orders(request, input, saved is not None)
    else:
        raise PoolingError("torch refuses this call")
    if saved and not request.winners:
        # A global window grows with the input. Indices serve every size, so that one pair of kernels does.
        # 16-bit floats keep their taps, since their gradients from indices need a wider sum.
        is_global = strides[-1] == 1 and all(axis.size == 1 for axis in fit(request, shape).axes)
        request = request._replace(winners=_INDICES if is_global and input.itemsize > 2 else saved)
    spec = ArraySpec(NAMES[input.dtype], shape, strides)
    call = BoundPooling(backend_for(gpu_of(input)), request, spec, order, out_strides)
    call.gradient_order = gradient_order
    return call, span_of(shape, strides), input.itemsize


@lru_cache(KEPT_CALLS)
def bind_gradient(
    request: Request, dtype: torch.dtype, shape: Shape, order: Order, gpu: torch.device | None
) -> BoundPooling:
    """The call for an input of which only the shape and the format are known, as in a compiled backward pass."""
    return BoundPooling(backend_for(gpu), request, ArraySpec(NAMES[dtype], shape, dense_strides(shape, order)), order)


@lru_cache(KEPT_CALLS)
def _bind_spreading(spreading: Spreading, order: Order, dtype: torch.dtype) -> BoundSpreading:
    return BoundSpreading.of(backend_for(None), spreading, NAMES[dtype], order)


def spread(values: Tensor, indices: Tensor, spreading: Spreading, order: Order) -> Any:
    if values.requires_grad and is_recording():
        return Spread.apply(values, indices, spreading, order)  # type: ignore[no-untyped-call]
    return _scatter(_bind_spreading(spreading, order, values.dtype), values, indices, spreading)


def input_gradient(call: BoundPooling, gradient: Tensor, winners: Tensor) -> Tensor:
    """Both tensors may have any layout: `sum` expands one, and hooks may repack the other."""
    shape = call.pooled_shape
    if gradient.shape != shape or winners.shape != shape or winners.device != gradient.device:
        raise PoolingError(
            f"the gradient {tuple(gradient.shape)} and the winners {tuple(winners.shape)} must both have the pooled "
            f"shape {shape}, on one device; a saved-tensor hook must give back what it was given"
        )
    if winners.dtype is not call.winner_type:
        raise TypeError(
            f"the winners came back as {winners.dtype}; a saved-tensor hook must keep the type of integer tensors"
        )
    if NAMES.get(gradient.dtype) != call.input.element:
        raise TypeError(f"the gradient holds {gradient.dtype}, but the input held {call.input.element}")
    return _scatter(call.backward(), gradient, winners, call.pooling)


def _scatter(call: BoundSpreading, values: Tensor, winners: Tensor, origin: Pooling | Spreading) -> Tensor:
    values, winners = with_strides(values, call.pooled_strides), with_strides(winners, call.pooled_strides)
    is_profiled = profiler._is_profiler_enabled
    result: Tensor | None = _profiled("backward", call, values, winners) if is_profiled else call.run(values, winners)
    if result is None:
        indexing.check_indices(winners, origin.plane)
        raise PoolingError("the winners name cells outside the input; pass those that the pooling gave")
    return result


def _profiled(name: str, call: BoundPooling | BoundSpreading, *tensors: Tensor | None) -> Any:
    with profiler.record_function(f"maxpool::{name}"):
        return call.run(*tensors)


def is_recording() -> bool:
    """Inference mode records nothing, even under `torch.enable_grad`."""
    return is_grad_enabled() and not is_inference_mode_enabled()


class MaxPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, input: Tensor, call: BoundPooling, returned: Winners, saved: Winners) -> Any:
        values, winners = _profiled("forward", call, input) if profiler._is_profiler_enabled else call.run(input)
        ctx.call = call
        if saved is _TAPS:
            ctx.save_for_backward(winners)
        # A checkpoint may run torch's kernel in the other pass, so save what torch saves. It pools 1-D as 2-D.
        elif call.request.window.rank == 1:
            ctx.save_for_backward(input.unsqueeze(-2), winners.unsqueeze(-2))
        else:
            ctx.save_for_backward(input, winners)
        ctx.set_materialize_grads(False)
        return (values, winners) if returned else values

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None, *_: Any) -> tuple[Tensor | None, None, None, None]:
        if gradient is None:
            return None, None, None, None
        call, saved = ctx.call, ctx.saved_tensors
        winners = saved[0] if len(saved) == 1 else saved[1].reshape(call.pooled_shape)
        if _kernels_can_take(gradient, winners):
            result = input_gradient(call, gradient, winners)
        else:
            indices = indexing.indices_of(winners, call.pooling)
            result = indexing.spread(gradient, indices, call.pooling.gradient, call.gradient_order)
        return result + ctx.tie.sum() if is_grad_enabled() else result, None, None, None


class Tie(torch.autograd.Function):
    """An empty tensor that depends on the input, and keeps none of its memory.

    Under `create_graph`, torch's gradient depends on the input, with a derivative of zero. Ours does so through this.
    """

    @staticmethod
    def forward(ctx: Any, input: Tensor) -> Tensor:
        ctx.shape = input.shape
        return empty_on_cpu((0,), (1,), input.dtype) if input.is_cpu else input.new_empty(0)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return gradient.new_zeros(ctx.shape)


_record_pooling, _tie = bare_apply(MaxPool), bare_apply(Tie)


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
    if is_dynamo_compiling() or (gradient.requires_grad and is_grad_enabled()):
        return False
    return not (interceptor(gradient) or interceptor(winners)) and (gradient.is_cpu or _gpu.wants(gradient))
