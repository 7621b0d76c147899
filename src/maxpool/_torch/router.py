"""Decides who computes each call on a tensor: our kernels directly, our operators in a compiled graph, or torch."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from .. import _gpu
from .._core.errors import PoolingError
from .._core.geometry import Bins, Shape, Spreading
from .._core.request import Request, Winners
from .._cpu import can_compile
from . import eager, labelled
from .elements import INTEGERS, WIDE_UNSIGNED, check_dense, check_element
from .fallback import indexing, stock
from .internals import carries_labels, hide_from_dynamo, interceptor, transformer, unlabelled
from .layout import axis_order, pooled_shape
from .out import check_out, check_out_memory


def accept(array: Any, name: str) -> Tensor:
    if not isinstance(array, Tensor):
        raise TypeError(
            f"{name} must be a tensor, like the other array, not {type(array).__name__}; use torch.as_tensor({name})"
        )
    check_element(array, name)
    check_dense(array, name)
    return array


def pool(input: Tensor, request: Request, out: Any = None) -> Any:
    if input.dtype is not torch.float32:
        input = _checked_input(input, request)
    if out is not None:
        return _pool_into(accept(out, "out"), input, request)
    if is_dynamo_compiling():
        # Dynamo runs an import statement as it stands, so the operators are there even for a first call.
        from . import operators

        if _can_compile_for(input, request):
            return operators.pool(input, request)
    elif not fallback_reason(input, request):
        return eager.pool(input, request)
    elif carries_labels(input) and not fallback_reason(plain := unlabelled(input), request):
        offer = labelled.as_torchs_call if stock.has_call(plain, tuple(plain.shape), request) else labelled.as_our_call
        return offer(partial(pool, request=request), partial(stock.pool, input, request), input)
    return stock.pool(input, request)


def spread(values: Tensor, indices: Tensor, spreading: Spreading) -> Any:
    indices = _checked_indices(indices, values, spreading.plane)
    if spreading.adds and values.dtype == torch.bool:
        raise TypeError("grad_output holds bool, which cannot be summed; convert it with grad_output.float()")
    if not spreading.adds:
        values = _autocast(values)
    # The indices are laid out like the input that was pooled, and so is its gradient.
    model = indices if spreading.adds else values
    order = axis_order(spreading.pooled_shape, model.stride(), len(spreading.dims))
    if is_dynamo_compiling():
        from . import operators

        if _can_compile_for(values, None) and _can_compile_for(indices, None):
            return operators.spread(values, indices, spreading, order)
    elif not (fallback_reason(values, None) or fallback_reason(indices, None)):
        return eager.spread(values, indices, spreading, order)
    elif (carries_labels(values) or carries_labels(indices)) and not any(
        fallback_reason(unlabelled(tensor), None) for tensor in (values, indices)
    ):
        torchs = partial(indexing.spread, values, indices, spreading, order)
        return labelled.as_our_call(partial(spread, spreading=spreading), torchs, values, indices)
    try:
        return indexing.spread(values, indices, spreading, order)
    except RuntimeError:
        # Torch's scatter catches a bad index, but names the place after it.
        indexing.check_indices(torch.func.debug_unwrap(indices), spreading.plane)
        raise


# Dynamo reads these as part of their caller. Once it has given up on that, it must not follow them into the kernels.
hide_from_dynamo(pool)
hide_from_dynamo(spread)


def fallback_reason(tensor: Tensor, request: Request | None) -> str | None:
    """Why our kernels must leave an eager call to torch; None if they can take it. Spreading has no request."""
    if reason := interceptor(tensor):
        return reason
    if not tensor.is_cpu:
        return None if _gpu.wants(tensor) and _gpu.takes(request) else "device"
    return None if can_compile() else "no executable memory"


def _can_compile_for(tensor: Tensor, request: Request | None) -> bool:
    """`fallback_reason`, inside `torch.compile`. An exported graph must load without maxpool."""
    from . import operators

    if operators.is_exporting() or transformer(tensor):
        return False
    if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_nested:
        return False
    if _gpu.on_gpu(tensor) or not tensor.is_cpu:
        return _gpu.wants(tensor) and _gpu.takes(request)
    return bool(operators.can_compile())


def _pool_into(out: Tensor, input: Tensor, request: Request) -> Tensor:
    check_out(out, input, pooled_shape(tuple(input.shape), request))
    if not (is_dynamo_compiling() or interceptor(input) or interceptor(out)):
        check_out_memory(out, input)
        if not fallback_reason(input, request):
            eager.pool(input, request, out)
            torch.autograd.graph.increment_version(out)
            return out
    return out.copy_(pool(input, request))


def _checked_input(input: Tensor, request: Request) -> Tensor:
    check_element(input, "input")
    # Torch's autocast lists all 3-D pooling but `max_pool3d_with_indices`.
    is_listed = request.window.rank == 3 and (isinstance(request.window, Bins) or request.winners is Winners.NONE)
    # A wider type would no longer hold the value that marks missing cells, as that is rounded to the type.
    return _autocast(input) if is_listed and request.nodata is None else input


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
    if indices.dtype == torch.uint64 and indices.is_cpu and not (is_dynamo_compiling() or interceptor(indices)):
        indexing.check_indices(indices, plane)
    return indices.long()
