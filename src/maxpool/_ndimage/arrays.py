"""Filters NumPy arrays and masked arrays."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._arrays import masked, numpy
from .._arrays.intake import check_element, is_masked
from .._arrays.numpy import Array
from .._arrays.overlap import overlaps_itself
from .._core import numpy_impl
from .._core.arguments import is_plain, spelling
from .._core.call import Backend
from .._core.errors import PoolingError, brief
from .._core.filters import Filter
from .._core.tracers import is_compiling
from .arguments import Arguments, WrongType, numeric_array
from .evaluation import evaluate
from .jobs import FLOATS, RANGES, Job, Operation, plan
from .native import KEPT_JOBS, filter_array

ARRAY_LIKE = np.ndarray, int, float, range
BUFFER_CELLS = 1 << 16
"""This many cells are subtracted at a time, so that the temporary arrays stay in the cache."""

_jobs: dict[object, Job] = {}


def apply(input: Any, operation: Operation, given: Arguments) -> Any:
    if is_compiling():  # `torch.compile` would take NumPy's arrays for tensors, and follow them into the kernels.
        return sys.modules["torch"].compiler.disable(apply)(input, operation, given)
    cells, out = accept(input), given.output if isinstance(given.output, np.ndarray) else None
    if out is not None:
        check_shape("output", out, cells)
        if not out.flags.writeable or overlaps_itself(out):
            raise PoolingError("output is read-only, or overlaps itself; give it writable memory of its own")
        if is_masked(cells) and not is_masked(out):
            raise PoolingError("output would lose the input's mask; make it a masked array too, or leave it out")
    output = type_name(given.output if out is None else out.dtype)
    job = cached_plan(operation, given, cells.shape, type_name(cells.dtype), output)
    mask = None if given.mask is None else check_shape("mask", numeric_array("mask", given.mask), cells)
    result = run(cells, job, mask, numpy.THREADED, None if is_masked(out) else out)
    if out is None or result is out:
        return result
    out[...] = result
    return out


def cached_plan(operation: Operation, given: Arguments, *problem: Any) -> Job:
    """Checking the arguments takes as long as filtering a small image, so jobs with plain arguments are cached."""
    footprint = given.footprint
    if not (footprint is None or type(footprint) is np.ndarray):
        return plan(operation, given, *problem)
    rest = given.size, given.structure, given.mode, given.cval, given.origin, given.axes, given.nodata, given.iterations
    cells = None if footprint is None else (footprint.shape, footprint.dtype, footprint.tobytes())
    if (job := _jobs.get(key := (operation, problem, given.is_binary, cells, spelling(rest)))) is None:
        job = plan(operation, given, *problem)
        if len(_jobs) >= KEPT_JOBS:
            _jobs.clear()
        if is_plain(rest) and key[-1]:
            _jobs[key] = job
    return job


def run(cells: Any, job: Job, mask: Any, backend: Backend, out: Array | None = None) -> Any:
    ops, mask = NumpyOps(backend), None if mask is None else np.ma.filled(mask, 0) != 0
    if job.is_binary and job.nodata and (missing := numpy_impl.is_missing(cells, job.nodata)).any():
        # Only xarray's objects come here. Their result is bool, which has no marker.
        return evaluate(ops, np.ma.MaskedArray(cells, missing), job, mask).filled(0)
    return evaluate(ops, cells, job, mask, out)


def accept(input: Any) -> Any:
    """As in SciPy, any array-like is accepted, such as a Pillow image or a pandas Series."""
    converts = isinstance(input, ARRAY_LIKE) or hasattr(input, "__array__") or hasattr(input, "__array_interface__")
    try:
        plain = numpy.accept(np.asarray(input) if converts else input, "input")
    except TypeError as error:
        raise WrongType(str(error)) from None
    return input if is_masked(input) else plain


def is_array(output: Any) -> bool:
    return hasattr(output, "shape") and not isinstance(output, (type, np.dtype))


def type_name(output: Any) -> Any:
    if output is None:
        return None
    try:
        if is_array(output):
            raise TypeError  # NumPy would take its dtype, and the caller would expect it to be filled.
        # Reading a dtype's name takes longer than filtering a small array.
        if (dtype := np.dtype(output)) not in _names:
            check_element(dtype, "output")
            _names[dtype] = dtype.name
    except (TypeError, ValueError):
        raise WrongType(f"output must be an array like the input, or a real dtype, not {brief(output)}") from None
    return _names[dtype]


_names: dict[np.dtype[Any], str] = {}


def check_shape(name: str, array: Any, input: Any) -> Any:
    if tuple(array.shape) != tuple(input.shape):
        raise PoolingError(f"{name} has the shape {tuple(array.shape)}; give it the input's, {tuple(input.shape)}")
    return array


@dataclass(frozen=True)
class NumpyOps:
    backend: Backend

    def filtered(self, cells: Any, filter: Filter, out: Any = None) -> Any:
        if not is_masked(cells):
            return filter_array(cells, filter, self.backend, out)
        missing, filler = np.ma.getmaskarray(cells), numpy_impl.worst(cells.dtype, filter.is_minimum)
        filler = np.array(filter.nodata.value, cells.dtype) if filter.nodata else filler
        values = filter_array(np.where(missing, filler, np.asarray(cells)), filter, self.backend)
        if filter.nodata:
            return masked.like(cells, values, numpy_impl.is_missing(values, filter.nodata))
        if filter.has_centre or not filter.footprint.any():
            return masked.like(cells, values, missing.copy())
        # The minimum of the mask is set where a window holds only masked cells.
        all_masked = filter._replace(cval=None if filter.cval is None else 0, is_minimum=True)
        return masked.like(cells, values, missing | filter_array(missing, all_masked, self.backend))

    def difference(self, minuend: Any, subtrahend: Any, job: Job) -> Any:
        result = np.empty_like(minuend, job.result_type, subok=False)
        op_flags: Any = [["readonly"], ["readonly"], ["writeonly"]]
        flags: Any = ["external_loop", "buffered", "zerosize_ok"]
        buffers: Any = np.nditer(
            [np.asarray(minuend), np.asarray(subtrahend), result], flags, op_flags, buffersize=BUFFER_CELLS
        )
        with buffers, np.errstate(all="ignore"):
            for one, other, buffer in buffers:
                buffer[...] = subtract(one, other, job.result_type)
                if job.nodata:
                    buffer[numpy_impl.is_missing(one, job.nodata) | numpy_impl.is_missing(other, job.nodata)] = math.nan
        if not is_masked(minuend):
            return result
        return _masked_like(minuend, result, np.ma.getmaskarray(minuend) | np.ma.getmaskarray(subtrahend))

    def cast(self, cells: Any, element: str) -> Any:
        if type_name(cells.dtype) == element:
            return cells
        with np.errstate(all="ignore"):
            values = np.asarray(cells).astype(element)
        return _masked_like(cells, values, np.ma.getmaskarray(cells)) if is_masked(cells) else values

    def where(self, mask: Any, yes: Any, no: Any) -> Any:
        # On bools, three such passes take a tenth of the time of `np.where`.
        ma: Any = np.ma
        return ma.where(mask, yes, no) if is_masked(yes) else np.asarray(no ^ ((yes ^ no) & mask))

    def same(self, one: Any, other: Any) -> bool:
        if is_masked(one):
            return self.same(one.filled(0), other.filled(0)) and self.same(*map(np.ma.getmaskarray, (one, other)))
        return np.array_equal(one, other)


def subtract(one: Array, other: Array, element: str) -> Any:
    """The exact difference, rounded once or saturated."""
    (least, most), source = RANGES[element], type_name(one.dtype)
    if source in FLOATS:
        wide = element if element in FLOATS and RANGES[source][1] < most else source if element in FLOATS else "float64"
        difference = np.subtract(one, other, dtype=wide)
        if element in FLOATS:
            return difference.astype(element, copy=False)
        return np.where(difference >= most, np.array(most, element), np.maximum(difference, least).astype(element))
    if source == "bool":
        one, other = one.astype(np.uint8), other.astype(np.uint8)
    # Each operand's distance below the larger one fits the unsigned type, and one of the two distances is zero.
    larger, unsigned = np.maximum(one, other), np.dtype(f"u{one.itemsize}")

    def below(cells: Array, limit: float) -> Array:
        distance: Array = (larger - cells).view(unsigned)
        if element not in FLOATS and limit < np.iinfo(unsigned).max and distance.max() > limit:
            np.minimum(distance, unsigned.type(limit), out=distance)
        return distance.astype(element, copy=False)

    return below(other, most) - below(one, -least) if least else below(other, most)


def _masked_like(model: Any, cells: Array, mask: Array) -> Any:
    """It keeps the model's `fill_value` only for the same dtype, as the value may not fit another."""
    return masked.like(model, cells, mask) if cells.dtype == model.dtype else np.ma.MaskedArray(cells, mask)
