"""Lets Inductor compute small windows inside its own loops, together with the ReLU or whatever else comes before.

Inductor's own pooling cannot be used, because it does not keep the first of 0.0 and -0.0.
"""

from __future__ import annotations

import math
import platform
from collections.abc import Callable
from functools import partial, reduce
from itertools import product
from typing import Any, cast

from torch._inductor import ir, lowering
from torch._inductor.utils import convert_shape_to_inductor, convert_shape_to_symint
from torch._inductor.virtualized import V, ops

from ..._core.geometry import Axis, Shape, Window
from ..._core.request import Request
from ..elements import FLOATS, worst

# The loop over the taps is unrolled.
MOST_TAPS = 9
# This many reads take Inductor's slowest loop about as long as it takes to call an operator.
FEW_READS = 2**14
# Inductor's loop is slow on channels that fill part of a vector.
LANES = 16
# Given two zeros, x86's maximum instruction returns the second operand, while Arm's compares their signs.
_CAN_ORDER_ZEROS = platform.machine().lower() in ("x86_64", "amd64")


def register(operator: Any, decode: Callable[..., Request]) -> None:
    """`operator` pools without winners, and `decode` reads the arguments that say where its windows lie."""
    call_our_kernels = lowering.fallback_handler(operator)  # type: ignore[no-untyped-call]

    def lower(input: Any, *arguments: Any) -> Any:
        *windows, nodata, is_minimum = arguments
        axes = _axes(input, decode(*windows)) if nodata is None else []
        taps = math.prod(axis.kernel_size for axis in axes)
        if axes and taps <= MOST_TAPS:
            input.realize_hint()  # What costs more than a ReLU is not computed anew for each tap.
            if _CAN_ORDER_ZEROS and _follows_a_convolution(input) and _saves_time(input, axes):
                return _loop(input, axes, is_minimum, _quick_winner)
            if V.graph.sizevars.statically_known_leq(taps * math.prod(_pooled_shape(input, axes)), FEW_READS):
                return _loop(input, axes, is_minimum, _winner)
        return call_our_kernels(input, *arguments)

    lowering.register_lowering(operator, type_promotion_kind=None)(lower)


def _axes(input: Any, request: Request) -> list[Axis]:
    """The windows on the last axes, or none if a loop cannot be written for this call."""
    window, shape = request.window, cast(Shape, tuple(convert_shape_to_symint(input.get_size())))
    if input.get_device().type != "cpu" or input.get_dtype() not in FLOATS:
        return []
    dims = request.dims(shape)
    # The code depends on these, so they must be numbers and not symbols.
    sizes = (*window.kernel_size, *window.dilation) if isinstance(window, Window) else [shape[dim] for dim in dims]
    if dims != tuple(range(len(shape)))[-len(dims) :] or not all(type(size) is int for size in sizes):
        return []
    axes = [axis for axis in window.place(shape, dims) if isinstance(axis, Axis) and type(axis.stride) is int]
    return axes if len(axes) == len(dims) else []


def _follows_a_convolution(input: Any) -> bool:
    """Such cells lie channels-last, which is the one layout in which Inductor's loop keeps up with our kernels."""
    node = V.graph.current_node
    while node.all_input_nodes and "convolution" not in str(node.target):
        node = node.all_input_nodes[0]
    return "convolution" in str(node.target) and V.graph.layout_opt and len(input.get_size()) == 4


def _saves_time(input: Any, axes: list[Axis]) -> bool:
    """Our kernels share work between windows that overlap, but they need their input written out first."""
    is_unwritten = isinstance(input.data, ir.StorageBox) and isinstance(input.data.data, ir.Pointwise)
    fills_vectors = V.graph.sizevars.statically_known_multiple_of(input.get_size()[1], LANES)
    return len(axes) == 2 and fills_vectors and all(axis.kernel_size <= axis.stride + is_unwritten for axis in axes)


def _winner(is_minimum: bool, best: Any, cell: Any) -> Any:
    beats = ops.lt(cell, best) if is_minimum else ops.gt(cell, best)
    return ops.where(ops.logical_or(beats, ops.ne(cell, cell)), cell, best)


def _quick_winner(is_minimum: bool, best: Any, cell: Any) -> Any:
    """As fast as Inductor's own pooling. It may change a NaN's bits, but so may the convolution before it."""
    return ops.minimum(cell, best) if is_minimum else ops.maximum(cell, best)


def _loop(input: Any, axes: list[Axis], is_minimum: bool, winner: Callable[[bool, Any, Any], Any]) -> Any:
    rank, dtype, load = len(axes), input.get_dtype(), input.make_loader()
    if any(axis.before or axis.overhang > 0 for axis in axes):
        load = lowering.constant_boundary_condition(input, worst(dtype, is_minimum), dim=rank)  # type: ignore[no-untyped-call]

    def scan(index: Any) -> Any:
        places = [
            [_expression(axis.start(0)) + window * axis.stride + tap * axis.dilation for tap in range(axis.kernel_size)]
            for axis, window in zip(axes, index[-rank:], strict=True)
        ]
        return reduce(partial(winner, is_minimum), (load([*index[:-rank], *place]) for place in product(*places)))

    return ir.Pointwise.create(device=input.get_device(), dtype=dtype, inner_fn=scan, ranges=_pooled_shape(input, axes))


def _pooled_shape(input: Any, axes: list[Axis]) -> list[Any]:
    return [*input.get_size()[: -len(axes)], *(_expression(axis.size) for axis in axes)]


def _expression(size: int) -> Any:
    """A size, which may be symbolic, as Inductor writes it."""
    return convert_shape_to_inductor([size])[0]
