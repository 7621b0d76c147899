"""Calls whose input or sizes are stand-ins of `torch.fx` or `torch.jit.trace`. They go to torch's own functions."""

from __future__ import annotations

from typing import Any

import torch
from torch.nn import functional

from ..._core.arguments import parse_bins, parse_window
from ..._core.errors import PoolingError
from ..._core.tracers import holds
from . import stock

_WHAT = "a call that torch.fx or torch.jit.trace records"


def max_pool(
    rank: int, input: Any, sizes: tuple[Any, Any, Any, Any], ceil_mode: bool, return_indices: bool, **ours: object
) -> Any:
    _refuse(ours)
    if not _are_stand_ins(sizes):
        return stock.call_or_refuse(input, parse_window(rank, *sizes, ceil_mode), return_indices, None, _WHAT)
    if holds(sizes, str):
        raise PoolingError(f"{_WHAT} with sizes from a tensor goes to torch, which has no {sizes[2]!r}; use integers")
    return getattr(functional, f"max_pool{rank}d")(input, *sizes, ceil_mode=ceil_mode, return_indices=return_indices)


def adaptive_max_pool(rank: int, input: Any, output_size: Any, return_indices: bool, **ours: object) -> Any:
    _refuse(ours)
    if not _are_stand_ins(output_size):
        return stock.call_or_refuse(input, parse_bins(rank, output_size), return_indices, None, _WHAT)
    return getattr(functional, f"adaptive_max_pool{rank}d")(input, output_size, return_indices=return_indices)


def max_unpool(rank: int, input: Any, indices: Any, sizes: tuple[Any, Any, Any, Any], **ours: object) -> Any:
    _refuse(ours)
    return getattr(functional, f"max_unpool{rank}d")(input, indices, *sizes)


def _are_stand_ins(sizes: object) -> bool:
    return holds(sizes, torch.fx.Proxy) or holds(sizes, torch.Tensor)


def _refuse(ours: dict[str, object]) -> None:
    for name, argument in ours.items():
        if argument is not None:
            raise PoolingError(f"{_WHAT} goes to torch, which has no {name}; leave it out, or use torch.export")
