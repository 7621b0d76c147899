"""Dask arrays: each block of the result gathers the cells that its windows read, and pools them as a NumPy array."""

from __future__ import annotations

import math
import operator
from functools import cache
from itertools import product
from typing import Any, NoReturn

import numpy as np
from dask.array.core import Array
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef
from dask.tokenize import tokenize
from numpy.typing import NDArray

from .._collector import collector_paused
from .._core.errors import PoolingError
from .._core.geometry import Bins, Pooling, Spreading, Window
from .._cpu import THIS_THREAD
from . import numpy
from .intake import warn_if_photo, with_photo_hint
from .parts import Part, Piece, pooled_parts, unpooled_parts, whole_plane_indices


def accept(array: Any, name: str) -> NoReturn:
    """Only gradients and unpooling ask, and neither is lazy."""
    raise _not_lazy(name)


def spread(values: Any, indices: Any, spreading: Spreading, *, add: bool) -> NoReturn:
    raise _not_lazy("grad_output" if add else "input")


def pool(input: Any, window: Window | Bins, return_indices: bool, channel_axis: int | None, out: Any) -> Any:
    if isinstance(window, Bins):
        raise _not_lazy("input")
    if out is not None:
        raise PoolingError("out= cannot go with a Dask array, whose result is lazy; use result.store(out)")
    _accept_chunk(input._meta)
    if math.isnan(input.size):
        raise PoolingError(
            f"input {input.shape} has chunks of unknown size, so its windows cannot be placed; "
            "call input.compute_chunk_sizes() first"
        )
    shape = tuple(map(int, input.shape))
    try:
        dims = window.fit(shape, channel_axis).dims
    except PoolingError as error:
        raise with_photo_hint(error, shape, window.rank, channel_axis) from None
    warn_if_photo(shape, window.rank, channel_axis)
    axes = {dim: window.axis(axis, shape[dim]) for axis, dim in enumerate(dims)}
    name = f"max_pool{window.rank}d-{tokenize(input.name, input.chunks, repr(axes), return_indices)}"
    # A graph is many small objects and no garbage. Searching it as it grows takes twice as long as building it.
    with collector_paused():
        parts = [
            pooled_parts(axes[dim], chunks) if dim in axes else unpooled_parts(chunks)
            for dim, chunks in enumerate(input.chunks)
        ]
        graph = HighLevelGraph.from_collections(name, _tasks(name, input.name, parts, dims, return_indices), [input])
    chunks = tuple(tuple(part.local.size for part in along) for along in parts)
    meta = np.empty((0,) * input.ndim, input.dtype.newbyteorder("="))
    pooled = Array(graph, name, chunks, meta=meta)  # type: ignore[no-untyped-call]
    if not return_indices:
        return pooled
    # Each block is a pair, to be taken apart.
    return (
        pooled.map_blocks(operator.getitem, 0, meta=meta),
        pooled.map_blocks(operator.getitem, 1, meta=np.empty_like(meta, np.int64)),
    )


def _tasks(
    name: str, source: str, parts: list[list[Part]], dims: tuple[int, ...], return_indices: bool
) -> dict[Any, Task]:
    """A task for each block, and one for each slab of halo, so that no whole neighbour travels or waits in memory.

    A slab is cut along one axis only. The blocks across a chunk's corners share it with the block across its face.
    """
    tasks, reference = {}, cache(TaskRef)  # Many tasks read each chunk, and can share one reference to it.
    slab_name = f"halo-{name}"
    for block, block_parts in zip(product(*(range(len(along)) for along in parts)), product(*parts), strict=True):
        inputs = []
        for pieces in product(*(part.pieces for part in block_parts)):
            key: tuple[Any, ...] = (source, *[piece.chunk for piece in pieces])
            if (dim := _halo_dim(pieces)) is not None:
                chunk, cut = key, pieces[dim].source
                key = (slab_name, *chunk[1:], dim, cut.start, cut.stop)
                if key not in tasks:
                    tasks[key] = Task(key, _cut_slab, reference(chunk), pieces, dim)
            inputs.append(reference(key))
        tasks[name, *block] = Task((name, *block), _pool_block, block_parts, dims, return_indices, *inputs)
    return tasks


def _halo_dim(pieces: tuple[Piece, ...]) -> int | None:
    """The axis along which a slab is cut for these pieces; None if they take most of their chunk."""
    for dim, piece in enumerate(pieces):
        if piece.is_sliver:
            return dim
    return None


def _cut_slab(chunk: Any, pieces: tuple[Piece, ...], dim: int) -> NDArray[Any]:
    return _checked(chunk, pieces)[(slice(None),) * dim + (pieces[dim].source,)].copy()


def _cut(array: Any, pieces: tuple[Piece, ...]) -> NDArray[Any]:
    """What a block reads of a chunk, or of its slab."""
    slab_dim = _halo_dim(pieces)
    cells: NDArray[Any] = _checked(array, pieces) if slab_dim is None else array
    return cells[tuple(slice(None) if dim == slab_dim else piece.source for dim, piece in enumerate(pieces))]


def _checked(chunk: Any, pieces: tuple[Piece, ...]) -> NDArray[Any]:
    """Dask takes a chunk's type and shape on trust, and native code must not."""
    array, declared = _accept_chunk(chunk), tuple(piece.chunk_length for piece in pieces)
    if array.shape != declared:
        raise PoolingError(
            f"a chunk of input has the shape {array.shape}, but input.chunks says {declared}; "
            "give the right chunks= to the step that made it"
        )
    return array


def _pool_block(parts: tuple[Part, ...], dims: tuple[int, ...], return_indices: bool, *inputs: Any) -> Any:
    cells = _gather(parts, inputs)
    pooling = Pooling(cells.shape, dims, tuple(parts[dim].local for dim in dims))
    pooled = numpy.pool_fitted(cells, pooling, return_indices, pool=THIS_THREAD)
    if not return_indices:
        return pooled
    values, indices = pooled
    return values, whole_plane_indices(indices, [parts[dim] for dim in dims])


def _gather(parts: tuple[Part, ...], inputs: tuple[Any, ...]) -> NDArray[Any]:
    regions = list(product(*(part.pieces for part in parts)))
    arrays = [_cut(array, pieces) for pieces, array in zip(regions, inputs, strict=True)]
    if len(arrays) == 1:
        return arrays[0]
    cells = np.empty([part.local.length for part in parts], np.result_type(*{array.dtype for array in arrays}))
    for pieces, array in zip(regions, arrays, strict=True):
        cells[tuple(piece.target for piece in pieces)] = array
    return cells


def _accept_chunk(chunk: Any) -> NDArray[Any]:
    if isinstance(chunk, np.ma.MaskedArray):
        raise TypeError(
            "input is a Dask array of masked arrays, and pooling would lose the mask; "
            "fill it with a value that never wins, as in dask.array.ma.filled(input, -numpy.inf)"
        )
    if not isinstance(chunk, np.ndarray):
        raise TypeError(
            f"input is a Dask array of {type(chunk).__name__} chunks; "
            "make them NumPy arrays, as in input.map_blocks(numpy.asarray)"
        )
    return numpy.accept(chunk, "input")


def _not_lazy(name: str) -> TypeError:
    return TypeError(
        f"{name} is a Dask array, which only max_pool1d, max_pool2d and max_pool3d take; "
        f"load it first with {name}.compute()"
    )
