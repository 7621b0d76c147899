"""Pools NumPy arrays and nested lists. The result's axes have the same order in memory as the input's."""

from __future__ import annotations

import ctypes
import dataclasses
import math
import sys
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import numpy_impl
from .._core.call import KEPT_CALLS, ArraySpec, Backend, BoundPooling, BoundSpreading
from .._core.errors import PoolingError
from .._core.geometry import Order, Shape, Spreading, dense_strides
from .._core.request import Request, Winners
from .._cpu import OUR_THREADS, THIS_THREAD, CpuPlanner, can_compile
from .hints import check_default_axes
from .intake import accept as accept
from .intake import check_element
from .overlap import check_apart

Array = NDArray[Any]
INDEX = np.dtype(np.int64)


def axis_order(shape: Shape, strides: Shape) -> Order:
    """The axes from the outermost in memory to the innermost. Broadcast axes and those of size 1 keep their places."""
    strided = [dim for dim, size in enumerate(shape) if size > 1 and strides[dim] != 0]
    by_stride = iter(sorted(strided, key=lambda dim: -abs(strides[dim])))
    return tuple(next(by_stride) if dim in strided and 0 not in shape else dim for dim in range(len(shape)))


def _allocator(shape: Shape, steps: Shape) -> Callable[[np.dtype[Any]], Array]:
    if max(math.prod(shape), *steps) * INDEX.itemsize > sys.maxsize:
        raise PoolingError(f"a result of shape {shape} is more than an array can hold; ask for less")
    if steps == dense_strides(shape, range(len(shape))):
        return partial(np.empty, shape)
    return lambda dtype: np.ndarray(shape, dtype, strides=[step * dtype.itemsize for step in steps])


def _address(array: Array, read: Any = ctypes.c_size_t.from_address, header: int = object.__basicsize__) -> Any:
    """`array.ctypes.data`, in a fifth of the time. NumPy's C ABI puts it first after the object's header."""
    return read(id(array) + header).value


THREADED = Backend(CpuPlanner(OUR_THREADS), _allocator, _address, {Winners.INDICES: INDEX})
UNTHREADED = dataclasses.replace(THREADED, planner=CpuPlanner(THIS_THREAD))


def pool(input: Any, request: Request, out: Any = None, backend: Backend = THREADED) -> Any:
    array = input if type(input) is np.ndarray else accept(input, "input")
    out_strides = None if out is None else _checked_out_strides(out, array, request)
    call = _bind(backend, request, array.dtype, array.shape, array.strides, out_strides)
    if out is None or out_strides is not None:
        return call(array, out)
    out[...] = call(array, None)
    return out


@lru_cache(KEPT_CALLS)
def _bind(
    backend: Backend, request: Request, dtype: np.dtype[Any], shape: Shape, strides: Shape, out: Shape | None
) -> Callable[[Array, Array | None], Any]:
    """The function to call with the array and `out`. The argument `out` here is its strides."""
    check_element(dtype, "input")
    check_default_axes(shape, request)
    request.fit(shape)
    if not can_compile():
        return lambda array, _: _pool_slowly(array, request)
    if not _is_addressable(dtype, shape, strides):

        def pool_a_copy(array: Array, given: Array | None) -> Any:
            copy = _addressable_copy(array)
            return _bind(backend, request, copy.dtype, shape, copy.strides, out)(copy, given)

        return pool_a_copy
    input = ArraySpec(dtype.name, shape, _steps(strides, dtype))
    return BoundPooling(backend, request, input, axis_order(shape, strides), out).run


def spread(values: Array, indices: Array, spreading: Spreading) -> Array:
    if indices.dtype.kind not in "iu":
        raise TypeError(f"indices holds {indices.dtype}, not integers; pass the indices that the pooling returned")
    if spreading.adds and values.dtype.kind == "b":
        raise TypeError("grad_output holds bool, which cannot be summed; convert it with grad_output.astype(float)")
    # The kernel checks each index, but would read the largest uint64 as -1.
    if indices.dtype.kind == "u" or not can_compile():
        numpy_impl.check_indices(indices, spreading.plane)
    order, dtype = axis_order(values.shape, values.strides), values.dtype.newbyteorder("=")
    if not can_compile():
        return _dense(numpy_impl.spread(values, indices, spreading), dtype, order)
    call = _bind_spreading(spreading, dtype, order)
    result: Array | None = call.run(_dense(values, dtype, order), _dense(indices, INDEX, order))
    if result is None:
        numpy_impl.check_indices(indices, spreading.plane)
    assert result is not None
    return result


@lru_cache(KEPT_CALLS)
def _bind_spreading(spreading: Spreading, dtype: np.dtype[Any], order: Order) -> BoundSpreading:
    return BoundSpreading.of(THREADED, spreading, dtype.name, order)


def _pool_slowly(array: Array, request: Request) -> Any:
    pooling, order = request.fit(array.shape), axis_order(array.shape, array.strides)
    cells = [[axis.cells(window) for window in range(axis.size)] for axis in pooling.axes]
    values, indices = (_dense(part, part.dtype, order) for part in numpy_impl.pool_cells(array, cells, request))
    return (values, indices) if request.winners else values


def _dense(array: Array, dtype: np.dtype[Any], order: Order) -> Array:
    """The array itself if it has this dtype and lies in this order without gaps, and else a copy that does."""
    return np.ascontiguousarray(array.transpose(order), dtype).transpose(sorted(range(array.ndim), key=order.index))


def _is_addressable(dtype: np.dtype[Any], shape: Shape, strides: Shape) -> bool:
    """Whether kernels can work on it in place: they take the machine's byte order, and count strides in elements."""
    steps_taken = (stride for size, stride in zip(shape, strides, strict=True) if size > 1)
    return dtype.isnative and math.gcd(*steps_taken) % dtype.itemsize == 0


def _addressable_copy(array: Array) -> Array:
    # Only one cell is copied along an axis that is broadcast.
    distinct = array[tuple(slice(None) if stride else slice(1) for stride in array.strides)]
    return np.broadcast_to(distinct.astype(array.dtype.newbyteorder("=")), array.shape)


def _steps(strides: Shape, dtype: np.dtype[Any]) -> Shape:
    return tuple(stride // dtype.itemsize for stride in strides)


def _checked_out_strides(out: Any, array: Array, request: Request) -> Shape | None:
    """The strides of `out` in elements, or None if kernels cannot write to it directly."""
    check_element(array.dtype, "input")
    check_default_axes(array.shape, request)
    shape = request.fit(array.shape).output_shape
    if type(out) not in (np.ndarray, np.memmap):
        raise TypeError(f"out is of type {type(out).__name__}, but the result is a NumPy array; make out one too")
    if out.dtype.newbyteorder("=") != array.dtype.newbyteorder("="):
        raise TypeError(f"out holds {out.dtype}, but the result holds {array.dtype}; give out that dtype")
    if out.shape != shape:
        raise PoolingError(f"out has the shape {out.shape}, but the result has {shape}; give out that shape")
    if not out.flags.writeable:
        raise PoolingError("out is read-only; pass a writable array")
    check_apart(out, array)
    return _steps(out.strides, out.dtype) if _is_addressable(out.dtype, shape, out.strides) and can_compile() else None
