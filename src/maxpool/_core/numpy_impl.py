"""Pooling and its inverse in plain NumPy, given the cells that each window reads.

`maxpool.reference` is built on this, and so is the fallback for hosts that forbid executable memory.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import index_outside
from .geometry import Spreading
from .nodata import NoData
from .request import Request


def pool_cells(
    array: NDArray[Any], cells: Sequence[Sequence[range]], request: Request
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Each window's winner and its flat index. `cells[axis][window]` is what a window reads along a pooled axis."""
    values, dims = _plain(array), request.dims(array.shape)
    nodata = request.for_element(array.dtype.name).nodata
    indices = np.zeros(values.shape, np.int64)
    if nodata is not None:
        indices[is_missing(values, nodata)] = -1
    cells_per_step = 1
    # The winner of the rows' winners is the winner of a row-major scan, so the last axis goes first.
    for dim, windows in zip(reversed(dims), reversed(cells), strict=True):
        positions = _along(np.arange(array.shape[dim], dtype=np.int64), dim, array.ndim)
        indices = np.where(indices < 0, -1, indices + positions * cells_per_step)
        values, indices = _scan(values, indices, dim, windows, request.is_minimum)
        cells_per_step *= array.shape[dim]
    values[indices < 0] = worst(values.dtype, request.is_minimum) if nodata is None else nodata.value
    return values, indices


def wins(later: NDArray[Any], earlier: NDArray[Any], is_minimum: bool) -> NDArray[np.bool_]:
    """The rule: a later cell wins if it is larger, or for a minimum smaller, or a NaN."""
    with np.errstate(invalid="ignore"):
        return np.asarray((later < earlier if is_minimum else later > earlier) | (later != later))


def is_missing(cells: NDArray[Any], nodata: NoData) -> NDArray[np.bool_]:
    with np.errstate(invalid="ignore"):
        return np.asarray((cells == np.array(nodata.value, cells.dtype)) | (cells != cells))


def worst(dtype: np.dtype[Any], is_minimum: bool = False) -> NDArray[Any]:
    """The value that beats no other, which a window with no cell gives."""
    if dtype.kind == "b":
        return np.array(is_minimum)
    least, most = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (-np.inf, np.inf)
    return np.array(most if is_minimum else least, dtype)


def _scan(
    values: NDArray[Any], indices: NDArray[np.int64], dim: int, windows: Sequence[range], is_minimum: bool
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Pool one axis, tap by tap. Index -1 stands for no cell, which loses to any."""
    # An empty window reads cell 0 for now, and a short window reads its last cell again, which changes nothing.
    bounds = [(window[0], window[-1], window.step) if window else (0, 0, 1) for window in windows]
    cell, last, step = np.array(bounds, np.intp).reshape(-1, 3).T
    best, best_index = values.take(cell, dim), indices.take(cell, dim)
    while (cell < last).any():
        cell = np.minimum(cell + step, last)
        later, later_index = values.take(cell, dim), indices.take(cell, dim)
        later_wins = (later_index >= 0) & ((best_index < 0) | wins(later, best, is_minimum))
        np.copyto(best, later, where=later_wins)
        np.copyto(best_index, later_index, where=later_wins)
    np.copyto(best_index, -1, where=_along(np.array([not window for window in windows], bool), dim, values.ndim))
    return best, best_index


def check_indices(indices: NDArray[Any], plane: tuple[int, ...]) -> None:
    """Refuse the first index that is neither a cell of the plane nor -1."""
    cells = math.prod(plane)
    outside = np.argwhere((indices < -1) | (indices >= cells))
    if len(outside):
        position = tuple(outside[0].tolist())
        raise index_outside(int(indices[position]), position, plane, cells)


def spread(values: NDArray[Any], indices: NDArray[Any], spreading: Spreading) -> NDArray[Any]:
    """Zeros, with each value added or put at its index in row-major order. Indices lie in the plane, or are -1."""
    _, dims, plane, add = spreading
    last_dims = range(values.ndim - len(dims), values.ndim)
    values, indices = np.moveaxis(_plain(values), dims, last_dims), np.moveaxis(indices, dims, last_dims)
    outer = values.shape[: -len(dims)]
    plane_starts = math.prod(plane) * np.arange(math.prod(outer), dtype=np.int64).reshape(outer + (1,) * len(dims))
    is_real = indices >= 0
    targets = (plane_starts + indices.astype(np.int64))[is_real]

    sum_type = np.dtype(np.float32) if add and values.dtype.name in ("float16", "bfloat16") else values.dtype
    result = np.zeros((*outer, *plane), sum_type)
    with np.errstate(invalid="ignore", over="ignore"):
        if add:
            np.add.at(result.reshape(-1), targets, values[is_real].astype(sum_type))
        else:
            result.put(targets, values[is_real])
        return np.moveaxis(result, last_dims, dims).astype(values.dtype, order="C")


def _plain(array: NDArray[Any]) -> NDArray[Any]:
    """The same values in the machine's byte order, with every true stored as 1."""
    if array.dtype.kind == "b":
        return array.view(np.uint8).astype(bool)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _along(vector: NDArray[Any], dim: int, ndim: int) -> NDArray[Any]:
    return vector.reshape([len(vector) if other == dim else 1 for other in range(ndim)])
