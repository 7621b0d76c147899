"""The schedule that a problem starts with. It is found by arithmetic alone, and its kernel serves many sizes."""

from __future__ import annotations

from ..problem import Problem
from .any_windows import general
from .backward import scatter
from .costs import Schedule
from .tuning import Tuning


def any_size_forward(problem: Problem, tuning: Tuning) -> Schedule:
    return next(general(problem, tuning))


def any_size_backward(problem: Problem, tuning: Tuning) -> Schedule:
    return next(scatter(problem, tuning))
