"""Torch's pooling operators on our kernels, with torch's own refusals and strides: what `patch()` puts in place."""

from __future__ import annotations

import marshal
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .._core.arguments import parse_request
from .._core.call import KEPT_CALLS
from .._core.errors import PoolingError
from .._core.geometry import Shape, Spreading
from .._core.request import Request
from .._cpu import can_compile
from . import eager
from .elements import FLOATS
from .internals import SUBCLASS, as_plain, interceptor, is_metadata_subclass
from .layout import axis_order, format_order
from .memory import check_storage, span_of

# The dispatcher leaves out the last arguments where they have these values.
_DEFAULTS = (None, (), 0, 1, False)
_CPU = ("AutogradCPU", "CPU")
# These operators are composite. With a CPU kernel an export would no longer decompose them, so ours is registered at
# the last dispatch key before CPU, which is the only one that a call in inference mode passes.
_COMPOSITE = ("AutogradCPU", "BackendSelect")


class Operator(NamedTuple):
    name: str
    rank: int
    kind: Literal["values", "indices", "adaptive", "unpool"]
    keys: tuple[str, ...]
    """Never a key for which torch has a kernel in Python, such as Meta: ours would replace it permanently."""


# Torch's other 1-D functions call the 2-D operators. Unpooling keeps torch's gradient, which is a plain gather.
OPERATORS = (
    *(Operator(f"max_pool{rank}d", rank, "values", _COMPOSITE) for rank in (1, 2, 3)),
    *(Operator(f"max_pool{rank}d_with_indices", rank, "indices", _CPU) for rank in (2, 3)),
    *(Operator(f"adaptive_max_pool{rank}d", rank, "adaptive", _CPU) for rank in (2, 3)),
    *(Operator(f"max_unpool{rank}d", rank, "unpool", ("CPU",)) for rank in (2, 3)),
)


def attempt(operator: Operator, input: Tensor, arguments: tuple[Any, ...]) -> Any:
    """Our result, or the reason for leaving the call to torch."""
    if reason := interceptor(input):
        # A subclass has seen the call before it got to the dispatcher, and will add its metadata to the result.
        is_ours = reason == SUBCLASS and is_metadata_subclass(input)
        return attempt(operator, as_plain(input), arguments) if is_ours else reason
    if not (input.is_cpu and can_compile()):
        return "no executable memory" if input.is_cpu else "device"
    if operator.kind == "unpool":
        return _unpool(operator.rank, input, as_plain(arguments[0]), *arguments[1:])
    try:
        return eager.pool(input, _parse(operator.rank, operator.kind, marshal.dumps(arguments, 2)), None, True)
    except (ValueError, TypeError):
        check_storage(input, span_of(input.shape, input.stride()))  # Torch would read a freed storage.
        return "arguments"


@lru_cache(KEPT_CALLS)
def _parse(rank: int, kind: str, arguments: bytes) -> Request:
    """The dispatcher gives lists, which do not hash, so the arguments come marshalled."""
    sizes = marshal.loads(arguments)
    if kind != "adaptive":
        sizes += _DEFAULTS[len(sizes) :]
    elif len(sizes[0]) != rank or 0 in sizes[0]:
        raise PoolingError("torch refuses these bins, or has its own way with them")
    return parse_request(rank, sizes, kind != "values", None)


def _unpool(rank: int, values: Tensor, indices: Tensor, plane: Shape, stride: Shape = (1,), *padding: Shape) -> Any:
    if reason := interceptor(indices):
        return reason
    if torch.are_deterministic_algorithms_enabled():
        return "deterministic mode"
    shape, ndim = tuple(values.shape), values.dim()
    fits = ndim - rank in (1, 2) and indices.shape == shape and len(plane) == rank and min(*shape, *plane, *stride) > 0
    if not fits or any(len(sizes) != rank for sides in padding for sizes in (stride, sides)):
        return "arguments"
    if values.dtype not in FLOATS or indices.dtype != torch.int64 or not indices.is_cpu:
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
