"""Torch's pooling operators on our kernels, with torch's own refusals and strides: what `patch()` puts in place."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .._core.arguments import parse_request, spelling
from .._core.call import KEPT_CALLS, ArraySpec, BoundPooling
from .._core.errors import PoolingError
from .._core.geometry import Bins, Order, Shape, Spreading
from .._core.request import Request
from . import eager, router
from .elements import FLOATS, name_of
from .fallback import stock
from .internals import SUBCLASS, carries_labels, has_kernel, unlabelled
from .layout import axis_order, format_order, is_channels_last_row, is_channels_last_volume
from .memory import check_storage, span_of

# The dispatcher leaves out the last arguments where they have these values.
_DEFAULTS = (None, (), 0, 1, False)
_CPU = ("AutogradCPU", "CPU")
# Torch makes these operators of others. With a kernel for the CPU they would no longer be taken apart in an export, so
# ours stands at the last key before that, which is all that a call in inference mode passes.
_COMPOSITE = ("AutogradCPU", "BackendSelect")
# Calls with these keys are only counted. On other devices every pooling ends in an operator with indices.
_ELSEWHERE = ("CUDA", "MPS", "XPU", "Meta", "QuantizedCPU", "MkldnnCPU")


class Operator(NamedTuple):
    name: str
    rank: int
    kind: Literal["values", "indices", "adaptive", "unpool"]
    keys: tuple[str, ...]


def _operators(pattern: str, ranks: Shape, kind: Any, keys: tuple[str, ...]) -> Iterator[Operator]:
    for rank in ranks:
        name = pattern.format(rank)
        yield Operator(name, rank, kind, keys + tuple(key for key in _ELSEWHERE if has_kernel(name, key)))


# Torch makes its other 1-D functions of the 2-D operators. Unpooling keeps torch's gradient, which is a plain gather.
OPERATORS = (
    *_operators("max_pool{}d", (1, 2, 3), "values", _COMPOSITE),
    *_operators("max_pool{}d_with_indices", (2, 3), "indices", _CPU),
    *_operators("adaptive_max_pool{}d", (2, 3), "adaptive", _CPU),
    *_operators("max_unpool{}d", (2, 3), "unpool", ("CPU",)),
    *_operators("quantized_max_pool{}d", (1, 2, 3), "values", ()),
    *_operators("mkldnn_max_pool{}d", (2, 3), "values", ()),
)

_bound: dict[object, tuple[BoundPooling, int]] = {}


def attempt(operator: Operator, input: Tensor, arguments: tuple[Any, ...]) -> Any:
    """Our result, or the reason for leaving the call to torch."""
    if reason := router.fallback_reason(input, None):
        # A subclass has seen the call before it got to the dispatcher, and will label the result.
        return (
            attempt(operator, unlabelled(input), arguments) if reason == SUBCLASS and carries_labels(input) else reason
        )
    if operator.kind == "unpool":
        return _unpool(operator.rank, input, unlabelled(arguments[0]), *arguments[1:])
    records = input.requires_grad and eager.is_recording()
    key = operator.name, spelling(arguments), input.dtype, input.shape, input.stride(), records
    try:
        if (bound := _bound.get(key)) is None:
            if len(_bound) >= KEPT_CALLS:
                _bound.clear()
            bound = _bound[key] = _bind(operator, input, arguments, records)
    except (PoolingError, TypeError):
        return "arguments"
    call, span = bound
    check_storage(input, span)
    return eager.record(call, input, operator.kind != "values") if records else eager.run(call, input)


def _bind(operator: Operator, input: Tensor, arguments: tuple[Any, ...], records: bool) -> tuple[BoundPooling, int]:
    is_adaptive, shape = operator.kind == "adaptive", tuple(input.shape)
    sizes = arguments if is_adaptive else arguments + _DEFAULTS[len(arguments) :]
    request = parse_request(operator.rank, sizes, operator.kind != "values", None)
    has_odd_bins = is_adaptive and (len(arguments[0]) != operator.rank or 0 in arguments[0])
    if has_odd_bins or not stock.accepts(input, shape, request):
        raise PoolingError("torch refuses this call, or has its own way with it")
    order, gradient_order = torchs_orders(request, input, records)
    spec = ArraySpec(name_of(input.dtype), shape, input.stride())
    call = BoundPooling(eager.backend_for(None), eager.keeping_winners(request) if records else request, spec, order)
    call.gradient_order = gradient_order
    return call, span_of(shape, input.stride())


def _unpool(rank: int, values: Tensor, indices: Tensor, plane: Shape, stride: Shape = (1,), *padding: Shape) -> Any:
    if reason := router.fallback_reason(indices, None):
        return reason
    if torch.are_deterministic_algorithms_enabled():
        return "deterministic mode"
    shape, ndim = tuple(values.shape), values.dim()
    fits = ndim - rank in (1, 2) and indices.shape == shape and len(plane) == rank and min(*shape, *plane, *stride) > 0
    if not fits or any(len(sizes) != rank for sides in padding for sizes in (stride, sides)):
        return "arguments"
    if values.dtype not in FLOATS or indices.dtype != torch.int64:
        return "arguments"
    check_storage(indices, span_of(shape, indices.stride()))
    # Our kernels would skip an index of -1. Torch's own `min` would take as long as the unpooling.
    if np.from_dlpack(indices).min() < 0:
        return "arguments"
    spreading = Spreading(shape, tuple(range(ndim - rank, ndim)), tuple(plane), adds=False)
    order = axis_order(shape, values.stride(), 2) if rank == 2 else format_order(ndim, channels_last=False)
    try:
        return eager.spread(values, indices, spreading, order)
    except PoolingError:
        return "arguments"


def torchs_orders(request: Request, input: Tensor, records: bool) -> tuple[Order, Order]:
    """How torch lays out the result and the gradient. Programs view them, and dropout draws in their order."""
    shape, strides, planar = input.shape, input.stride(), format_order(input.dim(), channels_last=False)
    rank = request.window.rank
    if rank == 3 and isinstance(request.window, Bins):
        return planar, planar
    if rank == 3 and input.dim() == 4 and is_channels_last_volume(input):
        return (1, 2, 3, 0), planar
    if rank == 1:
        order = format_order(input.dim(), records and is_channels_last_row(shape, strides))
    else:
        order = axis_order(shape, strides, rank)
    return order, order
