"""NumPy arrays and nested lists: read where they lie, and pooled into an array with the same order of axes."""

from __future__ import annotations

import ctypes
import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import twin
from .._core.errors import PoolingError
from .._core.geometry import Bins, Pooling, Shape, Spreading, Window
from .._cpu import OUR_POOL, Plan, Pool, Winners, can_compile, dense_strides, plan_forward, plan_spread
from .intake import accept as accept
from .intake import warn_if_photo, with_photo_hint
from .overlap import check_apart

Array = NDArray[Any]
INDEX = np.dtype(np.int64)
KEPT_PLANS = 1024


def pool(input: Any, window: Window | Bins, return_indices: bool, channel_axis: int | None, out: Any) -> Any:
    array = accept(input, "input")
    try:
        pooling = _fitted(window, array.shape, channel_axis)
        if out is not None:
            _check_out(out, array, pooling.output_shape)
    except PoolingError as error:
        raise with_photo_hint(error, array.shape, window.rank, channel_axis) from None
    warn_if_photo(array.shape, window.rank, channel_axis)
    return pool_fitted(array, pooling, return_indices, out)


def pool_fitted(array: Array, pooling: Pooling, return_indices: bool, out: Any = None, pool: Pool = OUR_POOL) -> Any:
    """The values, or the values and indices, of an accepted array. `out` is taken on trust."""
    if not _is_addressable(array):
        array = _addressable_copy(array)
    if out is not None and not (_is_addressable(out) and can_compile()):
        out[...] = pool_fitted(array, pooling, False, None, pool)
        return out
    if not can_compile():
        return _pool_slowly(array, pooling, return_indices)
    plan, form = _forward(pooling, array.dtype, array.strides, None if out is None else _steps(out), return_indices)
    values = form.new(array.dtype) if out is None else out
    indices = form.new(INDEX) if return_indices else None
    plan.run(_address(array), _address(values), 0 if indices is None else _address(indices), pool)
    return values if indices is None else (values, indices)


def spread(values: Array, indices: Array, spreading: Spreading, *, add: bool) -> Array:
    if indices.dtype.kind not in "iu":
        raise TypeError(f"indices holds {indices.dtype}, not integers; pass the indices that the pooling returned")
    if add and values.dtype.kind == "b":
        raise TypeError("grad_output holds bool, which cannot be summed; convert it with grad_output.astype(float)")
    # The kernel checks each index, but would read the largest uint64 as -1.
    if indices.dtype.kind == "u" or not can_compile():
        twin.check_indices(indices, spreading.plane)
    order, dtype = _axis_order(values.shape, values.strides), values.dtype.newbyteorder("=")
    pooled, whole = Form.dense(values.shape, order), Form.dense(spreading.result_shape, order)
    if not can_compile():
        return whole.holding(twin.spread(values, indices, spreading.dims, spreading.plane, add), dtype)
    source, winners, result = pooled.holding(values, dtype), pooled.holding(indices, INDEX), whole.new(dtype)
    plan = _spread(spreading, dtype, pooled.steps, whole.steps, add)
    if not plan.run(_address(source), _address(result), _address(winners), OUR_POOL):
        twin.check_indices(indices, spreading.plane)
    return result


class Form(NamedTuple):
    """The shape of a dense array, and its strides in elements."""

    shape: Shape
    steps: Shape

    @staticmethod
    def dense(shape: Shape, order: list[int]) -> Form:
        return Form(shape, dense_strides(shape, order))

    def new(self, dtype: np.dtype[Any]) -> Array:
        try:
            return np.ndarray(self.shape, dtype, strides=[step * dtype.itemsize for step in self.steps])
        except (ValueError, OverflowError):
            raise PoolingError(f"a result of shape {self.shape} is more than an array can hold; ask for less") from None

    def holding(self, array: Array, dtype: np.dtype[Any]) -> Array:
        """The array itself if it has this form and dtype, and else a copy that has."""
        if array.dtype == dtype and _is_addressable(array) and _steps(array) == self.steps:
            return array
        copy = self.new(dtype)
        np.copyto(copy, array, casting="unsafe")
        return copy


@functools.lru_cache(KEPT_PLANS, typed=True)
def _fitted(window: Window | Bins, shape: Shape, channel_axis: int | None) -> Pooling:
    return window.fit(shape, channel_axis)


@functools.lru_cache(KEPT_PLANS)
def _forward(
    pooling: Pooling, dtype: np.dtype[Any], strides: Shape, out_steps: Shape | None, return_indices: bool
) -> tuple[Plan, Form]:
    form = Form.dense(pooling.output_shape, _axis_order(pooling.input_shape, strides))
    steps = tuple(stride // dtype.itemsize for stride in strides)
    winners = Winners.INDICES if return_indices else Winners.NONE
    return plan_forward(pooling, dtype.name, steps, out_steps or form.steps, winners), form


@functools.lru_cache(KEPT_PLANS)
def _spread(spreading: Spreading, dtype: np.dtype[Any], source_steps: Shape, target_steps: Shape, add: bool) -> Plan:
    return plan_spread(spreading, dtype.name, source_steps, target_steps, add)


def _pool_slowly(array: Array, pooling: Pooling, return_indices: bool) -> Any:
    cells = [[axis.cells(window) for window in range(axis.size)] for axis in pooling.axes]
    form = Form.dense(pooling.output_shape, _axis_order(array.shape, array.strides))
    values, indices = (form.holding(part, part.dtype) for part in twin.pool_cells(array, pooling.dims, cells))
    return (values, indices) if return_indices else values


def _axis_order(shape: Shape, strides: Shape) -> list[int]:
    """The axes from the outermost in memory to the innermost. Those whose stride says nothing keep their places."""
    telling = [dim for dim, size in enumerate(shape) if size > 1 and strides[dim] != 0]
    by_stride = iter(sorted(telling, key=lambda dim: -abs(strides[dim])))
    return [next(by_stride) if dim in telling and 0 not in shape else dim for dim in range(len(shape))]


def _is_addressable(array: Array) -> bool:
    """Whether kernels can work on it in place: they take the machine's byte order, and count strides in elements."""
    return array.dtype.isnative and (array.flags.forc or math.gcd(*array.strides) % array.itemsize == 0)


def _addressable_copy(array: Array) -> Array:
    # Only one cell is copied along an axis that is broadcast.
    distinct = array[tuple(slice(None) if stride else slice(1) for stride in array.strides)]
    return np.broadcast_to(distinct.astype(array.dtype.newbyteorder("=")), array.shape)


def _steps(array: Array) -> Shape:
    return tuple(stride // array.itemsize for stride in array.strides)


def _address(array: Array) -> int:
    """`array.ctypes.data`, in a fifth of the time. NumPy's C ABI puts it first after the object's header."""
    return ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value


def _check_out(out: Any, array: Array, shape: Shape) -> None:
    if type(out) not in (np.ndarray, np.memmap):
        raise TypeError(f"out is of type {type(out).__name__}, but the result is a NumPy array; make out one too")
    if out.dtype.newbyteorder("=") != array.dtype.newbyteorder("="):
        raise TypeError(f"out holds {out.dtype}, but the result holds {array.dtype}; give out that dtype")
    if out.shape != shape:
        raise PoolingError(f"out has the shape {out.shape}, but the result has {shape}; give out that shape")
    if not out.flags.writeable:
        raise PoolingError("out is read-only; pass a writable array")
    check_apart(out, array)
