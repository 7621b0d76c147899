"""Applies one filter to a plain NumPy array. Boxes use the pooling kernels, and other windows the footprint kernel."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, TypeAlias

import numpy as np

from .._arrays.numpy import Array, axis_order
from .._core import numpy_impl
from .._core.call import ArraySpec, Backend, BoundPooling
from .._core.filters import Filter
from .._core.geometry import Shape, dense_strides
from .._cpu import can_compile
from .._cpu.schedule.footprints import FilterPlan
from .composed import composed

KEPT_JOBS = 128
"""These caches are smaller than those of pooling, since each entry holds a footprint."""

Bound: TypeAlias = Callable[[Array, Array, Any], object]
"""A filter bound to one layout. It takes the input, the output and the winners."""


def filter_array(cells: Array, filter: Filter, backend: Backend, out: Array | None = None, winners: Any = None) -> Any:
    """`winners` receives each winner's flat index, or -1. It requires `cells` and `out` to be in C order."""
    if not (cells.flags.aligned and cells.dtype.isnative):
        cells = cells.astype(cells.dtype.newbyteorder("="))
    if out is None or out.dtype != cells.dtype or not out.flags.aligned or np.may_share_memory(cells, out):
        out = np.empty_like(cells)
    key = filter if filter.footprint is None else filter._replace(footprint=filter.footprint.tobytes())
    run = _bind(backend, key, repr(key.cval), cells.dtype, cells.shape, cells.strides, out.strides, winners is not None)
    run(cells, out, winners)
    return out


@lru_cache(KEPT_JOBS)
def _bind(
    backend: Backend, key: Filter, _: str, dtype: Any, shape: Shape, strides: Shape, out: Shape, has_winners: bool
) -> Bound:
    """`key` has its footprint as bytes, to hash. `_` tells a `cval` of -0.0 from 0.0. `out` is the result's strides."""
    sizes = [before + after + 1 for before, after in key.reach]
    footprint = None if key.footprint is None else np.frombuffer(key.footprint, bool).reshape(sizes)
    worst = numpy_impl.worst(dtype, key.is_minimum)
    # With `nodata`, a border that never wins consists of missing cells.
    cval = key.cval if key.cval is not None else key.nodata.value if key.nodata else worst
    with np.errstate(over="ignore"):
        border = np.array(cval, dtype)
    filter = key._replace(footprint=footprint, cval=border.item())
    if 0 in shape or not (footprint is None or footprint.any()):
        return lambda cells, out, winners: out.fill(worst)
    if not can_compile():
        return partial(_filter_with_numpy, filter, border)
    steps, out_steps = (tuple(stride // dtype.itemsize for stride in each) for each in (strides, out))
    spec = ArraySpec(dtype.name, shape, steps)
    if not has_winners and _suits_pooling(filter, shape):
        return _Box(backend, filter, spec, out_steps, None if border == worst else border, valid=()).run
    planner: Any = backend.planner
    run = FilterPlan(planner, filter, spec, out_steps, has_winners).run
    address = backend.handle
    return lambda cells, out, winners: run(address(cells), address(out), address(winners) if has_winners else 0)


def _filter_with_numpy(filter: Filter, border: Array, cells: Array, out: Array, winners: Any) -> None:
    out[...], indices = composed(np, cells, filter, border, np.asarray, winners is not None)
    if winners is not None:
        winners[...] = indices


def _suits_pooling(filter: Filter, shape: Shape) -> bool:
    wrapped = [axis for axis in filter.axes if filter.modes[axis] == "wrap"]
    return filter.has_pooling and all(sum(filter.reach[axis]) < shape[axis] for axis in wrapped)


class _Box:
    """A box filter: it pools with padding that never wins, and then corrects the edges for the border mode."""

    def __init__(self, backend: Backend, filter: Filter, spec: ArraySpec, steps: Shape, border: Any, valid: Shape):
        """`border` is None if it never wins. The axes in `valid` get no padding."""
        self._fixups, self._inside = list[Any](), [slice(None)] * len(spec.shape)
        sides = {axis: (0, 0) if axis in valid else filter.reach[axis] for axis in filter.axes}
        for axis in filter.axes:
            (before, after), mode, length = filter.reach[axis], filter.modes[axis], spec.shape[axis]
            edges = _slice_along(axis, 0, before), _slice_along(axis, max(length - after, 0), length)
            if mode == "constant" and border is not None:
                ufunc = np.minimum if filter.is_minimum else np.maximum
                self._fixups.append(partial(_apply_cval, ufunc, border, edges))
            elif mode == "wrap":
                sides[axis], self._inside[axis] = (0, 0), slice(before, length - after)
                self._fixups.append(_wrap_fixup(backend, filter, spec, border, valid, axis, edges))
            elif mode in ("reflect", "mirror") and (skew := abs(before - after) - (mode == "reflect")) > 0:
                # An off-centre window's long side is reflected past its short side, so it equals a window further in.
                near = np.arange(min((skew + 1) // 2, length))
                pair = near, np.minimum(skew - near, length - 1)
                self._fixups.append(partial(_copy_results, axis, *(at if before > after else ~at for at in pair)))
        request = filter.pooling(tuple(sides.values()))
        self._pool = BoundPooling(backend, request, spec, tuple(range(len(steps))), steps).run

    def run(self, cells: Array, out: Array, _: Any = None) -> None:
        self._pool(cells, out[tuple(self._inside)])
        for fixup in self._fixups:
            fixup(cells, out)


def _wrap_fixup(
    backend: Backend, filter: Filter, spec: ArraySpec, border: Any, valid: Shape, axis: int, edges: Any
) -> Any:
    """The correction for "wrap": it joins the two ends of an axis, and pools the windows that cross the seam."""
    span, after, order = sum(filter.reach[axis]), filter.reach[axis][1], axis_order(spec.shape, spec.strides)
    shape = (*spec.shape[:axis], 2 * span, *spec.shape[axis + 1 :])
    pooled_shape = tuple(n - sum(filter.reach[dim]) * (dim in (*valid, axis)) for dim, n in enumerate(shape))
    steps, pooled_steps = dense_strides(shape, order), dense_strides(pooled_shape, order)
    new_seam, new_pooled = backend.allocator(shape, steps), backend.allocator(pooled_shape, pooled_steps)
    # The later axes are corrected afterwards, on the whole result.
    earlier = filter._replace(modes=filter.modes[:axis] + ("nearest",) * (len(shape) - axis))
    box = _Box(backend, earlier, ArraySpec(spec.element, shape, steps), pooled_steps, border, (*valid, axis))
    first, last = _slice_along(axis, 0, span), _slice_along(axis, -span, None)
    starts, ends = _slice_along(axis, after, span), _slice_along(axis, 0, after)

    def fixup(cells: Array, out: Array) -> None:
        seam, pooled = new_seam(cells.dtype), new_pooled(cells.dtype)
        seam[first], seam[last] = cells[last], cells[first]
        box.run(seam, pooled)
        out[edges[0]], out[edges[1]] = pooled[starts], pooled[ends]

    return fixup


def _apply_cval(ufunc: np.ufunc, border: Array, edges: Any, _: Array, out: Array) -> None:
    for edge in map(out.__getitem__, edges):
        # NumPy does not vectorise the comparison of integers with a scalar.
        ufunc(edge, border.repeat(edge.shape[-1]), out=edge)


def _copy_results(axis: int, near: Array, far: Array, _: Array, out: Array) -> None:
    result = out.swapaxes(0, axis)
    result[near] = result[far]


def _slice_along(axis: int, start: int, stop: int | None) -> Any:
    return (slice(None),) * axis + (slice(start, stop),)
