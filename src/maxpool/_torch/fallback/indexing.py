"""Moves values by flat index with torch's own operators, which can be differentiated, batched and recorded."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from ..._core.errors import index_outside
from ..._core.geometry import Order, Pooling, Shape, Spreading
from ..elements import as_signed, signed
from ..layout import laid_out


def planes_last(tensor: Tensor, dims: tuple[int, ...]) -> Tensor:
    return tensor.movedim(dims, _last_dims(tensor, len(dims)))


def planes_back(tensor: Tensor, dims: tuple[int, ...]) -> Tensor:
    return tensor.movedim(_last_dims(tensor, len(dims)), dims)


def along(numbers: Tensor, dim: int, ndim: int) -> Tensor:
    """One number for each place on an axis, shaped to broadcast."""
    return numbers.reshape([-1] + [1] * (ndim - 1 - dim))


def take(source: Tensor, indices: Tensor, dims: tuple[int, ...], missing: float) -> Tensor:
    """The cell of `source` that each index names, and `missing` for -1."""
    rows, places = _rows(signed(source), dims), _rows(indices, dims)
    missing = as_signed(missing, source.dtype)
    if rows.shape[-1] == 0:
        taken = rows.new_full(places.shape, missing)
    else:
        taken = rows.gather(-1, places.clamp(min=0)).masked_fill(places < 0, missing)
    return planes_back(taken.reshape(planes_last(indices, dims).shape), dims).to(source.dtype)


def spread(values: Tensor, indices: Tensor, spreading: Spreading, order: Order) -> Tensor:
    """Zeros with each value added or put at its index."""
    _, dims, plane, add = spreading
    rows = _rows(signed(values), dims)
    if add and rows.dtype in (torch.float16, torch.bfloat16):
        rows = rows.float()
    # A spare first cell takes the values of index -1.
    zeros, places = rows.new_zeros([*rows.shape[:-1], 1 + math.prod(plane)]), _rows(indices, dims) + 1
    filled = zeros.scatter_add(-1, places, rows) if add else zeros.scatter(-1, places, rows)
    result = filled[..., 1:].reshape([*rows.shape[:-1], *plane]).to(values.dtype)
    return laid_out(planes_back(result, dims), order)


def indices_of(winners: Tensor, pooling: Pooling) -> Tensor:
    """The winners, which may be taps, as flat indices. A window with no real cell gives -1."""
    if winners.dtype == torch.int64:
        return winners
    taps, inner = winners.long(), pooling.taps
    indices, outside = torch.zeros_like(taps), torch.zeros_like(taps, dtype=torch.bool)
    for dim, axis in zip(pooling.dims, pooling.axes, strict=True):
        inner //= axis.kernel_size
        starts: Any = axis.start(torch.arange(axis.size, device=taps.device))  # type: ignore[arg-type]
        cells = along(starts, dim, taps.dim()) + taps // inner % axis.kernel_size * axis.dilation
        indices, outside = indices * axis.length + cells, outside | (cells < 0) | (cells >= axis.length)
    return indices.masked_fill(outside, -1)


def check_indices(indices: Tensor, plane: Shape) -> None:
    """Refuse the first index that lies outside the plane."""
    cells, numbers = math.prod(plane), indices.long()
    outside = (numbers < (-1 if indices.is_signed() else 0)) | (numbers >= cells)
    if outside.any():
        position = tuple(outside.nonzero()[0].tolist())
        raise index_outside(int(indices[position].item()), position, plane, cells)


def _last_dims(tensor: Tensor, count: int) -> tuple[int, ...]:
    """Counted from the front: the TorchScript exporter writes negative axes into ONNX, which forbids them."""
    return tuple(range(tensor.dim() - count, tensor.dim()))


def _rows(tensor: Tensor, dims: tuple[int, ...]) -> Tensor:
    """Each plane as one row."""
    moved = planes_last(tensor, dims)
    return moved.reshape([*moved.shape[: -len(dims)], math.prod(moved.shape[-len(dims) :])])
