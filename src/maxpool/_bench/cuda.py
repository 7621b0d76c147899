"""What differs on a GPU: larger batches, the wait for the device, and its peak memory."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from .._core.errors import PoolingError
from .._gpu import ELEMENTS, SWITCH
from .workloads import Operation, Workload

LARGEST_BATCH = 256
ENOUGH_BYTES = 100_000_000


def at_training_size(workloads: Iterable[Workload]) -> list[Workload]:
    """The rows that our GPU kernels take, each batch doubled until it is large. Of rows made equal the first stays."""
    rows: dict[Workload, Workload] = {}
    for row in workloads:
        if row.operation is Operation.POOL and row.rank <= 2 and row.dtype in ELEMENTS:
            while row.shape[0] < LARGEST_BATCH and row.input_bytes < ENOUGH_BYTES:
                row = row._replace(shape=(2 * row.shape[0], *row.shape[1:]))
            rows.setdefault(row._replace(name=""), row)
    return list(rows.values())


def device_name() -> str:
    import torch

    if not torch.cuda.is_available():
        raise PoolingError("torch finds no CUDA device; install a CUDA build of torch, or leave out --device cuda")
    return torch.cuda.get_device_name()


@contextmanager
def using_our_kernels() -> Iterator[None]:
    """Without the switch, maxpool hands CUDA tensors to torch, and torch would be timed against itself."""
    before = os.environ.get(SWITCH)
    os.environ[SWITCH] = "1"
    try:
        yield
    finally:
        if before is None:
            del os.environ[SWITCH]
        else:
            os.environ[SWITCH] = before


def synchronize() -> None:
    import torch

    torch.cuda.synchronize()


def peak_bytes(call: Callable[[], object]) -> int:
    """The most device memory that a call holds at once, beyond its inputs."""
    import torch

    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    call()
    synchronize()
    return torch.cuda.max_memory_allocated() - before
