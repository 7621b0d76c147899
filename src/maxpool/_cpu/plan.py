"""Makes plans: one kernel on the arrays as they lie, or, if that is cheaper, several with arrays between them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from .._core.call import ArraySpec, Plan
from .._core.geometry import AnyAxis, Axis, Placed, Shape, Spreading, dense_strides
from .._core.request import Request, Winners
from .choice import BACKWARD, FORWARD, Family, KernelPlan
from .elements import ELEMENTS
from .kernels.lookup import Lookup
from .kernels.scatter import Scatter
from .layout import lay_out, memory_order
from .machine import host
from .pieces import in_pieces
from .problem import Problem
from .run import Scratch
from .threads import Threads

LARGEST_INTERIM = 1 << 30
FEW_INSTRUCTIONS = 1 << 17
"""Below this, a plan of several steps would spend more in Python than it could save."""
INSTRUCTIONS_PER_BYTE = 0.4
"""Of an array between two steps, for its way to memory and back."""


class CostedPlan(Plan, Protocol):
    @property
    def instructions(self) -> float: ...


@dataclass(frozen=True)
class CpuPlanner:
    threads: Threads

    def forward(self, request: Request, cells: ArraySpec, pooled_strides: Shape, may_copy: bool = True) -> CostedPlan:
        pooling = request.fit(cells.shape)
        if 0 in pooling.output_shape:
            return Nothing()
        # Trimming changes the taps' numbers.
        axes = pooling.axes if request.winners is Winners.TAPS else tuple(map(_trimmed, pooling.axes))
        request = request._replace(window=Placed(axes), axes=pooling.dims)
        direct = self.one_kernel(request, cells, pooled_strides)
        if direct.instructions < FEW_INSTRUCTIONS:
            return direct
        plans = [direct, *self._two_passes(request, cells, pooled_strides)]
        if may_copy:
            plans += in_pieces(self, request, cells, pooled_strides)
        return min(plans, key=lambda plan: plan.instructions)

    def backward(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Plan:
        if request.winners is Winners.INDICES:
            return self.spread(request.fit(cells.shape).gradient, cells, pooled_strides)
        return Nothing() if 0 in cells.shape else self.one_kernel(request, cells, pooled_strides, BACKWARD)

    def spread(self, spreading: Spreading, cells: ArraySpec, pooled_strides: Shape) -> Plan:
        shape, dims, plane, adds = spreading
        axes = [Axis(length, shape[dim]) for dim, length in zip(dims, plane, strict=True)]
        layout = lay_out(shape, dims, axes, cells.strides, pooled_strides)
        problem = Problem(layout, ELEMENTS[cells.element], Winners.INDICES, host().vector_bits, adds=adds)
        return KernelPlan(problem, [Scatter], self.threads) if layout.planes * layout.channels else Nothing()

    def one_kernel(
        self, request: Request, cells: ArraySpec, pooled_strides: Shape, family: Family = FORWARD
    ) -> KernelPlan:
        layout = lay_out(*request.fit(cells.shape), cells.strides, pooled_strides)
        layouts, element, nodata = [layout], ELEMENTS[cells.element], 0
        if family is FORWARD:
            layouts += layout.with_rows(request.winners)
            element = element._replace(is_minimum=request.is_minimum, has_missing=request.nodata is not None)
            nodata = request.nodata.bits(element.name) if request.nodata else 0
        problems = (Problem(each, element, request.winners, host().vector_bits, nodata=nodata) for each in layouts)
        return min(
            (KernelPlan(problem, family, self.threads) for problem in problems), key=lambda plan: plan.instructions
        )

    def _two_passes(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Iterator[CostedPlan]:
        """For deep windows: within each slice and then through them, which keeps the order of ties."""
        pooling = request.fit(cells.shape)
        depth, *inner = pooling.axes
        if len(inner) < 2 or depth.kernel == 1 or all(axis.kernel == 1 for axis in inner):
            return
        if request.winners is Winners.TAPS or (request.winners and pooling.has_empty_window):
            return
        first = request._replace(window=Placed((Axis(depth.length, depth.length), *inner)))
        shape = first.fit(cells.shape).output_shape
        interim = ArraySpec(cells.element, shape, dense_strides(shape, memory_order(pooled_strides)))
        second = request._replace(window=Placed((depth, *(Axis(axis.size, axis.size) for axis in inner))))
        steps = [self.one_kernel(first, cells, interim.strides), self.one_kernel(second, interim, pooled_strides)]
        index_bytes = 8 * math.prod(shape) * bool(request.winners)
        if index_bytes:
            steps.append(self.one_kernel(second, interim._replace(element="int64"), pooled_strides, [Lookup]))
        size = index_bytes + math.prod(shape) * ELEMENTS[cells.element].kind.size
        if size <= LARGEST_INTERIM and steps[-1].problem.layout.has_dense_planes:
            yield TwoPasses(steps, size, index_bytes)


class Nothing:
    """The plan for an empty batch."""

    instructions = 0.0

    def run(self, source: int, target: int, winners: int) -> bool:
        return True


class TwoPasses(NamedTuple):
    """Through an array that holds the first pass's indices, if any, and then its values."""

    steps: list[KernelPlan]
    interim_bytes: int
    index_bytes: int

    @property
    def instructions(self) -> float:
        return sum(step.instructions for step in self.steps) + self.interim_bytes * INSTRUCTIONS_PER_BYTE

    def run(self, source: int, target: int, winners: int) -> bool:
        (first, second, *lookups), interim = self.steps, Scratch(self.interim_bytes)
        first.run(source, interim.address + self.index_bytes, interim.address)
        second.run(interim.address + self.index_bytes, target, winners)
        return all(lookup.run(interim.address, 0, winners) for lookup in lookups)


def _trimmed(axis: AnyAxis) -> AnyAxis:
    """Without the taps that never land inside the input, where those are most of the window."""
    return axis.trimmed() if isinstance(axis, Axis) and axis.span > 2 * axis.length else axis
