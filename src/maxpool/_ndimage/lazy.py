"""Filters Dask arrays. Each block runs the whole `Job`, with a halo as deep as its filters reach in all."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import dask.array
import numpy as np

from .._arrays import numpy
from .._arrays.intake import is_masked
from .._core.errors import PoolingError
from . import arrays
from .arguments import Arguments, numeric_array
from .jobs import Job, Operation, plan

da: Any = dask.array


def apply(input: Any, operation: Operation, given: Arguments) -> Any:
    meta = arrays.accept(input._meta)
    if math.isnan(input.size):
        raise PoolingError(f"input {input.shape} has chunks of unknown size; call input.compute_chunk_sizes() first")
    if arrays.is_array(given.output):
        raise PoolingError("output cannot be an array, as the result is lazy; give a dtype, or use result.store(array)")
    shape = tuple(map(int, input.shape))
    job = plan(operation, given, shape, input.dtype.name, arrays.type_name(given.output))
    if not job.iterations:
        raise PoolingError(
            "iterations below 1 repeats until nothing changes, which no block of a Dask array can tell; give a number "
            "of iterations, or load the input with input.compute()"
        )
    meta = np.empty(meta.shape, job.result_type).view(np.ma.MaskedArray if is_masked(meta) else np.ndarray)
    if not input.size:
        return da.from_array(np.empty_like(meta, shape=shape), input.chunks, asarray=False)
    inputs, chunks, depth, boundary = [input], list(input.chunks), {}, {}
    if given.mask is not None:
        mask = given.mask if isinstance(given.mask, da.Array) else da.from_array(numeric_array("mask", given.mask), -1)
        inputs.append(arrays.check_shape("mask", mask, input))
    chains = [steps for steps in (job.steps, job.minus) if steps]
    for axis, (length, mode) in enumerate(zip(shape, chains[0][0].modes, strict=True)):
        reach = max(sum(max(step.reach[axis]) for step in steps) for steps in chains)
        depth[axis] = reach * job.iterations if len(chunks[axis]) > 1 else 0
        if depth[axis] >= length:
            chunks[axis], depth[axis] = (length,), 0
        chunks[axis] = tuple(filter(None, chunks[axis]))
        # A block at the array's edge makes its own border. Only "wrap" needs cells from another block.
        boundary[axis] = "periodic" if mode == "wrap" and depth[axis] else "none"
    inputs = [each.rechunk(tuple(chunks)) for each in inputs]
    options = {"depth": depth, "boundary": boundary, "meta": meta, "dtype": meta.dtype}
    return da.map_overlap(partial(_filter_block, job), *inputs, **options).rechunk(input.chunks)


def _filter_block(job: Job, cells: Any, mask: Any = None) -> Any:
    return arrays.run(arrays.accept(cells), job, mask, numpy.UNTHREADED)
