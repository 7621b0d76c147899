"""Calls whose input or sizes are proxies of `torch.fx` or `torch.jit.trace`. They go to torch's own functions."""

from __future__ import annotations

from typing import Any

import torch
from torch.nn import functional

from ..._core.arguments import parse_request
from ..._core.errors import PoolingError
from ..._core.tracers import holds
from . import torch_ops

_WHAT = "a call that torch.fx or torch.jit.trace records"


def pool(
    input: Any,
    out: Any,
    rank: int,
    sizes: tuple[Any, ...],
    return_indices: bool,
    channel_axis: Any,
    axes: Any,
    nodata: Any,
    is_minimum: bool = False,
) -> Any:
    if is_minimum:
        raise PoolingError(f"{_WHAT} goes to torch, which has no minimum; use torch.export")
    _refuse({"channel_axis": channel_axis, "axes": axes, "nodata": nodata, "out": out})
    if not _are_proxies(sizes):
        return torch_ops.call_or_refuse(input, parse_request(rank, sizes, return_indices, None), _WHAT)
    if holds(sizes, str):
        raise PoolingError(f"{_WHAT} with sizes from a tensor goes to torch, which has no {sizes[2]!r}; use integers")
    function = getattr(functional, f"{'adaptive_' * (len(sizes) == 1)}max_pool{rank}d")
    # A trace freezes a size that stands alone, and follows one in a list.
    sizes = tuple([size] * rank if isinstance(size, torch.Tensor) else size for size in sizes)
    return function(input, *sizes, return_indices=return_indices)


def max_unpool(rank: int, input: Any, indices: Any, sizes: tuple[Any, Any, Any, Any], **ours: object) -> Any:
    _refuse(ours)
    return getattr(functional, f"max_unpool{rank}d")(input, indices, *sizes)


def _are_proxies(sizes: object) -> bool:
    return holds(sizes, torch.fx.Proxy) or holds(sizes, torch.Tensor)


def _refuse(ours: dict[str, object]) -> None:
    for name, argument in ours.items():
        if argument is not None:
            raise PoolingError(f"{_WHAT} goes to torch, which has no {name}; leave it out, or use torch.export")
