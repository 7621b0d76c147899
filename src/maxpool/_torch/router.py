"""Decides who computes each call on a tensor: our kernels directly, our operators in a compiled graph, or torch."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from torch import Tensor, float32
from torch.compiler import is_dynamo_compiling

from .. import _gpu
from .._core.errors import PoolingError
from .._core.geometry import Bins, Shape, Spreading
from .._core.request import Request, Winners
from .._cpu import can_compile
from . import eager, subclasses
from .elements import INTEGERS, WIDE_UNSIGNED, check_dense, check_element
from .fallback import indexing, torch_ops
from .internals import as_plain, hide_from_dynamo, interceptor, is_checkpointing, is_exporting, is_metadata_subclass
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
    if input.dtype is not float32:
        input = _checked_input(input, request)
    if out is not None:
        return _pool_into(accept(out, "out"), input, request)
    if (runner := _runner(input, request)) is not None:
        return runner.pool(input, request)
    if _has_metadata(input) and _runner(plain := as_plain(input), request):
        has_call = torch_ops.has_call(plain, tuple(plain.shape), request)
        dispatch = subclasses.via_torch_function if has_call else subclasses.via_our_function
        return dispatch(partial(pool, request=request), partial(torch_ops.pool, input, request), input)
    return torch_ops.pool(input, request)


def spread(values: Tensor, indices: Tensor, spreading: Spreading) -> Any:
    indices = _checked_indices(indices, values, spreading.plane)
    if spreading.adds and values.dtype == torch.bool:
        raise TypeError("grad_output holds bool, which cannot be summed; convert it with grad_output.float()")
    if not spreading.adds:
        values = _autocast(values)
    # The indices are laid out like the input that was pooled, and so is its gradient.
    model = indices if spreading.adds else values
    order = axis_order(spreading.pooled_shape, model.stride(), len(spreading.dims))
    if (runner := _runner(values, None, indices)) is not None:
        return runner.spread(values, indices, spreading, order)
    if (_has_metadata(values) or _has_metadata(indices)) and _runner(as_plain(values), None, as_plain(indices)):
        fallback = partial(indexing.spread, values, indices, spreading, order)
        return subclasses.via_our_function(partial(spread, spreading=spreading), fallback, values, indices)
    try:
        return indexing.spread(values, indices, spreading, order)
    except RuntimeError:
        # Torch's scatter catches a bad index, but reports it as one too high.
        indexing.check_indices(torch.func.debug_unwrap(indices), spreading.plane)
        raise


# Dynamo inlines these into their caller. After a graph break there, it must not follow them into the kernels.
hide_from_dynamo(pool)
hide_from_dynamo(spread)


def _runner(tensor: Tensor, request: Request | None, indices: Tensor | None = None) -> Any:
    """The module that runs our kernels for this call, or None. Spreading has indices and no request."""
    if not (is_dynamo_compiling() or (tensor.requires_grad and _is_composed_in_checkpoint(tensor, request))):
        if interceptor(tensor) or (indices is not None and interceptor(indices)):
            return None
        return eager if (can_compile() if tensor.is_cpu else _gpu.wants(tensor) and _gpu.takes(request)) else None
    # An exported graph must load without maxpool.
    if is_exporting() or not _suits_operators(tensor) or not (indices is None or _suits_operators(indices)):
        return None
    # Dynamo really executes an import statement, so the operators are registered even for a first call.
    from . import operators

    if _gpu.on_gpu(tensor) or not tensor.is_cpu:
        return operators if _gpu.wants(tensor) and _gpu.takes(request) else None
    return operators if operators.has_kernels() else None


def _is_composed_in_checkpoint(tensor: Tensor, request: Request | None) -> bool:
    """Both passes of a checkpoint must save the same, but a mode may cover just one. Our operators run in either."""
    if not is_checkpointing() or is_exporting():
        return False
    return request is None or not torch_ops.has_call(tensor, tuple(tensor.shape), request)


def _suits_operators(tensor: Tensor) -> bool:
    if interceptor(tensor, in_graph=True):
        return False
    return tensor.layout == torch.strided and not (tensor.is_quantized or tensor.is_nested)


def _has_metadata(tensor: Tensor) -> bool:
    return not is_dynamo_compiling() and is_metadata_subclass(tensor)


def _pool_into(out: Tensor, input: Tensor, request: Request) -> Tensor:
    check_out(out, input, pooled_shape(tuple(input.shape), request))
    if not (is_dynamo_compiling() or interceptor(input) or interceptor(out)):
        check_out_memory(out, input)
        if _runner(input, request) is eager:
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
