"""A row as a public call. maxpool and `torch.nn.functional` name and order their arguments alike."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _functional
from .problem import Array, Problem, Setup
from .workloads import Mode, Operation, Workload, as_argument


def bind(library: Any, workload: Workload, return_indices: bool = False, **options: Any) -> Callable[..., Any]:
    """The library's function for a row, which now needs only the arrays."""
    kernel_size, stride, dilation = map(as_argument, (workload.kernel_size, workload.stride, workload.dilation))
    rank, padding, ceil_mode = workload.rank, workload.padding_argument, workload.ceil_mode
    if workload.operation is Operation.ADAPTIVE:
        adapt = getattr(library, f"adaptive_max_pool{rank}d")
        return lambda input: adapt(input, kernel_size, return_indices, **options)
    if workload.operation is Operation.UNPOOL:
        unpool, plane = getattr(library, f"max_unpool{rank}d"), workload.shape[2:]
        return lambda input, indices: unpool(input, indices, kernel_size, stride, padding, plane, **options)
    pool = getattr(library, f"max_pool{rank}d")
    return lambda input: pool(input, kernel_size, stride, padding, dilation, ceil_mode, return_indices, **options)


def on_tensors(function: Callable[..., Any], problem: Problem) -> Setup:
    import torch

    inputs = [problem.tensor(array) for array in problem.inputs]
    if problem.mode is not Mode.TRAINING:
        return Setup(lambda: function(*inputs), _read_tensors)
    input, gradient = inputs[0].requires_grad_(), problem.tensor(problem.gradient)

    def forward_and_backward() -> tuple[Any, ...]:
        values = function(input)
        return values, *torch.autograd.grad(values, input, gradient)

    return Setup(forward_and_backward, _read_tensors)


def maxpool_on_tensors(problem: Problem, library: Any = _functional) -> Setup:
    return on_tensors(bind(library, problem.workload, problem.mode is Mode.INDICES), problem)


def maxpool_on_numpy(problem: Problem) -> Setup:
    workload, inputs = problem.workload, problem.inputs
    function = bind(_functional, workload, problem.mode is not Mode.VALUES, channel_axis=1)
    if problem.mode is not Mode.TRAINING:
        return Setup(lambda: function(*inputs), as_tuple)
    backward, gradient = getattr(_functional, f"max_pool{workload.rank}d_backward"), problem.gradient

    def forward_and_backward() -> tuple[Array, Array]:
        values, indices = function(*inputs)
        return values, backward(gradient, indices, workload.shape, channel_axis=1)

    return Setup(forward_and_backward, as_tuple)


def as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def _read_tensors(result: Any) -> list[Array]:
    import torch

    tensors = [tensor.detach().cpu() for tensor in as_tuple(result)]
    return [np.asarray(tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor) for tensor in tensors]
