"""Pools an array of any size in slabs: boxes that fit in memory, in an order that reads a file from start to end."""

import math
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import product
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._core.geometry import Axis, Pooling, Shape, ceil_div
from .._core.numpy_impl import is_missing, wins
from .._core.request import Request, Winners
from .intake import is_masked
from .parts import Part, pool_part, unchunked_part

Box: TypeAlias = tuple[slice, ...]
ValuesAndIndices: TypeAlias = tuple[NDArray[Any], NDArray[np.int64]]

SLAB_CELLS = 2**22
MOST_CELLS = 2**25
"""A large window makes a slab larger, up to this. Beyond it, the window is pooled a piece at a time."""
# A disk reads pages, and more than it was asked for. Shorter runs would have it read the file many times over.
SHORTEST_RUN_BYTES = 2**16


class Readable(Protocol):
    """An array, or a file that is read like one."""

    @property
    def shape(self) -> Shape: ...

    @property
    def strides(self) -> Shape: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, box: Box, /) -> NDArray[Any]: ...


class Writable(Protocol):
    def __setitem__(self, box: Box, cells: NDArray[Any], /) -> None: ...


class Slab(NamedTuple):
    """The `box` of the result that is made at one time, from pieces of the window that are at most `kernel_size`."""

    box: Box
    kernel_size: Shape


def plan_slabs(source: Readable, request: Request) -> list[Slab]:
    pooling = request.fit(source.shape)
    if 0 in pooling.output_shape:
        return []
    order = sorted(range(len(source.shape)), key=lambda dim: -abs(source.strides[dim]))
    every_axis = _every_axis(pooling)
    axes = [every_axis[dim] for dim in order]
    while _cells_held(axes, counts := _window_counts(axes, source.dtype.itemsize)) > MOST_CELLS:
        outermost = next((level for level, axis in enumerate(axes) if axis.kernel_size > 1), None)
        if outermost is None:
            break
        axes[outermost] = axes[outermost]._replace(kernel_size=ceil_div(axes[outermost].kernel_size, 2))
    cuts = [
        [slice(first, min(first + count, axis.size)) for first in range(0, axis.size, count)]
        for count, axis in zip(counts, axes, strict=True)
    ]
    levels = [order.index(dim) for dim in range(len(order))]
    kernel_size = tuple(axes[levels[dim]].kernel_size for dim in pooling.dims)
    return [Slab(tuple(box[level] for level in levels), kernel_size) for box in product(*cuts)]


def pool_slab(
    source: Readable, request: Request, slab: Slab, values: Writable, indices: Writable | None = None
) -> None:
    pooling, request = request.fit(source.shape), request.for_element(source.dtype.name)
    axes, box = _every_axis(pooling), slab.box
    pieces = [list(_parts(axes[dim], box[dim], taps)) for dim, taps in zip(pooling.dims, slab.kernel_size, strict=True)]
    if indices is None:
        best = _best((_pool_piece(source, request, box, parts) for parts in product(*pieces)), request)
        if best is not None:
            values[box] = best
            return
    request = request._replace(winners=Winners.INDICES)
    merged = partial(_merged, is_minimum=request.is_minimum)
    values[box], found = reduce(merged, (_pool_piece(source, request, box, parts) for parts in product(*pieces)))
    if indices is not None:
        indices[box] = found


def _every_axis(pooling: Pooling) -> Sequence[Axis]:
    """The pooled axes, with windows of one cell along the others."""
    pooled = {dim: axis for dim, axis in zip(pooling.dims, pooling.axes, strict=True) if isinstance(axis, Axis)}
    return [pooled.get(dim, Axis(length, length)) for dim, length in enumerate(pooling.input_shape)]


def _window_counts(axes: Sequence[Axis], itemsize: int) -> list[int]:
    """A slab's windows along each axis. It cuts the first, the outermost, and the next only if that is not enough."""
    counts = [axis.size for axis in axes]
    for level, axis in enumerate(axes):
        if _cells_spanned(axes, counts) <= SLAB_CELLS:
            break
        outer = _cells_held(axes[:level], counts[:level])
        inner = _cells_spanned(axes[level + 1 :], counts[level + 1 :])
        fitting = (SLAB_CELLS // (outer * inner) - axis.span + 1) // axis.stride
        # With fewer windows than this, a slab would be mostly halo.
        fewest = ceil_div(min(axis.span, axis.length), axis.stride)
        shortest = ceil_div(SHORTEST_RUN_BYTES, inner * itemsize * axis.stride)
        counts[level] = min(max(fitting, fewest, shortest), axis.size)
    return counts


def _cells_held(axes: Sequence[Axis], counts: Sequence[int]) -> int:
    """A bound on both the cells that these windows read, and the cells that they give."""
    return math.prod(_extent(axis, count, 0) for axis, count in zip(axes, counts, strict=True))


def _cells_spanned(axes: Sequence[Axis], counts: Sequence[int]) -> int:
    """The same with the cells that follow the last window, as a file is quicker to read without gaps."""
    return math.prod(_extent(axis, count, axis.stride - 1) for axis, count in zip(axes, counts, strict=True))


def _extent(axis: Axis, count: int, beyond: int) -> int:
    return max(min((count - 1) * axis.stride + axis.span + beyond, axis.length), count)


def _parts(axis: Axis, windows: slice, most_taps: int) -> Iterator[Part]:
    """Split the windows' taps that can reach the input into groups of `most_taps`, and give a part for each."""
    first, stop = axis.taps(windows.stop - 1).start, axis.taps(windows.start).stop
    for tap in range(first, stop, most_taps) or [0]:
        piece = axis._replace(
            kernel_size=min(most_taps, axis.kernel_size - tap), before=axis.before - tap * axis.dilation
        )
        yield unchunked_part(piece, range(windows.start, windows.stop))


def _pool_piece(source: Readable, request: Request, box: Box, parts: Sequence[Part]) -> Any:
    reads = {dim: part.slices[0].source for dim, part in zip(request.dims(source.shape), parts, strict=True)}
    return pool_part(source[tuple(reads.get(dim, cells) for dim, cells in enumerate(box))], request, parts)


def _best(pieces: Iterator[NDArray[Any]], request: Request) -> NDArray[Any] | None:
    """The values of all pieces; None if only indices can decide: with a mask, or a tie whose bits differ."""
    best = next(pieces)
    for other in pieces:
        if is_masked(other):
            return None
        ties = (best == other) | (np.isnan(best) & np.isnan(other))
        if best[ties].tobytes() != other[ties].tobytes():
            return None
        other_wins = wins(other, best, request.is_minimum)
        if request.nodata:
            other_wins = is_missing(best, request.nodata) | (other_wins & ~is_missing(other, request.nodata))
        best = np.where(other_wins, other, best)
    return best


def _merged(one: ValuesAndIndices, other: ValuesAndIndices, is_minimum: bool) -> ValuesAndIndices:
    """The winners of two pieces together. Their indices tell which of two cells is the later."""
    values, indices, other_values, other_indices = map(np.asarray, (*one, *other))
    other_wins = np.where(
        other_indices > indices,
        wins(other_values, values, is_minimum) | (indices < 0),
        ~(wins(values, other_values, is_minimum) | (other_indices < 0)),
    )
    best, found = np.where(other_wins, other_values, values), np.where(other_wins, other_indices, indices)
    return np.ma.MaskedArray(best, found < 0) if is_masked(one[0]) else best, found
