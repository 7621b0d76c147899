"""Which kernel runs a problem, and when that is compiled. Each kernel offers its variants, and the cheapest wins."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TypeAlias

from .._core.call import KEPT_CALLS
from .kernels.gather import Gather
from .kernels.general import General
from .kernels.kernel import Kernel, Offer
from .kernels.packed import Packed
from .kernels.reducing import Reducing
from .kernels.scatter import Scatter
from .kernels.separable import Separable
from .kernels.sliding import Sliding
from .kernels.stretching import Stretching
from .kernels.wide import Wide
from .machine import compile_lock
from .problem import Problem
from .run import Launcher, compiled_kernels
from .threads import Threads

Family: TypeAlias = Sequence[type[Kernel]]
FORWARD: Family = Sliding, Separable, Packed, Wide, Reducing, General
BACKWARD: Family = Gather, Stretching, Scatter

CALLS_ON_TRIAL = 2
LARGE_BYTES = 1 << 20
COMPILE_INSTRUCTIONS = 1 << 26
WORTH_A_COMPILE = 1.1
"""A kernel that is compiled already is taken, unless another is this much quicker."""
NEARLY_AS_QUICK = 1.5
MOST_KERNELS = 2048
"""Machine code is never freed. Past this many kernels, new problems get those that are not tied to a size."""


def offers(problem: Problem, family: Family) -> list[Offer]:
    return [offer for kind in family for offer in kind.offers(problem)]


def cheapest(problem: Problem, family: Family) -> Offer:
    has_room = len(compiled_kernels) < MOST_KERNELS
    with compile_lock:  # Python 3.11's `cached_property` has a lock, which a forked child must not find held.
        found = offers(problem, family)
    allowed = [each for each in found if has_room or each.kernel in compiled_kernels or not each.kernel.is_unrolled]
    return min(
        allowed or found,
        key=lambda each: each.instructions * (1 if each.kernel in compiled_kernels else WORTH_A_COMPILE),
    )


class KernelPlan:
    """A compile takes as long as many small calls. So a new problem is on trial first, on a stand-in if it has one."""

    def __init__(self, problem: Problem, family: Family, threads: Threads) -> None:
        self.problem, self.family, self._threads = problem, family, threads
        self.offer = cheapest(problem, family)
        self._calls = 0
        self._launcher: Launcher | None = None
        self._exact: KernelPlan | None = None

    @property
    def instructions(self) -> float:
        return self.offer.instructions

    def run(self, source: int, target: int, winners: int) -> bool:
        launcher = self._launcher or self._launcher_for_now()
        if launcher.run(source, target, winners):
            return True
        if launcher.kernel.exact:
            return False
        # The quick comparison met a NaN or a -0.
        self._exact = self._exact or KernelPlan(self.problem.exactly(), self.family, self._threads)
        return self._exact.run(source, target, winners)

    def _launcher_for_now(self) -> Launcher:
        self._calls += 1
        is_on_trial = self._calls <= CALLS_ON_TRIAL and self.offer.kernel not in compiled_kernels
        if is_on_trial and (stand_in := self._stand_in()):
            lost = _instructions_lost_without(self.offer.kernel)
            lost[0] += stand_in.instructions - self.instructions
            if lost[0] < COMPILE_INSTRUCTIONS:
                return Launcher(stand_in, self.problem, self._threads)
        self._launcher = Launcher(self.offer, self.problem, self._threads)
        return self._launcher

    def _stand_in(self) -> Offer | None:
        """Another variant that is compiled and nearly as quick, or, for a small problem, the kernel that takes any."""
        with compile_lock:
            ready = [each for each in offers(self.problem, self.family) if each.kernel in compiled_kernels]
        best = min(ready, key=lambda each: each.instructions, default=None)
        if best and best.instructions < NEARLY_AS_QUICK * self.instructions:
            return best
        return self.family[-1].stand_in(self.problem) if self.problem.bytes_moved < LARGE_BYTES else None


@lru_cache(KEPT_CALLS)
def _instructions_lost_without(kernel: Kernel) -> list[float]:
    """A running total, so that ever new sizes that all want one kernel get it once that has paid."""
    return [0]
