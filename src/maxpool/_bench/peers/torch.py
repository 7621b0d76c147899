"""Eager torch."""

from __future__ import annotations

import torch

from ..calls import bind, on_tensors
from ..problem import Problem, Setup
from ..workloads import Mode


def set_up(problem: Problem) -> list[Setup]:
    function = bind(torch.nn.functional, problem.workload, problem.mode is Mode.INDICES)
    if problem.workload.channels_last and not problem.workload.is_float:
        # torch refuses all but tiny channels-last planes of small integers, so its users convert them first.
        return [on_tensors(lambda input: function(input.contiguous()), problem)]
    return [on_tensors(function, problem)]
