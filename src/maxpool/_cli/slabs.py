"""Pools an array of any size in slabs that follow its order in memory, so that a file is read from start to end."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, TypeAlias

from numpy.typing import NDArray

from .._arrays.parts import pool_part, unchunked_part
from .._core.geometry import Axis, Placed, Pooling, ceil_div
from .._core.request import Request, Winners
from .formats.npy import NpyFile

Cells: TypeAlias = NDArray[Any] | NpyFile
Slab: TypeAlias = tuple[slice, ...]
"""The part of the result that is made at one time."""

SLAB_CELLS = 2**22
# A disk reads pages, and more than it was asked for. Shorter runs would have it read the file many times over.
SHORTEST_RUN_BYTES = 2**16


def plan_slabs(source: Cells, pooling: Pooling) -> list[Slab]:
    """Cut the outermost axis, and the next only if that is not enough."""
    if 0 in pooling.output_shape:
        return []
    axes = _every_axis(pooling)
    order = sorted(range(len(axes)), key=lambda dim: -abs(source.strides[dim]))
    counts = [axis.size for axis in axes]
    for dim in order:
        axis = axes[dim]
        cells = math.prod(min(count * each.stride, each.length) for count, each in zip(counts, axes, strict=True))
        fitting = axis.size * SLAB_CELLS // cells
        # With fewer windows than this, a slab would be mostly halo.
        fewest = ceil_div(axis.span, axis.stride)
        shortest = ceil_div(SHORTEST_RUN_BYTES, max(abs(source.strides[dim]), 1) * axis.stride)
        counts[dim] = min(max(fitting, fewest, shortest), axis.size)
    cuts = [
        [slice(first, min(first + count, axis.size)) for first in range(0, axis.size, count)]
        for count, axis in zip(counts, axes, strict=True)
    ]
    return [
        tuple(slab[order.index(dim)] for dim in range(len(axes))) for slab in product(*(cuts[dim] for dim in order))
    ]


def pool_slab(source: Cells, pooling: Pooling, slab: Slab, values: Cells, indices: Cells | None = None) -> None:
    axes = _every_axis(pooling)
    parts = [unchunked_part(axes[dim], range(slab[dim].start, slab[dim].stop)) for dim in pooling.dims]
    reads = {dim: part.pieces[0].source for dim, part in zip(pooling.dims, parts, strict=True)}
    block = source[tuple(reads.get(dim, cells) for dim, cells in enumerate(slab))]
    request = Request(Placed(pooling.axes), Winners.NONE if indices is None else Winners.INDICES, axes=pooling.dims)
    if indices is None:
        values[slab][...] = pool_part(block, request, parts)
    else:
        values[slab][...], indices[slab][...] = pool_part(block, request, parts)


def _every_axis(pooling: Pooling) -> Sequence[Axis]:
    """The pooled axes, with windows of one cell along the others."""
    pooled = {dim: axis for dim, axis in zip(pooling.dims, pooling.axes, strict=True) if isinstance(axis, Axis)}
    return [pooled.get(dim, Axis(length, length)) for dim, length in enumerate(pooling.input_shape)]
