"""Dask arrays: each block of the result gathers the cells that its windows read, and pools them as a NumPy array."""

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
from .._core.geometry import Placed, Spreading, Window
from .._core.request import Request
from . import masked, numpy
from .hints import check_default_axes
from .intake import check_element, is_masked
from .parts import ChunkSlice, Part, pool_part, pooled_parts, unpooled_parts


def accept(array: Any, name: str) -> NoReturn:
    """Only gradients and unpooling call this, and neither is lazy."""
    raise _not_lazy(name)


def spread(values: Any, indices: Any, spreading: Spreading) -> NoReturn:
    raise _not_lazy("grad_output" if spreading.adds else "input")


def pool(input: Any, request: Request, out: Any) -> Any:
    if not isinstance(window := request.window, Window):
        raise _not_lazy("input")
    if not hasattr(input, "__dask_layers__"):
        raise PoolingError(
            "input comes from Dask's experimental array.query-planning, whose graphs maxpool cannot join; "
            "leave that setting off"
        )
    if out is not None:
        raise PoolingError("out= cannot go with a Dask array, whose result is lazy; use result.store(out)")
    _accept_chunk(input._meta)
    if math.isnan(input.size):
        raise PoolingError(
            f"input {input.shape} has chunks of unknown size, so its windows cannot be placed; "
            "call input.compute_chunk_sizes() first"
        )
    shape = tuple(map(int, input.shape))
    check_default_axes(shape, request)
    dims = request.fit(shape).dims
    axes = {dim: window.axis(axis, shape[dim]) for axis, dim in enumerate(dims)}
    request = request.for_element(input.dtype.name)._replace(
        window=Placed(tuple(axes.values())), channel_axis=None, axes=dims
    )
    function = f"{'min' if request.is_minimum else 'max'}_pool{window.rank}d"
    name = f"{function}-{tokenize(input.name, input.chunks, repr(request))}"
    # A graph is many small objects and no garbage. Searching it as it grows takes twice as long as building it.
    with collector_paused():
        parts = [
            pooled_parts(axes[dim], chunks) if dim in axes else unpooled_parts(chunks)
            for dim, chunks in enumerate(input.chunks)
        ]
        graph = HighLevelGraph.from_collections(name, _tasks(name, input.name, parts, request), [input])
    chunks = tuple(tuple(part.local.size for part in along) for along in parts)
    meta = np.empty((0,) * input.ndim, input.dtype.newbyteorder("="))
    if is_masked(input._meta):
        meta = masked.like(input._meta, meta, np.zeros(meta.shape, bool))
    pooled = Array(graph, name, chunks, meta=meta)  # type: ignore[no-untyped-call]
    if not request.winners:
        return pooled
    # Each block is a pair, to be taken apart.
    return (
        pooled.map_blocks(operator.getitem, 0, meta=meta),
        pooled.map_blocks(operator.getitem, 1, meta=np.empty(meta.shape, np.int64)),
    )


def _tasks(name: str, source: str, parts: list[list[Part]], request: Request) -> dict[Any, Task]:
    """A task for each block, and one for each halo, so that no whole neighbour is sent to a worker or kept in memory.

    A halo is cut along one axis only. The blocks across a chunk's corners share it with the block across its face.
    """
    tasks, reference = {}, cache(TaskRef)  # Many tasks read each chunk, and can share one reference to it.
    halo_name = f"halo-{name}"
    for block, block_parts in zip(product(*(range(len(along)) for along in parts)), product(*parts), strict=True):
        inputs = []
        for slices in product(*(part.slices for part in block_parts)):
            key: tuple[Any, ...] = (source, *[cut.chunk for cut in slices])
            if (dim := _halo_dim(slices)) is not None:
                chunk, halo = key, slices[dim].source
                key = (halo_name, *chunk[1:], dim, halo.start, halo.stop)
                if key not in tasks:
                    tasks[key] = Task(key, _cut_halo, reference(chunk), slices, dim)
            inputs.append(reference(key))
        tasks[name, *block] = Task((name, *block), _pool_block, block_parts, request, *inputs)
    return tasks


def _halo_dim(slices: tuple[ChunkSlice, ...]) -> int | None:
    """The axis along which a halo is cut for these slices; None if they take most of their chunk."""
    for dim, cut in enumerate(slices):
        if cut.is_halo:
            return dim
    return None


def _cut_halo(chunk: Any, slices: tuple[ChunkSlice, ...], dim: int) -> NDArray[Any]:
    return _checked(chunk, slices)[(slice(None),) * dim + (slices[dim].source,)].copy()


def _cut(array: Any, slices: tuple[ChunkSlice, ...]) -> NDArray[Any]:
    """What a block reads of a chunk, or of its halo."""
    halo_dim = _halo_dim(slices)
    cells: NDArray[Any] = _checked(array, slices) if halo_dim is None else array
    return cells[tuple(slice(None) if dim == halo_dim else cut.source for dim, cut in enumerate(slices))]


def _checked(chunk: Any, slices: tuple[ChunkSlice, ...]) -> NDArray[Any]:
    """Dask never checks a chunk's type and shape, but native code depends on them."""
    array, declared = _accept_chunk(chunk), tuple(cut.chunk_length for cut in slices)
    if array.shape != declared:
        raise PoolingError(
            f"a chunk of input has the shape {array.shape}, but input.chunks says {declared}; "
            "give the right chunks= to the step that made it"
        )
    return array


def _pool_block(parts: tuple[Part, ...], request: Request, *inputs: Any) -> Any:
    cells = _gather(parts, inputs)
    return pool_part(cells, request, [parts[dim] for dim in request.dims(cells.shape)], backend=numpy.UNTHREADED)


def _gather(parts: tuple[Part, ...], inputs: tuple[Any, ...]) -> NDArray[Any]:
    regions = list(product(*(part.slices for part in parts)))
    arrays = [_cut(array, slices) for slices, array in zip(regions, inputs, strict=True)]
    if len(arrays) == 1:
        return arrays[0]
    cells = np.empty([part.local.length for part in parts], np.result_type(*{array.dtype for array in arrays}))
    if masked_arrays := [*filter(is_masked, arrays)]:
        cells = masked.like(masked_arrays[0], cells, np.zeros(cells.shape, bool))
    for slices, array in zip(regions, arrays, strict=True):
        cells[tuple(cut.target for cut in slices)] = array
    return cells


def _accept_chunk(chunk: Any) -> NDArray[Any]:
    if isinstance(chunk, np.ma.MaskedArray):
        check_element(chunk.dtype, "input")
        return chunk
    if not isinstance(chunk, np.ndarray):
        raise TypeError(
            f"input is a Dask array of {type(chunk).__name__} chunks; "
            "make them NumPy arrays, as in input.map_blocks(numpy.asarray)"
        )
    return numpy.accept(chunk, "input")


def _not_lazy(name: str) -> TypeError:
    return TypeError(
        f"{name} is a Dask array, which adaptive pooling, unpooling and gradients do not take; "
        f"load it first with {name}.compute()"
    )
