"""The planner that the adapters call."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from ..._core.call import ArraySpec, Plan
from ..._core.geometry import Axis, Shape, Spreading
from ..._core.request import Request, Winners
from ..elements import ELEMENTS
from ..ir import host
from ..layout import lay_out
from ..problem import Problem
from ..runtime.threads import Threads
from .pieces import in_pieces
from .plans import CostedPlan, Nothing
from .search import Search
from .tiers import Tiered
from .tuning import Tuning


@dataclass(frozen=True)
class CpuPlanner:
    threads: Threads
    tuning: Tuning = Tuning()  # noqa: RUF009
    vector_bits: int | None = None
    """The default is the processor's. Any width works on any processor, since LLVM splits vectors that are too wide."""

    def forward(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Plan:
        search = self.search()
        problem = search.problem(request, cells, pooled_strides)
        offers = partial(self.forward_plans, request, cells, pooled_strides)
        return Tiered(problem, search, offers) if problem.layout.windows else Nothing()

    def backward(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Plan:
        if request.winners is Winners.INDICES:
            return self.spread(request.fit(cells.shape).gradient, cells, pooled_strides)
        search = self.search(is_backward=True)
        return Nothing() if 0 in cells.shape else _one_kernel(search, search.problem(request, cells, pooled_strides))

    def spread(self, spreading: Spreading, cells: ArraySpec, pooled_strides: Shape) -> Plan:
        (shape, dims, plane, adds), search = spreading, self.search(is_backward=True)
        axes = [Axis(length, shape[dim]) for dim, length in zip(dims, plane, strict=True)]
        layout = lay_out(shape, dims, axes, cells.strides, pooled_strides)
        problem = Problem(layout, ELEMENTS[cells.element], Winners.INDICES, search.vector_bits, adds=adds)
        return search.generic(problem) if layout.planes * layout.channels else Nothing()

    def forward_plans(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> list[CostedPlan]:
        """Every plan on offer."""
        search, arguments = self.search(), (request, cells, pooled_strides)
        plans = search.in_place(*arguments)
        if min(plan.cost for plan in plans) >= self.tuning.several_steps:
            plans += in_pieces(search, *arguments)
        return plans

    def backward_plans(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> list[CostedPlan]:
        """Every plan on offer for a gradient whose winners are taps."""
        search = self.search(is_backward=True)
        return [*search.one_kernel(search.problem(request, cells, pooled_strides))]

    def search(self, is_backward: bool = False) -> Search:
        return Search(self.threads, self.tuning, self.vector_bits or host().vector_bits, is_backward, self._exact)

    def _exact(self, problem: Problem) -> Plan:
        return _one_kernel(self.search(), problem.exactly())


def _one_kernel(search: Search, problem: Problem) -> Plan:
    return Tiered(problem, search, partial(search.one_kernel, problem))
