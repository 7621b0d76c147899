"""A workload with its data, which every contender shares, and what a contender hands back to be timed."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _functional
from .._core.geometry import Shape
from .workloads import Mode, Operation, Workload

Array: TypeAlias = NDArray[Any]

CACHE_LINE = 64


class Unsupported(Exception):
    """A contender has no way to run a row."""


class Setup(NamedTuple):
    """One way to run a row. Only `call` is timed; `read` turns what it returned into arrays to be checked."""

    call: Callable[[], Any]
    read: Callable[[Any], Sequence[Array]] = list


@dataclass
class Problem:
    """Arrays are indexed (batch, channels, ...) whatever their layout. NumPy holds bfloat16 as uint16 bits."""

    workload: Workload
    mode: Mode = Mode.VALUES
    threads: int = 1
    device: str = "cpu"

    @cached_property
    def inputs(self) -> tuple[Array, ...]:
        """The random input; for unpooling, the values and indices that pooling it gave."""
        workload = self.workload
        *outer, height, width = workload.shape
        cells = (
            self.empty((*outer, width, height)).swapaxes(-1, -2) if workload.transposed else self.empty(workload.shape)
        )
        _fill_at_random(self.in_memory_order(cells), workload.dtype)
        if workload.operation is not Operation.UNPOOL:
            return (cells,)
        pool = getattr(_functional, f"max_pool{workload.rank}d")
        return tuple(pool(cells, workload.kernel_size, workload.stride, workload.padding, return_indices=True))

    @cached_property
    def gradient(self) -> Array:
        """Mostly zeros and a few ones, whose sums are exact in any order, even in 16 bits."""
        gradient = self.empty(self.result_shape)
        ones = np.random.default_rng(1).integers(16, size=gradient.shape, dtype=np.uint8) == 0
        gradient[...] = _as_stored(ones.astype(np.float32), self.workload.dtype)
        return gradient

    @property
    def result_shape(self) -> Shape:
        workload = self.workload
        return workload.shape if workload.operation is Operation.UNPOOL else workload.pooling.output_shape

    @property
    def memory_order(self) -> tuple[int, ...]:
        """The axes from the outermost in memory to the innermost."""
        plane = range(2, len(self.workload.shape))
        return (0, *plane, 1) if self.workload.channels_last else (0, 1, *plane)

    @property
    def logical_order(self) -> tuple[int, ...]:
        """The permutation that undoes `memory_order`."""
        return tuple(self.memory_order.index(axis) for axis in range(len(self.workload.shape)))

    def in_memory_order(self, array: Array) -> Array:
        return array.transpose(self.memory_order)

    def empty(self, shape: Shape) -> Array:
        """An array of the row's type and layout."""
        dtype = "uint16" if self.workload.dtype == "bfloat16" else self.workload.dtype
        cells = aligned_bytes(math.prod(shape) * self.workload.element_bytes).view(dtype)
        return cells.reshape([shape[axis] for axis in self.memory_order]).transpose(self.logical_order)

    def tensor(self, array: Array) -> Any:
        """On the CPU it shares the array's memory."""
        import torch

        if self.workload.dtype == "bfloat16" and array.dtype == np.uint16:
            return torch.from_numpy(array).view(torch.bfloat16).to(self.device)
        return torch.from_numpy(array).to(self.device)

    def require_values_on_cpu(self) -> None:
        if self.mode is not Mode.VALUES or self.device != "cpu":
            raise Unsupported("it is timed for values alone, on the CPU")


def aligned_bytes(count: int) -> Array:
    """Starts on a cache line, as a tensor does and a NumPy array need not."""
    memory = np.empty(count + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + count]


def _fill_at_random(cells: Array, dtype: str) -> None:
    random = np.random.default_rng(0)
    if "float" in dtype:
        cells[...] = _as_stored(
            random.standard_normal(cells.shape, np.float64 if dtype == "float64" else np.float32), dtype
        )
    elif dtype == "bool":
        cells[...] = random.random(cells.shape, np.float32) < 0.1
    else:
        limits = np.iinfo(cells.dtype)
        cells[...] = random.integers(limits.min, limits.max, cells.shape, cells.dtype, endpoint=True)


def _as_stored(numbers: Array, dtype: str) -> Array:
    return numbers.view(np.uint32) >> 16 if dtype == "bfloat16" else numbers
