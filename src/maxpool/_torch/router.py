"""Decides who computes each call on a tensor: our kernels directly, our operators in a compiled graph, or torch."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from .. import _cpu, _gpu
from .._core.errors import PoolingError
from .._core.geometry import Bins, Shape, Spreading, Window
from . import autograd, kernels
from .elements import ELEMENTS, INTEGERS, WIDE_UNSIGNED, check_dense, check_element
from .fallback import indexing, stock
from .internals import hide_from_dynamo, transformer, watcher
from .layout import is_channels_last, pooled_shape
from .out import check_out, check_out_memory


def accept(array: Any, name: str) -> Tensor:
    if not isinstance(array, Tensor):
        raise TypeError(
            f"{name} must be a tensor, like the other array, not {type(array).__name__}; use torch.as_tensor({name})"
        )
    check_element(array, name)
    check_dense(array, name)
    return array


def pool(input: Tensor, window: Window | Bins, return_indices: bool, channel_axis: int | None, out: Any) -> Any:
    if input.dtype not in ELEMENTS:
        check_element(input, "input")
    # Torch's autocast lists all 3-D pooling but `max_pool3d_with_indices`.
    if window.rank == 3 and (isinstance(window, Bins) or not return_indices):
        input = _autocast(input)
    if out is not None:
        return _pool_into(accept(out, "out"), input, window, channel_axis)
    if is_dynamo_compiling():
        # Dynamo runs an import statement as it stands, so the operators are there even for a first call.
        from . import operators

        if _can_compile_for(input, window):
            return operators.pool(input, window, return_indices, channel_axis)
    elif not obstacle(input, window):
        return autograd.pool(input, window, return_indices, channel_axis)
    return stock.pool(input, window, return_indices, channel_axis)


def spread(values: Tensor, indices: Tensor, spreading: Spreading, *, add: bool) -> Any:
    indices = _checked_indices(indices, values, spreading.plane)
    if add and values.dtype == torch.bool:
        raise TypeError("grad_output holds bool, which cannot be summed; convert it with grad_output.float()")
    if not add:
        values = _autocast(values)
    # The indices are laid out like the input that was pooled, and so is its gradient.
    model = indices if add else values
    channels_last = is_channels_last(spreading.pooled_shape, model.stride(), len(spreading.dims))
    if is_dynamo_compiling():
        from . import operators

        if _can_compile_for(values, None) and _can_compile_for(indices, None):
            return operators.spread(values, indices, spreading, add, channels_last)
    elif not (obstacle(values, None) or obstacle(indices, None)):
        return autograd.spread(values, indices, spreading, add, channels_last)
    try:
        return indexing.spread(values, indices, spreading.dims, spreading.plane, add, channels_last)
    except RuntimeError:
        # Torch's scatter catches a bad index, but names the place after it.
        indexing.check_indices(torch.func.debug_unwrap(indices), spreading.plane)
        raise


# Dynamo reads these as part of their caller. Once it has given up on that, it must not follow them into the kernels.
hide_from_dynamo(pool)
hide_from_dynamo(spread)


def obstacle(tensor: Tensor, window: Window | Bins | None) -> str | None:
    """Why our kernels must leave an eager call to torch; None if they can take it. Spreading has no window."""
    if reason := watcher(tensor):
        return reason
    if _gpu.wants(tensor):
        return None if _suits_gpu(window) else "device"
    if not tensor.is_cpu:
        return "device"
    return None if _cpu.can_compile() else "no executable memory"


def _can_compile_for(tensor: Tensor, window: Window | Bins | None) -> bool:
    """`obstacle`, inside `torch.compile`. An exported graph must load without maxpool."""
    from . import operators

    if torch.compiler.is_exporting() or transformer(tensor):
        return False
    if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_nested:
        return False
    return _suits_gpu(window) if _gpu.wants(tensor) else tensor.is_cpu and operators.can_compile()


def _suits_gpu(window: Window | Bins | None) -> bool:
    return isinstance(window, Window) and window.rank <= 2


def _pool_into(out: Tensor, input: Tensor, window: Window | Bins, channel_axis: int | None) -> Tensor:
    check_out(out, input, pooled_shape(tuple(input.shape), window, channel_axis))
    if not (is_dynamo_compiling() or watcher(input) or watcher(out)):
        check_out_memory(out, input)
        if not obstacle(input, window):
            kernels.pool(input, window, channel_axis, out)
            torch.autograd.graph.increment_version(out)
            return out
    return out.copy_(pool(input, window, False, channel_axis, None))


def _autocast(tensor: Tensor) -> Tensor:
    """The tensor as CPU autocast hands it to an operator that runs in float32."""
    if tensor.dtype in (torch.float16, torch.bfloat16) and tensor.is_cpu and torch.is_autocast_enabled("cpu"):
        return tensor.float()
    return tensor


def _checked_indices(indices: Tensor, values: Tensor, plane: Shape) -> Tensor:
    if indices.dtype not in INTEGERS and indices.dtype not in WIDE_UNSIGNED:
        raise TypeError(f"indices holds {indices.dtype}, not integers; pass the indices that the pooling returned")
    if indices.device != values.device:
        raise PoolingError(f"indices is on {indices.device} and the values on {values.device}; put them on one device")
    # Our kernels check each int64 index as they go, but the largest uint64 would reach them as -1.
    if indices.dtype == torch.uint64 and indices.is_cpu and not (is_dynamo_compiling() or watcher(indices)):
        indexing.check_indices(indices, plane)
    return indices.long()
