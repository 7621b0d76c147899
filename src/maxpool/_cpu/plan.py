"""Chooses the kernel for a pooling, and cuts its work into tasks. Nothing else makes a choice."""

from __future__ import annotations

import math
from typing import NamedTuple

from .._geometry import Axis, Pooling, Shape, Spreading
from .elements import ELEMENTS, Element
from .job import Job, Spacing
from .kernels.general import General
from .kernels.kernel import Kernel, lanes_within
from .kernels.labels import label_kind
from .kernels.scatter import Scatter
from .layout import Layout, lay_out
from .machine import host, known
from .run import KernelPlan, Plan
from .winners import Winners

TASK_BYTES = 1 << 16


class Problem(NamedTuple):
    layout: Layout
    element: Element
    winners: Winners

    @property
    def lanes(self) -> int:
        return host().vector_bits // self.element.kind.bits

    @property
    def spacings(self) -> tuple[Spacing, ...]:
        return tuple(map(Spacing.of, self.layout.axes))


def plan_forward(
    pooling: Pooling, element: str, source_strides: Shape, target_strides: Shape, winners: Winners
) -> Plan:
    layout = lay_out(pooling.input_shape, pooling.dims, pooling.axes, source_strides, target_strides)
    if 0 in pooling.output_shape:
        return Plan()
    problem = Problem(layout, ELEMENTS[element], winners)
    label = label_kind(problem.element, winners, layout.plane_cells)
    lanes = lanes_within(layout.channels, problem.lanes)
    return _plan(General(problem.element, winners, problem.spacings, label, lanes, False, exact=True), layout)


def plan_backward(pooling: Pooling, element: str, pooled_strides: Shape, input_strides: Shape) -> Plan:
    if 0 in pooling.input_shape:
        return Plan()
    layout = lay_out(pooling.input_shape, pooling.dims, pooling.axes, input_strides, pooled_strides)
    return _plan(_scatter(Problem(layout, ELEMENTS[element], Winners.TAPS), True), layout)


def plan_spread(spreading: Spreading, element: str, source_strides: Shape, target_strides: Shape, add: bool) -> Plan:
    shape, dims, plane = spreading
    axes = [Axis(length, shape[dim]) for dim, length in zip(dims, plane, strict=True)]
    layout = lay_out(shape, dims, axes, target_strides, source_strides)
    if layout.planes * layout.channels == 0:
        return Plan()
    return _plan(_scatter(Problem(layout, ELEMENTS[element], Winners.INDICES), add), layout)


def _scatter(problem: Problem, adds: bool) -> Kernel:
    layout, element, winners = problem
    cells = layout.plane_cells * layout.channels
    lanes = lanes_within(cells, problem.lanes) if layout.has_dense_planes and cells else 0
    empty = winners is Winners.TAPS and any(axis.size and axis.has_empty_window for axis in layout.axes)
    return Scatter(element, winners, problem.spacings, adds, layout.channels > 1, empty, lanes, exact=True)


def _plan(kernel: Kernel, layout: Layout) -> Plan:
    job = Job.of(layout)
    slices, rows, thinnest, _ = map(known, kernel.cut(job))
    plane_bytes = (layout.plane_cells + layout.plane_windows) * layout.channels * kernel.element.kind.size
    slice_bytes = max(plane_bytes // slices, 1)
    band = min(max(TASK_BYTES * rows // slice_bytes, thinnest), rows)
    group = max(TASK_BYTES // slice_bytes, 1)
    job = job._replace(cut=kernel.cut(job)._replace(band=band, group=group))
    return KernelPlan(kernel, job, layout, plane_bytes * layout.planes)
