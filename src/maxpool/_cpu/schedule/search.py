"""Lists the plans that can take a problem on the arrays as they lie, and chooses among plans."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..._core.call import ArraySpec
from ..._core.geometry import Axis, Placed, Shape, dense_strides
from ..._core.request import Request, Winners
from ..elements import ELEMENTS
from ..ir import compile_lock
from ..kernels.lookup import Lookup
from ..layout import lay_out, memory_order
from ..problem import Problem
from ..runtime.threads import Threads
from .any_windows import general, reducing
from .backward import channels_last_backward, planar_backward, scatter
from .costs import Family, Schedule
from .large_windows import ordered, separable
from .plans import CostedPlan, OneKernel, TwoPasses, cheapest
from .small_windows import channels_last, packed, sliding
from .tuning import Tuning

FORWARD: Sequence[Family] = sliding, channels_last, separable, packed, ordered, reducing, general
BACKWARD: Sequence[Family] = channels_last_backward, planar_backward, scatter


@dataclass(frozen=True)
class Search:
    threads: Threads
    tuning: Tuning
    vector_bits: int

    def problem(self, request: Request, cells: ArraySpec, pooled_strides: Shape, is_exact: bool = False) -> Problem:
        layout = lay_out(*request.fit(cells.shape), cells.strides, pooled_strides)
        element = ELEMENTS[cells.element]._replace(is_minimum=request.is_minimum, has_missing=bool(request.nodata))
        nodata = request.nodata.bits(element.name) if request.nodata else 0
        return Problem(layout, element, request.winners, self.vector_bits, is_exact, nodata=nodata)

    def plan(self, schedule: Schedule) -> OneKernel:
        return OneKernel(schedule, self.tuning, self.threads, self._exact)

    def plans(self, problem: Problem, families: Sequence[Family]) -> list[OneKernel]:
        with compile_lock:  # Python 3.11's `cached_property` has a lock, which a forked child must not find held.
            return [self.plan(schedule) for family in families for schedule in family(problem, self.tuning)]

    def one_kernel(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> list[OneKernel]:
        return [
            plan for form in self.problem(request, cells, pooled_strides).forms() for plan in self.plans(form, FORWARD)
        ]

    def in_place(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> list[CostedPlan]:
        """The plans that do not copy the input."""
        plans: list[CostedPlan] = [*self.one_kernel(request, cells, pooled_strides)]
        if min(plan.cost for plan in plans) >= self.tuning.several_steps:
            plans += self._two_passes(request, cells, pooled_strides)
        return plans

    def _exact(self, problem: Problem) -> OneKernel:
        return cheapest(self.plans(problem.exactly(), FORWARD), self.tuning)

    def _two_passes(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Iterator[TwoPasses]:
        """For deep windows: within each slice and then through the slices, which keeps row-major order."""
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
        passes = (first, cells, interim.strides), (second, interim, pooled_strides)
        steps = [cheapest(self.one_kernel(*each), self.tuning) for each in passes]
        index_bytes = 8 * math.prod(shape) * bool(request.winners)
        if index_bytes:
            indices = self.problem(
                Request(second.window, Winners.INDICES, axes=pooling.dims),
                interim._replace(element="int64"),
                pooled_strides,
            )
            lookup = Lookup(element=indices.element, winners=Winners.INDICES, exact=True)
            steps.append(self.plan(Schedule(problem=indices, kernel=lookup, cost=6 * indices.layout.windows)))
        size = index_bytes + math.prod(shape) * ELEMENTS[cells.element].kind.size
        if size <= self.tuning.largest_interim and steps[-1].schedule.problem.layout.has_dense_planes:
            yield TwoPasses(
                steps, size, index_bytes, sum(step.cost for step in steps) + size * self.tuning.interim_byte
            )
