"""Queues a planned kernel on the tensors' device and its current stream. Nothing here waits for the device."""

from __future__ import annotations

import torch

from .._core.geometry import Pooling
from . import kernels
from .plan import plan_launch


def run(
    cells: torch.Tensor, pooled: torch.Tensor, winners: torch.Tensor | None, pooling: Pooling, *, backward: bool
) -> None:
    """`cells` has the input's shape; `pooled` and `winners` have the output's."""
    if not pooled.numel():
        return
    tensors = (cells, pooled, pooled if winners is None else winners)
    plan = plan_launch(pooling, tuple(tensor.stride() for tensor in tensors), cells.element_size(), backward)
    kernel = (kernels.backward if backward else kernels.forward)[(plan.programs,)]
    with torch.cuda.device_of(cells):  # type: ignore[no-untyped-call]
        for offsets in plan.offsets:
            first, second, third = map(_moved, tensors, offsets)
            kernel(first, second, None if winners is None else third, **plan.arguments)


def _moved(tensor: torch.Tensor, offset: int) -> torch.Tensor:
    """A tensor that starts `offset` elements further on. The kernels take only its address and type."""
    return tensor.as_strided((), (), tensor.storage_offset() + offset) if offset else tensor
