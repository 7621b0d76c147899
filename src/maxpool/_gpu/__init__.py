"""Triton kernels for CUDA tensors, behind the switch MAXPOOL_GPU=1. Triton is imported by the first launch.

They take a `Window` fitted to one or two axes. The callers allocate every tensor, with any strides. `winners` has the
pooled shape and holds either each window's winning tap (uint8) or its flat index (int64).
"""

from __future__ import annotations

import os
from types import ModuleType
from typing import TYPE_CHECKING

from .._core.errors import missing_extra
from .._core.geometry import Pooling

if TYPE_CHECKING:
    from torch import Tensor

SWITCH = "MAXPOOL_GPU"
ELEMENTS = ("float32", "float16", "bfloat16")


def on_gpu(tensor: Tensor) -> bool:
    return tensor.is_cuda


def wants(tensor: Tensor) -> bool:
    """Whether the switch is on and the kernels can read this tensor."""
    return on_gpu(tensor) and os.environ.get(SWITCH) == "1" and str(tensor.dtype).removeprefix("torch.") in ELEMENTS


def forward(source: Tensor, target: Tensor, winners: Tensor | None, pooling: Pooling) -> None:
    """Write each window's largest value to `target`, and which cell held it to `winners`."""
    _launcher().run(source, target, winners, pooling, backward=False)


def backward(gradient: Tensor, winners: Tensor, target: Tensor, pooling: Pooling) -> None:
    """Write to every cell of `target` the sum of the gradients of the windows that it won."""
    _launcher().run(target, gradient, winners, pooling, backward=True)


def _launcher() -> ModuleType:
    try:
        from . import launch
    except ModuleNotFoundError as error:
        if error.name != "triton":
            raise
        raise missing_extra(f"{SWITCH}=1", "triton", "gpu") from error
    return launch
