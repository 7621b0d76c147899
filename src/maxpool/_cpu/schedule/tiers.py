"""Decides when a problem is worth a search for its best plan, and when that plan is worth a compile.

A search takes as long as several small calls, and a compile as long as hundreds. So a problem passes through tiers:

1. It starts on a generic kernel, which takes any window and any size.
2. The problems of a class share a search now and then. A kernel that would have saved them enough is compiled, and
   each new size reuses it without a search.
3. A size that comes several times in a row gets the best plan on offer, and keeps it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache

from ..._core.call import KEPT_CALLS
from ..kernels.general import General
from ..problem import Problem
from .costs import Schedule
from .new_sizes import class_of, resized, scaled
from .plans import CostedPlan, OneKernel, cheapest, is_compiled
from .search import Search


class History:
    """What the problems of one class have done so far."""

    def __init__(self) -> None:
        self.known: Schedule | None = None
        """What the last search found."""
        self.generic: Schedule | None = None
        """A schedule on a generic kernel that suits the whole class."""
        self.last_caller: object = None
        self.calls_in_a_row = 0
        self.spent = self.spent_before = 0.0
        """Instructions since the last search, and before it."""


@lru_cache(4 * KEPT_CALLS)
def history_of(problem_class: Hashable) -> History:
    return History()


@lru_cache(4 * KEPT_CALLS)
def savings_of(kernels: Hashable) -> list[float]:
    """A running total of the instructions that these kernels would have saved, had they been compiled."""
    return [0]


class Tiered:
    def __init__(self, problem: Problem, search: Search, offers: Callable[[], Sequence[CostedPlan]]) -> None:
        self._problem, self._search, self._offers = problem, search, offers
        self._history = history_of((search.tuning, search.is_backward, class_of(problem)))
        self._known, self._is_final = self._history.known, False
        plan = self._plan_from_class()
        self.plan: CostedPlan = plan or self._generic()
        self._wants_search = plan is None and self.plan.cost >= search.tuning.search_cost

    def run(self, source: int, target: int, winners: int) -> bool:
        if not self._is_final:
            self._reconsider()
        return self.plan.run(source, target, winners)

    def _generic(self) -> OneKernel:
        if generic := self._history.generic:
            return self._search.plan(scaled(generic, self._problem, generic.block))
        plan = self._search.generic(self._problem)
        if type(plan.schedule.kernel) is General:
            self._history.generic = plan.schedule
        return plan

    def _plan_from_class(self) -> OneKernel | None:
        known, search = self._known, self._search
        schedule = known and resized(known, self._problem, search.families, search.tuning)
        return search.plan(schedule) if schedule else None

    def _reconsider(self) -> None:
        history, tuning = self._history, self._search.tuning
        history.calls_in_a_row = history.calls_in_a_row + 1 if history.last_caller is self else 1
        history.last_caller = self
        history.spent += self.plan.cost
        if history.calls_in_a_row >= tuning.steady_calls:
            self._adopt(cheapest(self._offers(), tuning))
            self._is_final = True
        # The gaps between searches double, so that their share of the time vanishes.
        elif self._wants_search or history.spent >= max(tuning.search_cost, history.spent_before):
            self._adopt(self._best_amortised())
        elif self._known is not history.known:
            self._known = history.known
            self.plan = min(self.plan, self._plan_from_class() or self.plan, key=lambda plan: plan.cost)

    def _best_amortised(self) -> CostedPlan:
        history, tuning, offers = self._history, self._search.tuning, self._offers()
        if not is_compiled(self.plan) and self._wants_search:
            return cheapest(offers, tuning)  # Something must be compiled in any case.
        ready = min([self.plan, *filter(is_compiled, offers)], key=lambda plan: plan.cost)
        paid = [ready]
        for offer in offers:
            if offer.cost < ready.cost:
                saved = savings_of(offer.kernels)
                saved[0] += history.spent * (ready.cost - offer.cost) / self.plan.cost
                paid += [offer] * (saved[0] >= tuning.compile_cost)
        return cheapest(paid, tuning)

    def _adopt(self, plan: CostedPlan) -> None:
        history = self._history
        self.plan, self._wants_search = plan, False
        history.spent_before, history.spent = history.spent_before + history.spent, 0
        if isinstance(plan, OneKernel) and plan.schedule.cost < self._search.generic(self._problem).cost:
            self._known = history.known = plan.schedule
