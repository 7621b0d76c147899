"""torch's pooling, compiled for the row's own shape."""

from __future__ import annotations

import torch

from ..calls import bind, on_tensors
from ..problem import Problem, Setup
from ..workloads import Mode


def set_up(problem: Problem) -> list[Setup]:
    # Every row shares one code object, and Dynamo gives up on one that it has compiled too often.
    torch.compiler.reset()
    function = bind(torch.nn.functional, problem.workload, problem.mode is Mode.INDICES)
    setup = on_tensors(torch.compile(function, fullgraph=True, dynamic=False), problem)
    setup.call()  # compiles
    return [setup]
