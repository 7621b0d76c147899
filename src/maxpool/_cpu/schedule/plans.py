"""Plans, which are schedules that can be run, and the choice among them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar, cast

from ..._core.call import Plan
from ..ir import constant
from ..kernels.kernel import Kernel
from ..kernels.params import KernelParams, Partition, pack
from ..kernels.tasks import count_tasks
from ..problem import Problem
from ..runtime.cache import compiled_kernels
from ..runtime.launcher import Launcher
from ..runtime.scratch import Scratch
from ..runtime.threads import Demand, Threads
from .costs import Schedule
from .redo import Redo
from .tuning import Tuning


class CostedPlan(Plan, Protocol):
    @property
    def cost(self) -> float: ...

    @property
    def kernels(self) -> tuple[Kernel, ...]: ...


AnyPlan = TypeVar("AnyPlan", bound=CostedPlan)


def is_compiled(plan: CostedPlan) -> bool:
    return all(kernel in compiled_kernels for kernel in plan.kernels)


def cheapest(plans: Sequence[AnyPlan], tuning: Tuning) -> AnyPlan:
    if len(compiled_kernels) >= tuning.most_kernels:
        plans = [each for each in plans if is_compiled(each) or not any(k.is_unrolled for k in each.kernels)] or plans
    return min(plans, key=lambda plan: plan.cost * (1 if is_compiled(plan) else tuning.min_speedup))


def demand_for(work: int, tuning: Tuning) -> Demand:
    """The threads that a call can use, given the bytes that it moves."""
    return Demand(work // tuning.bytes_per_spinning_thread, work // tuning.bytes_per_sleeping_thread)


class Nothing:
    """The plan for an empty batch."""

    def run(self, source: int, target: int, winners: int) -> bool:
        return True


class OneKernel:
    """Compiles its kernel at the first run. `exact` makes the plan for input with a NaN or -0.0."""

    def __init__(self, schedule: Schedule, tuning: Tuning, threads: Threads, exact: Callable[[Problem], Plan]) -> None:
        self.schedule, self.cost, self.kernels = schedule, schedule.cost, (schedule.kernel,)
        self._tuning, self._threads, self._plan_exact = tuning, threads, exact
        self._launcher: Launcher | None = None
        self._redo: Redo | None = None

    def run(self, source: int, target: int, winners: int) -> bool:
        launcher, redo = self._launcher or self._make_launcher(), self._redo
        if not (redo and redo.were_few) and launcher.run(source, target, winners):
            return True
        if self.schedule.kernel.exact:
            return False
        self._redo = redo or Redo(self.schedule.problem, launcher, self._plan_exact, self._tuning)
        return self._redo.run(source, target, winners)

    def _make_launcher(self) -> Launcher:
        problem, kernel, tuning = self.schedule.problem, self.schedule.kernel, self._tuning
        layout, work = problem.layout, problem.bytes_moved
        ahead = tuning.prefetch_bytes // problem.element.kind.size if work > tuning.l2_bytes else 0
        params = KernelParams.of(layout, self.schedule.block, ahead, problem.nodata)
        slices, rows, thinnest, fewest = cast("tuple[int, ...]", kernel.partition(params))
        group_bytes = (work // layout.planes // slices or 1) * min(fewest, layout.batch[-1].size)
        size = min(max(work // tuning.fewest_tasks, tuning.smallest_task), tuning.largest_task)
        band = min(max(size * rows // group_bytes, thinnest, 1), rows)
        partition = Partition(slices, rows, band, (size // group_bytes or 1) * fewest)
        demand = demand_for(work, tuning)
        is_long = self.cost > tuning.long_call
        tasks, scratch = constant(count_tasks(partition, layout)), constant(kernel.scratch_bytes(params))
        self._launcher = Launcher(
            kernel, pack(params, partition, layout), tasks, scratch, self._threads, demand, is_long
        )
        return self._launcher


@dataclass(frozen=True, eq=False)
class TwoPasses:
    """Pools twice, through a temporary array that holds the first pass's indices, if any, and then its values."""

    steps: list[OneKernel]
    interim_bytes: int
    index_bytes: int
    cost: float

    @property
    def kernels(self) -> tuple[Kernel, ...]:
        return tuple(step.schedule.kernel for step in self.steps)

    def run(self, source: int, target: int, winners: int) -> bool:
        (first, second, *lookups), interim = self.steps, Scratch(self.interim_bytes)
        first.run(source, interim.address + self.index_bytes, interim.address)
        second.run(interim.address + self.index_bytes, target, winners)
        return all(lookup.run(interim.address, 0, winners) for lookup in lookups)
