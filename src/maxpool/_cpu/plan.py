"""Makes a plan: lays the arrays out, takes the first kernel that fits, and cuts its work into tasks."""

from __future__ import annotations

import math
from collections.abc import Iterable

from .._core.geometry import AnyAxis, Axis, Pooling, Shape, Spreading
from .choice import backward_kernels, forward_kernels, needs_two_passes, scatter
from .elements import ELEMENTS
from .job import Job
from .kernels.kernel import Kernel
from .layout import Layout, dense_strides, lay_out
from .machine import host, known
from .problem import Problem
from .run import KernelPlan, Plan, TwoPasses, compiled_kernels
from .winners import Winners

TASK_BYTES = 1 << 16
CACHED_BYTES = 1 << 20
PREFETCH_BYTES = 1 << 13
LARGEST_INTERIM = 1 << 30
MOST_KERNELS = 2048
"""Machine code is never freed. Past this many kernels, new problems get those that are not tied to a size."""


def plan_forward(
    pooling: Pooling, element: str, source_strides: Shape, target_strides: Shape, winners: Winners
) -> Plan:
    if 0 in pooling.output_shape:
        return Plan()
    # Trimming changes the taps' numbers.
    axes = pooling.axes if winners is Winners.TAPS else tuple(map(_trimmed, pooling.axes))
    layout = lay_out(pooling.input_shape, pooling.dims, axes, source_strides, target_strides)
    problem = _problem(layout, element, winners)
    if winners is Winners.NONE and needs_two_passes(problem):
        interim = Pooling(pooling.input_shape, pooling.dims[1:], axes[1:]).output_shape
        if math.prod(interim) * problem.element.kind.size <= LARGEST_INTERIM:
            return _two_passes(pooling, element, source_strides, target_strides)
    return _plan(forward_kernels(problem), layout)


def plan_backward(pooling: Pooling, element: str, pooled_strides: Shape, input_strides: Shape) -> Plan:
    if 0 in pooling.input_shape:
        return Plan()
    layout = lay_out(pooling.input_shape, pooling.dims, pooling.axes, input_strides, pooled_strides)
    problem = _problem(layout, element, Winners.TAPS)
    return _plan(backward_kernels(problem), layout)


def plan_spread(spreading: Spreading, element: str, source_strides: Shape, target_strides: Shape, add: bool) -> Plan:
    shape, dims, plane = spreading
    axes = [Axis(length, shape[dim]) for dim, length in zip(dims, plane, strict=True)]
    layout = lay_out(shape, dims, axes, target_strides, source_strides)
    if layout.planes * layout.channels == 0:
        return Plan()
    return _plan([scatter(_problem(layout, element, Winners.INDICES), add)], layout)


def _trimmed(axis: AnyAxis) -> AnyAxis:
    """Without the taps that never land inside the input, where those are most of the window."""
    return axis.trimmed() if isinstance(axis, Axis) and axis.span > 2 * axis.length else axis


def _problem(layout: Layout, element: str, winners: Winners) -> Problem:
    return Problem(layout, ELEMENTS[element], winners, host().vector_bits)


def _two_passes(pooling: Pooling, element: str, source_strides: Shape, target_strides: Shape) -> Plan:
    """Pool the later axes and then the first, which keeps the order of ties and NaNs."""
    shape, dims, axes = pooling
    first = Pooling(shape, dims[1:], axes[1:])
    interim = first.output_shape
    strides = dense_strides(interim, sorted(range(len(shape)), key=lambda dim: -abs(target_strides[dim])))
    # In a volume the depth takes the place of the rows, over columns that stay as they are.
    kept = [Axis(axis.size, axis.size) for axis in axes[2:]]
    second = Pooling(interim, (dims[0], *dims[2:]), (axes[0], *kept))
    return TwoPasses(
        plan_forward(first, element, source_strides, strides, Winners.NONE),
        plan_forward(second, element, strides, target_strides, Winners.NONE),
        math.prod(interim) * ELEMENTS[element].kind.size,
    )


def _plan(candidates: Iterable[Kernel], layout: Layout) -> Plan:
    has_room = len(compiled_kernels) < MOST_KERNELS
    kernel = next(kernel for kernel in candidates if has_room or kernel in compiled_kernels or not kernel.is_unrolled)
    job, size = Job.of(layout), kernel.element.kind.size
    cut = kernel.cut(job)
    slices, rows, thinnest, fewest = map(known, cut)
    plane_bytes = (layout.plane_cells + layout.plane_windows) * layout.channels * size
    slice_bytes, work = max(plane_bytes // slices, 1), plane_bytes * layout.planes
    least_bytes = slice_bytes * min(fewest, layout.batch[-1].size)
    band = min(max(TASK_BYTES * rows // least_bytes, thinnest, 1), rows)
    cut = cut._replace(band=band, group=max(TASK_BYTES // least_bytes, 1) * fewest)
    ahead = PREFETCH_BYTES // size if work > CACHED_BYTES else 0
    return KernelPlan(kernel, job._replace(cut=cut, ahead=ahead), layout, work)
