"""Runs our kernels on tensors that nobody is watching, with a cached plan for each shape. Autograd sees none of it.

A window's winner is kept as its tap (`TAPS`) or as its flat index (`INDICES`); the tensor's type tells which.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from .. import _cpu, _gpu
from .._core.errors import PoolingError
from .._core.geometry import MOST_TAPS_IN_A_BYTE, Bins, Pooling, Shape, Spreading, Window
from .elements import name_of
from .fallback.indexing import check_indices
from .internals import parallel_for_address
from .layout import dense_strides, is_channels_last
from .memory import allocator

TAPS, INDICES = torch.uint8, torch.int64
PLANS_KEPT = 1024

_WINNERS = {None: _cpu.Winners.NONE, TAPS: _cpu.Winners.TAPS, INDICES: _cpu.Winners.INDICES}
_TORCH_POOL = _cpu.BorrowedPool(parallel_for_address(), torch.get_num_threads)


class Origin(NamedTuple):
    """All that backward needs to know of the input."""

    pooling: Pooling
    channels_last: bool


class _Forward(NamedTuple):
    origin: Origin
    plan: _cpu.Plan | None  # None on a GPU.
    new_values: Callable[[], Tensor]
    new_winners: Callable[[], Tensor] | None


class _Backward(NamedTuple):
    plan: _cpu.Plan | None
    pooled_shape: Shape
    pooled_strides: Shape
    new_result: Callable[[], Tensor]


def pool(input: Tensor, window: Window | Bins, channel_axis: int | None, out: Tensor | None = None) -> Tensor:
    """The values alone, in a new tensor or in a checked `out`."""
    gpu = input.device if _gpu.wants(input) else None
    origin, plan, new_values, _ = _plan_forward(
        window, channel_axis, None, input.shape, input.stride(), None if out is None else out.stride(), input.dtype, gpu
    )
    values = new_values() if out is None else out
    source, target = _address(input), _address(values)
    if plan is None:
        _gpu.forward(input, values, None, origin.pooling)
    else:
        plan.run(source, target, 0, _TORCH_POOL)
    return values


def pool_with_winners(
    input: Tensor, window: Window | Bins, channel_axis: int | None, kept: torch.dtype
) -> tuple[Tensor, Tensor, Origin]:
    """The values and their winners. Indices are kept in place of taps that a byte cannot number."""
    gpu = input.device if _gpu.wants(input) else None
    origin, plan, new_values, new_winners = _plan_forward(
        window, channel_axis, kept, input.shape, input.stride(), None, input.dtype, gpu
    )
    assert new_winners is not None
    source, values, winners = _address(input), new_values(), new_winners()
    if plan is None:
        _gpu.forward(input, values, winners, origin.pooling)
    else:
        plan.run(source, values.data_ptr(), winners.data_ptr(), _TORCH_POOL)
    return values, winners, origin


def backward(gradient: Tensor, winners: Tensor, origin: Origin) -> Tensor:
    """The input's gradient. Both tensors may have any layout: `sum` expands one, and hooks may repack the other."""
    gpu = gradient.device if _gpu.wants(gradient) else None
    plan, shape, strides, new_result = _plan_backward(origin, winners.dtype, gradient.dtype, gpu)
    if gradient.shape != shape or winners.shape != shape or winners.device != gradient.device:
        raise PoolingError(
            f"the gradient {tuple(gradient.shape)} and the winners {tuple(winners.shape)} must both have the pooled "
            f"shape {shape}, on one device; a saved-tensor hook must give back what it was given"
        )
    result = new_result()
    if plan is None:
        _gpu.backward(gradient, winners, result, origin.pooling)
    else:
        _run_spread(plan, gradient, winners, strides, result, origin.pooling.dims)
    return result


def spread(values: Tensor, indices: Tensor, spreading: Spreading, add: bool, channels_last: bool) -> Tensor:
    """Zeros with each value added or put at its int64 index, on the CPU."""
    plan, _, strides, new_result = _plan_spread(spreading, add, channels_last, values.dtype)
    assert plan is not None
    result = new_result()
    _run_spread(plan, values, indices, strides, result, spreading.dims)
    return result


def _run_spread(plan: _cpu.Plan, values: Tensor, winners: Tensor, strides: Shape, result: Tensor, dims: Shape) -> None:
    values, winners = _with_strides(values, strides), _with_strides(winners, strides)
    if not plan.run(_address(values), result.data_ptr(), _address(winners), _TORCH_POOL):
        check_indices(winners, tuple(result.shape[dim] for dim in dims))


@lru_cache(PLANS_KEPT)
def _plan_forward(
    window: Window | Bins,
    channel_axis: int | None,
    kept: torch.dtype | None,
    input_shape: Shape,
    input_strides: Shape,
    out_strides: Shape | None,
    dtype: torch.dtype,
    gpu: torch.device | None,
) -> _Forward:
    pooling = window.fit(tuple(input_shape), channel_axis)
    channels_last = is_channels_last(input_shape, input_strides, window.rank)
    shape = pooling.output_shape
    strides = out_strides or dense_strides(shape, channels_last)
    if kept is TAPS and pooling.taps > MOST_TAPS_IN_A_BYTE:
        kept = INDICES
    return _Forward(
        Origin(pooling, channels_last),
        None if gpu else _cpu.plan_forward(pooling, name_of(dtype), input_strides, strides, _WINNERS[kept]),
        allocator(shape, strides, dtype, gpu),
        None if kept is None else allocator(shape, strides, kept, gpu),
    )


@lru_cache(PLANS_KEPT)
def _plan_backward(origin: Origin, kept: torch.dtype, dtype: torch.dtype, gpu: torch.device | None) -> _Backward:
    pooling, channels_last = origin
    shape = pooling.output_shape
    if kept is not INDICES and (kept is not TAPS or pooling.taps > MOST_TAPS_IN_A_BYTE):
        raise TypeError(f"the winners came back as {kept}; a saved-tensor hook must keep the type of integer tensors")
    if kept is INDICES and gpu is None:
        plane = tuple(axis.length for axis in pooling.axes)
        return _plan_spread(Spreading(shape, pooling.dims, plane), True, channels_last, dtype)
    strides, input_strides = dense_strides(shape, channels_last), dense_strides(pooling.input_shape, channels_last)
    plan = None if gpu else _cpu.plan_backward(pooling, name_of(dtype), strides, input_strides)
    return _Backward(plan, shape, strides, allocator(pooling.input_shape, input_strides, dtype, gpu))


@lru_cache(PLANS_KEPT)
def _plan_spread(spreading: Spreading, add: bool, channels_last: bool, dtype: torch.dtype) -> _Backward:
    shape, result_shape = spreading.pooled_shape, spreading.result_shape
    strides, result_strides = dense_strides(shape, channels_last), dense_strides(result_shape, channels_last)
    plan = _cpu.plan_spread(spreading, name_of(dtype), strides, result_strides, add)
    return _Backward(plan, shape, strides, allocator(result_shape, result_strides, dtype, None))


def _with_strides(tensor: Tensor, strides: Shape) -> Tensor:
    actual = tensor.stride()
    if actual == strides or all(size == 1 or a == b for size, a, b in zip(tensor.shape, actual, strides, strict=True)):
        return tensor
    return allocator(tuple(tensor.shape), strides, tensor.dtype, None)().copy_(tensor)


def _address(tensor: Tensor) -> int:
    address = tensor.data_ptr()
    if not address and tensor.numel():
        raise PoolingError(f"the storage of a tensor {tuple(tensor.shape)} has been freed; pool it while it has data")
    return address
