"""Lets Inductor compute small windows inside its own loops, together with the ReLU or whatever else comes before.

Inductor's own pooling would not do: it loses a NaN's payload and the order of equal zeros. So it gets our rule.
"""

from __future__ import annotations

import math
import platform
from collections.abc import Callable
from functools import reduce
from itertools import product
from typing import Any, cast

from torch._inductor import ir, lowering
from torch._inductor.utils import convert_shape_to_inductor, convert_shape_to_symint
from torch._inductor.virtualized import V, ops

from ..._core.geometry import Axis, Shape, Window
from ..._core.request import Request
from ..elements import FLOATS, worst

# Each tap becomes straight code.
MOST_TAPS = 9
# So many reads take Inductor's slowest loop about as long as it takes to call an operator.
FEW_READS = 2**15
# Of two zeros, the maximum of x86 is the second operand. That of Arm goes by their signs.
_CAN_ORDER_ZEROS = platform.machine().lower() in ("x86_64", "amd64")


def register(operator: Any, decode: Callable[..., Request]) -> None:
    """`operator` pools without winners, and `decode` reads the arguments that say where its windows lie."""
    call_our_kernels = lowering.fallback_handler(operator)  # type: ignore[no-untyped-call]

    def lower(input: Any, *arguments: Any) -> Any:
        *windows, nodata, is_minimum = arguments
        axes = _axes(input, decode(*windows)) if nodata is None and _CAN_ORDER_ZEROS else []
        return _loop(input, axes, is_minimum) if axes and _pays(input, axes) else call_our_kernels(input, *arguments)

    lowering.register_lowering(operator, type_promotion_kind=None)(lower)


def _axes(input: Any, request: Request) -> list[Axis]:
    """The windows on the last axes, or none if a loop cannot be written for this call."""
    window, shape = request.window, cast(Shape, tuple(convert_shape_to_symint(input.get_size())))
    if input.get_device().type != "cpu" or input.get_dtype() not in FLOATS:
        return []
    dims = request.dims(shape)
    # The code depends on these, so they must be numbers and not symbols.
    sizes = (*window.kernel, *window.dilation) if isinstance(window, Window) else [shape[dim] for dim in dims]
    if dims != tuple(range(len(shape)))[-len(dims) :] or not all(type(size) is int for size in sizes):
        return []
    axes = [axis for axis in window.place(shape, dims) if isinstance(axis, Axis) and type(axis.stride) is int]
    return axes if len(axes) == len(dims) else []


def _pays(input: Any, axes: list[Axis]) -> bool:
    """Our kernels share work between windows that overlap, and are far ahead on planar data."""
    taps, shape = math.prod(axis.kernel for axis in axes), _pooled_shape(input, axes)
    if taps > MOST_TAPS:
        return False
    runs_channels_last = V.graph.layout_opt and (len(shape), len(axes)) == (4, 2)
    if runs_channels_last and all(axis.kernel <= axis.stride for axis in axes):
        return True
    return V.graph.sizevars.statically_known_leq(taps * math.prod(shape), FEW_READS)


def _loop(input: Any, axes: list[Axis], is_minimum: bool) -> Any:
    rank, dtype = len(axes), input.get_dtype()
    input.realize_hint()
    load = input.make_loader()
    if any(axis.before or axis.overhang > 0 for axis in axes):
        load = lowering.constant_boundary_condition(input, worst(dtype, is_minimum), dim=rank)  # type: ignore[no-untyped-call]
    better = ops.minimum if is_minimum else ops.maximum

    def winner(index: Any) -> Any:
        places = [
            [_expression(axis.start(0)) + window * axis.stride + tap * axis.dilation for tap in range(axis.kernel)]
            for axis, window in zip(axes, index[-rank:], strict=True)
        ]

        def scan(keep: Callable[[Any, Any], Any]) -> Any:
            return reduce(keep, (load([*index[:-rank], *place]) for place in product(*places)))

        # As in our kernels, a quick scan only notices NaN. The exact one runs for the vectors that hold some.
        quick = scan(lambda best, cell: better(cell, best))
        is_nan = ops.ne(quick, quick)
        last_nan = ops.masked(is_nan, lambda: scan(lambda last, cell: ops.where(ops.ne(cell, cell), cell, last)), 0.0)
        return ops.where(is_nan, last_nan, quick)

    return ir.Pointwise.create(
        device=input.get_device(), dtype=dtype, inner_fn=winner, ranges=_pooled_shape(input, axes)
    )


def _pooled_shape(input: Any, axes: list[Axis]) -> list[Any]:
    return [*input.get_size()[: -len(axes)], *(_expression(axis.size) for axis in axes)]


def _expression(size: int) -> Any:
    """A size, be it symbolic, as Inductor writes it."""
    return convert_shape_to_inductor([size])[0]
