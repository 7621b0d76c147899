"""Torch's pooling operators on our kernels, with torch's own refusals and strides: what `patch()` puts in place."""

from __future__ import annotations

from typing import Any, NamedTuple

from torch import Tensor

from .._core.arguments import parse_request, spelling
from .._core.call import KEPT_CALLS, ArraySpec, BoundPooling
from .._core.errors import PoolingError
from .._core.geometry import Order
from . import eager, router
from .elements import name_of
from .fallback import stock
from .layout import axis_order, format_order, is_channels_last_row, is_channels_last_volume
from .memory import check_storage, span_of

# The dispatcher leaves out the last arguments where they have these values.
_DEFAULTS = (None, (), 0, 1, False)


class Operator(NamedTuple):
    name: str
    rank: int
    is_adaptive: bool


# `adaptive_max_pool1d` calls the 2-D operator.
OPERATORS = (
    *(Operator(f"max_pool{rank}d", rank, is_adaptive=False) for rank in (1, 2, 3)),
    *(Operator(f"adaptive_max_pool{rank}d", rank, is_adaptive=True) for rank in (2, 3)),
)

_bound: dict[object, tuple[BoundPooling, int]] = {}


def attempt(operator: Operator, input: Tensor, arguments: tuple[Any, ...]) -> Any:
    """Our result, or the reason for leaving the call to torch."""
    if reason := router.fallback_reason(input, None):
        return reason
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
    return eager.record(call, input, operator.is_adaptive) if records else call.run(input)


def _bind(operator: Operator, input: Tensor, arguments: tuple[Any, ...], records: bool) -> tuple[BoundPooling, int]:
    sizes = arguments if operator.is_adaptive else arguments + _DEFAULTS[len(arguments) :]
    request, shape = parse_request(operator.rank, sizes, operator.is_adaptive, None), tuple(input.shape)
    has_odd_bins = operator.is_adaptive and (len(arguments[0]) != operator.rank or 0 in arguments[0])
    if has_odd_bins or not stock.accepts(input, shape, request):
        raise PoolingError("torch refuses this call, or has its own way with it")
    order, gradient_order = _torchs_orders(operator, input, records)
    spec = ArraySpec(name_of(input.dtype), shape, input.stride())
    call = BoundPooling(eager.backend_for(None), eager.keeping_winners(request) if records else request, spec, order)
    call.gradient_order = gradient_order
    return call, span_of(shape, input.stride())


def _torchs_orders(operator: Operator, input: Tensor, records: bool) -> tuple[Order, Order]:
    """How torch lays out the result and the gradient. Programs view them, and dropout draws in their order."""
    shape, strides, planar = input.shape, input.stride(), format_order(input.dim(), channels_last=False)
    if operator.rank == 3 and operator.is_adaptive:
        return planar, planar
    if operator.rank == 3 and input.dim() == 4 and is_channels_last_volume(input):
        return (1, 2, 3, 0), planar
    if operator.rank == 1:
        order = format_order(input.dim(), records and is_channels_last_row(shape, strides))
    else:
        order = axis_order(shape, strides, operator.rank)
    return order, order
