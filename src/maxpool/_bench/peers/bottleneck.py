"""Bottleneck's `move_max`: along one axis, the maximum of each cell and those before it. It allocates its result."""

from __future__ import annotations

import bottleneck

from ..._core.geometry import Axis
from ..problem import Problem, Setup, Unsupported
from ..workloads import Operation


def set_up(problem: Problem) -> list[Setup]:
    problem.require_values_on_cpu()
    workload = problem.workload
    pooling = workload.pooling
    kernels = {
        dim: axis.kernel_size for dim, axis in zip(pooling.dims, pooling.axes, strict=True) if axis.kernel_size > 1
    }
    is_rolling = all(
        isinstance(axis, Axis)
        and (axis.stride, axis.dilation, axis.before, axis.size) == (1, 1, axis.kernel_size - 1, axis.length)
        for axis in pooling.axes
    )
    if workload.operation is not Operation.POOL or len(kernels) != 1 or not is_rolling:
        raise Unsupported("it pools along one axis alone, with stride 1 and padding on the left")
    if workload.dtype not in ("float32", "float64"):
        raise Unsupported("it keeps the type of float32 and float64 alone")
    ((dim, kernel_size),) = kernels.items()
    input, axis = problem.in_memory_order(problem.inputs[0]), problem.memory_order.index(dim)
    return [
        Setup(
            lambda: bottleneck.move_max(input, kernel_size, min_count=1, axis=axis),
            lambda result: [result.transpose(problem.logical_order)],
        )
    ]
