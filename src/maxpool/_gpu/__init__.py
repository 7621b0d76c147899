"""Triton kernels for CUDA tensors, behind the switch MAXPOOL_GPU=1. Triton is imported by the first launch.

They take a `Window` fitted to one or two axes. The callers allocate every tensor, with any strides. `winners` has the
pooled shape and holds either each window's winning tap (uint8) or its flat index (int64).
"""

from __future__ import annotations

import os
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from .._core.call import ArraySpec, Plan
from .._core.errors import missing_extra
from .._core.geometry import Pooling, Shape, Spreading, Window
from .._core.request import Request

if TYPE_CHECKING:
    from torch import Tensor

SWITCH = "MAXPOOL_GPU"
ELEMENTS = ("float32", "float16", "bfloat16")


def on_gpu(tensor: Tensor) -> bool:
    return tensor.is_cuda


def wants(tensor: Tensor) -> bool:
    """Whether the switch is on and the kernels can read this tensor."""
    return on_gpu(tensor) and os.environ.get(SWITCH) == "1" and str(tensor.dtype).removeprefix("torch.") in ELEMENTS


def takes(request: Request | None) -> bool:
    """Whether the kernels can compute this. None stands for spreading values by their indices."""
    if request is None or request.is_minimum or request.axes is not None or request.nodata is not None:
        return False
    return isinstance(request.window, Window) and request.window.rank <= 2


def forward(source: Tensor, target: Tensor, winners: Tensor | None, pooling: Pooling) -> None:
    """Write each window's largest value to `target`, and which cell held it to `winners`."""
    _launcher().run(source, target, winners, pooling, backward=False)


def backward(gradient: Tensor, winners: Tensor, target: Tensor, pooling: Pooling) -> None:
    """Write to every cell of `target` the sum of the gradients of the windows that it won."""
    _launcher().run(target, gradient, winners, pooling, backward=True)


class GpuPlanner:
    """Its plans take tensors, with any strides."""

    def forward(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Plan:
        return _Forward(request.fit(cells.shape), bool(request.winners))

    def backward(self, request: Request, cells: ArraySpec, pooled_strides: Shape) -> Plan:
        return _Backward(request.fit(cells.shape))

    def spread(self, spreading: Spreading, cells: ArraySpec, pooled_strides: Shape) -> Plan:
        raise TypeError("unpooling on a GPU is left to torch")


class _Forward(NamedTuple):
    pooling: Pooling
    keeps_winners: bool

    def run(self, source: Tensor, target: Tensor, winners: Tensor) -> bool:
        forward(source, target, winners if self.keeps_winners else None, self.pooling)
        return True


class _Backward(NamedTuple):
    pooling: Pooling

    def run(self, gradient: Tensor, target: Tensor, winners: Tensor) -> bool:
        backward(gradient, winners, target, self.pooling)
        return True


def _launcher() -> ModuleType:
    try:
        from . import launch
    except ModuleNotFoundError as error:
        if error.name != "triton":
            raise
        raise missing_extra(f"{SWITCH}=1", "triton", "gpu") from error
    return launch
