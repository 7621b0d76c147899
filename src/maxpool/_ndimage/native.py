"""One filter of a plain NumPy array: a box by the pooling kernels, and any other window by the footprints' own."""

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
"""Fewer than of poolings, since each holds its footprint."""

Bound: TypeAlias = Callable[[Array, Array, Any], object]
"""Takes the cells, the result and the winners."""


def filter_array(cells: Array, filter: Filter, backend: Backend, out: Array | None = None, winners: Any = None) -> Any:
    """`winners` takes the flat index of each result's cell, or -1. It goes with an array and a result in C order."""
    if not (cells.flags.aligned and cells.dtype.isnative):
        cells = cells.astype(cells.dtype.newbyteorder("="))
    if out is None or out.dtype != cells.dtype or not out.flags.aligned or np.may_share_memory(cells, out):
        out = np.empty_like(cells)
    # Arrays do not hash, and 0.0 == -0.0.
    footprint = None if filter.footprint is None else filter.footprint.tobytes()
    layout = cells.dtype, cells.shape, cells.strides, out.strides, winners is not None
    _bind(backend, footprint, filter[1:], repr(filter.cval), *layout)(cells, out, winners)
    return out


@lru_cache(KEPT_JOBS)
def _bind(backend: Backend, footprint: bytes | None, fields: tuple[Any, ...], _: str, *layout: Any) -> Bound:
    dtype, shape, strides, out_strides, has_winners = layout
    filter = Filter(footprint and np.frombuffer(footprint, bool).reshape([sum(s) + 1 for s in fields[0]]), *fields)
    worst = numpy_impl.worst(dtype, filter.is_minimum)
    # Among gaps, a border that never wins is one more of them.
    cval = filter.cval if filter.cval is not None else filter.nodata.value if filter.nodata else worst
    with np.errstate(over="ignore"):
        border = np.array(cval, dtype)
    filter = filter._replace(cval=border.item())
    if 0 in shape or not (footprint is None or any(footprint)):
        return lambda cells, out, winners: out.fill(worst)
    if not can_compile():
        return partial(_filter_slowly, filter, border)
    steps, out_steps = (tuple(stride // dtype.itemsize for stride in each) for each in (strides, out_strides))
    spec = ArraySpec(dtype.name, shape, steps)
    if not has_winners and _suits_pooling(filter, shape):
        return _Box(backend, filter, spec, out_steps, None if border == worst else border).run
    planner: Any = backend.planner
    run = FilterPlan(planner, filter, spec, out_steps, has_winners).run
    address = backend.handle
    return lambda cells, out, winners: run(address(cells), address(out), address(winners) if has_winners else 0)


def _filter_slowly(filter: Filter, border: Array, cells: Array, out: Array, winners: Any) -> None:
    out[...], indices = composed(np, cells, filter, border, np.asarray, winners is not None)
    if winners is not None:
        winners[...] = indices


def _suits_pooling(filter: Filter, shape: Shape) -> bool:
    wrapped = [axis for axis in filter.axes if filter.modes[axis] == "wrap"]
    return filter.has_pooling and all(sum(filter.reach[axis]) < shape[axis] for axis in wrapped)


class _Box:
    """Pools with padding that never wins, and then mends the results whose border holds something that they lack."""

    def __init__(self, backend: Backend, filter: Filter, spec: ArraySpec, steps: Shape, border: Any, cut: Shape = ()):
        """`border` is None if it never wins. Along the axes in `cut`, only whole windows give a result."""
        self._mends, self._inside = list[Any](), [slice(None)] * len(spec.shape)
        sides = {axis: (0, 0) if axis in cut else filter.reach[axis] for axis in filter.axes}
        for axis in filter.axes:
            (before, after), mode, length = filter.reach[axis], filter.modes[axis], spec.shape[axis]
            edges = _part(axis, 0, before), _part(axis, max(length - after, 0), length)
            if mode == "constant" and border is not None:
                better = np.minimum if filter.is_minimum else np.maximum
                self._mends.append(partial(_meet_border, better, border, edges))
            elif mode == "wrap":
                sides[axis], self._inside[axis] = (0, 0), slice(before, length - after)
                self._mends.append(_seam(backend, filter, spec, border, cut, axis, edges))
            elif mode in ("reflect", "mirror") and (lean := abs(before - after) - (mode == "reflect")) > 0:
                # The long side of a lopsided window is reflected past the short side, as far as a later window reaches.
                near = np.arange(min((lean + 1) // 2, length))
                pair = near, np.minimum(lean - near, length - 1)
                self._mends.append(partial(_repeat, axis, *(at if before > after else ~at for at in pair)))
        request = filter.pooling(tuple(sides.values()))
        self._pool = BoundPooling(backend, request, spec, tuple(range(len(steps))), steps).run

    def run(self, cells: Array, out: Array, _: Any = None) -> None:
        self._pool(cells, out[tuple(self._inside)])
        for mend in self._mends:
            mend(cells, out)


def _seam(backend: Backend, filter: Filter, spec: ArraySpec, border: Any, cut: Shape, axis: int, edges: Any) -> Any:
    """The mend that joins the two ends of an axis, and pools the windows that lie across the joint."""
    span, after, order = sum(filter.reach[axis]), filter.reach[axis][1], axis_order(spec.shape, spec.strides)
    shape = (*spec.shape[:axis], 2 * span, *spec.shape[axis + 1 :])
    pooled_shape = tuple(n - sum(filter.reach[dim]) * (dim in (*cut, axis)) for dim, n in enumerate(shape))
    steps, pooled_steps = dense_strides(shape, order), dense_strides(pooled_shape, order)
    new_seam, new_pooled = backend.allocator(shape, steps), backend.allocator(pooled_shape, pooled_steps)
    # The later axes are mended afterwards, on the whole result.
    earlier = filter._replace(modes=filter.modes[:axis] + ("nearest",) * (len(shape) - axis))
    box = _Box(backend, earlier, ArraySpec(spec.element, shape, steps), pooled_steps, border, (*cut, axis))
    first, last = _part(axis, 0, span), _part(axis, -span, None)
    starts, ends = _part(axis, after, span), _part(axis, 0, after)

    def mend(cells: Array, out: Array) -> None:
        seam, pooled = new_seam(cells.dtype), new_pooled(cells.dtype)
        seam[first], seam[last] = cells[last], cells[first]
        box.run(seam, pooled)
        out[edges[0]], out[edges[1]] = pooled[starts], pooled[ends]

    return mend


def _meet_border(better: np.ufunc, border: Array, edges: Any, _: Array, out: Array) -> None:
    for edge in map(out.__getitem__, edges):
        # Against a single integer NumPy uses no vectors.
        better(edge, border.repeat(edge.shape[-1]), out=edge)


def _repeat(axis: int, near: Array, far: Array, _: Array, out: Array) -> None:
    result = out.swapaxes(0, axis)
    result[near] = result[far]


def _part(axis: int, start: int, stop: int | None) -> Any:
    return (slice(None),) * axis + (slice(start, stop),)
