"""Decides when a problem moves from a kernel that takes any size to its best one.

A compile takes as long as hundreds of small calls, and even the search for the best plan takes as long as several.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

from ..._core.call import KEPT_CALLS
from ..kernels.kernel import Kernel
from .plans import CostedPlan, OneKernel, cheapest, is_compiled
from .tuning import Tuning


class _History:
    """What the problems that share some kernels have done so far."""

    last_caller: object = None
    calls_in_a_row = 0
    lost = 0.0
    """The instructions that these kernels would have saved, had they been compiled."""


@lru_cache(KEPT_CALLS)
def history_of(kernels: tuple[Kernel, ...]) -> _History:
    return _History()


class Tiered:
    """Starts with `first`, and compiles the best of `offers` once the size is steady or the compile would have paid."""

    def __init__(self, first: OneKernel, offers: Callable[[], Sequence[CostedPlan]], tuning: Tuning) -> None:
        self.plan: CostedPlan = first
        self._offers, self._tuning, self._history = offers, tuning, history_of(first.kernels)
        self._calls = 0
        self._best: CostedPlan | None = None

    def run(self, source: int, target: int, winners: int) -> bool:
        if self.plan is not self._best:
            self._reconsider()
        return self.plan.run(source, target, winners)

    def _reconsider(self) -> None:
        tuning, history = self._tuning, self._history
        self._calls += 1
        history.calls_in_a_row = history.calls_in_a_row + 1 if history.last_caller is self else 1
        history.last_caller = self
        if self._best is None:
            if self._calls < tuning.steady_calls and self.plan.cost < tuning.search_cost:
                return
            offers = self._offers()
            self.plan = min([self.plan, *filter(is_compiled, offers)], key=lambda plan: plan.cost)
            self._best = cheapest(offers, tuning)
        wanted = history_of(self._best.kernels)
        wanted.lost += max(self.plan.cost - self._best.cost, 0)
        if (
            history.calls_in_a_row >= tuning.steady_calls
            or wanted.lost >= tuning.compile_cost
            or is_compiled(self._best)
        ):
            self.plan = self._best
