"""The planner that the adapters call."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from ..._core.call import ArraySpec, Plan
from ..._core.geometry import AnyAxis, Axis, Placed, Shape, Spreading
from ..._core.request import Request, Winners
from ..elements import ELEMENTS
from ..ir import host
from ..layout import lay_out
from ..problem import Problem
from ..runtime.threads import Threads
from .any_size import any_size_backward, any_size_forward
from .backward import scatter
from .pieces import in_pieces
from .plans import CostedPlan, Nothing
from .search import BACKWARD, Search
from .tiers import Tiered
from .tuning import Tuning


@dataclass(frozen=True)
class CpuPlanner:
    threads: Threads
    tuning: Tuning = Tuning()  # noqa: RUF009
    vector_bits: int | None = None
    """By default the processor's. Any width is right on any processor, since LLVM splits what that lacks."""

    @property
    def search(self) -> Search:
        return Search(self.threads, self.tuning, self.vector_bits or host().vector_bits)

    def forward(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Plan:
        if 0 in request.fit(cells.shape).output_shape:
            return Nothing()
        search = self.search
        first = any_size_forward(search.problem(_placed(request, cells), cells, pooled_strides), self.tuning)
        return Tiered(search.plan(first), partial(self.forward_plans, request, cells, pooled_strides), self.tuning)

    def backward(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Plan:
        if request.winners is Winners.INDICES:
            return self.spread(request.fit(cells.shape).gradient, cells, pooled_strides)
        if 0 in cells.shape:
            return Nothing()
        search = self.search
        first = any_size_backward(search.problem(_undirected(request), cells, pooled_strides), self.tuning)
        return Tiered(search.plan(first), partial(self.backward_plans, request, cells, pooled_strides), self.tuning)

    def spread(self, spreading: Spreading, cells: ArraySpec, pooled_strides: Shape) -> Plan:
        (shape, dims, plane, adds), search = spreading, self.search
        axes = [Axis(length, shape[dim]) for dim, length in zip(dims, plane, strict=True)]
        layout = lay_out(shape, dims, axes, cells.strides, pooled_strides)
        problem = Problem(layout, ELEMENTS[cells.element], Winners.INDICES, search.vector_bits, adds=adds)
        return search.plan(next(scatter(problem, self.tuning))) if layout.planes * layout.channels else Nothing()

    def forward_plans(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> list[CostedPlan]:
        """Every plan on offer."""
        arguments = _placed(request, cells), cells, pooled_strides
        plans = self.search.in_place(*arguments)
        if min(plan.cost for plan in plans) >= self.tuning.several_steps:
            plans += in_pieces(self.search, *arguments)
        return plans

    def backward_plans(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> list[CostedPlan]:
        """Every plan on offer for a gradient whose winners are taps."""
        return [*self.search.plans(self.search.problem(_undirected(request), cells, pooled_strides), BACKWARD)]


def _undirected(request: Request) -> Request:
    """A minimum's gradient shares the maximum's kernels."""
    return request._replace(is_minimum=False)


def _placed(request: Request, cells: ArraySpec) -> Request:
    _, dims, axes = request.fit(cells.shape)
    # Trimming would change the taps' numbers.
    return request._replace(
        window=Placed(axes if request.winners is Winners.TAPS else tuple(map(_trimmed, axes))), axes=dims
    )


def _trimmed(axis: AnyAxis) -> AnyAxis:
    """Without the taps that never land inside the input, where those are most of the window."""
    return axis.trimmed() if isinstance(axis, Axis) and axis.span > 2 * axis.length else axis
