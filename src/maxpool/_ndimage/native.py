"""One filter of a plain NumPy array: a box by the pooling kernels, and any other window by the footprints' own."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, TypeAlias

import numpy as np

from .._arrays.numpy import Array
from .._core import twin
from .._core.call import ArraySpec, Backend, BoundPooling
from .._core.filters import Filter
from .._core.geometry import Shape, Window
from .._core.request import Request
from .._cpu import can_compile
from .._cpu.schedule.footprints import FilterPlan
from .composed import composed

MOST_POOLED_AXES = 3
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
    worst = twin.worst(dtype, filter.is_minimum)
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
        return _bind_box(backend, filter, spec, out_steps, None if border == worst else border)
    planner: Any = backend.planner
    run = FilterPlan(planner, filter, spec, out_steps, has_winners).run
    address = backend.handle
    return lambda cells, out, winners: run(address(cells), address(out), address(winners) if has_winners else 0)


def _filter_slowly(filter: Filter, border: Array, cells: Array, out: Array, winners: Any) -> None:
    out[...], indices = composed(np, cells, filter, border, np.asarray, winners is not None)
    if winners is not None:
        winners[...] = indices


def _suits_pooling(filter: Filter, shape: Shape) -> bool:
    if filter.footprint is not None or filter.nodata or not 0 < len(filter.axes) <= MOST_POOLED_AXES:
        return False
    return all(filter.modes[axis] != "wrap" or sum(filter.reach[axis]) <= shape[axis] for axis in filter.axes)


def _bind_box(backend: Backend, filter: Filter, spec: ArraySpec, out_steps: Shape, border: Array | None) -> Bound:
    """Pool with padding that never wins, and then mend the results whose border holds something that they lack."""
    axes, sides = filter.axes, tuple(filter.reach[axis] for axis in filter.axes)
    window = Window(tuple(sum(each) + 1 for each in sides), (1,) * len(axes), sides, (1,) * len(axes), False)
    request, shape = Request(window, axes=axes, is_minimum=filter.is_minimum), spec.shape
    pool = BoundPooling(backend, request, spec, tuple(range(len(shape))), out_steps).run
    better = np.minimum if filter.is_minimum else np.maximum

    def run(cells: Array, out: Array, _: Any) -> None:
        pool(cells, out)
        for axis in axes:
            (before, after), mode, length = filter.reach[axis], filter.modes[axis], shape[axis]
            if mode == "constant" and border is not None:
                result = out.swapaxes(0, axis)
                for edge in (result[:before], result[max(length - after, 0) :]):
                    better(edge, border, out=edge)
            elif mode == "wrap":
                source, result, span = cells.swapaxes(0, axis), out.swapaxes(0, axis), before + after
                seam = np.concatenate(
                    [source[length - span :].swapaxes(0, axis), source[:span].swapaxes(0, axis)], axis
                )
                modes = filter.modes[:axis] + ("nearest",) * (len(shape) - axis)
                mended = filter_array(seam, filter._replace(modes=modes), backend).swapaxes(0, axis)
                result[length - after :], result[:before] = mended[before:span], mended[span : span + before]
            elif mode in ("reflect", "mirror") and (lean := abs(before - after) - (mode == "reflect")) > 0:
                # The long side of a lopsided window is reflected past the short side, as far as a later window reaches.
                result = out.swapaxes(0, axis)[:: 1 if before > after else -1]
                near = np.arange(min((lean + 1) // 2, length))
                result[: len(near)] = result[np.minimum(lean - near, length - 1)]

    return run
