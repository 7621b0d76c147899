"""Fresh tensors for the kernels to fill."""

from __future__ import annotations

import ctypes
import math
import mmap
import sys
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from .._core.errors import PoolingError
from .._core.geometry import Shape
from .internals import empty_on_cpu

# Page faults take most of the time of filling a large fresh tensor. NumPy asks for huge pages from this size too.
HUGE_PAGES_FROM = 4 << 20

if sys.platform == "linux":
    _madvise = ctypes.CDLL(None).madvise
    _madvise.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)

    def _ask_for_huge_pages(start: int, stop: int) -> None:
        start += -start % mmap.PAGESIZE
        _madvise(start, stop - start, mmap.MADV_HUGEPAGE)  # Only advice: a refusal does no harm.

else:

    def _ask_for_huge_pages(start: int, stop: int) -> None:
        """Only Linux takes such advice."""


def allocator(shape: Shape, strides: Shape, dtype: torch.dtype, gpu: torch.device | None) -> Callable[[], Tensor]:
    """A function that gives a new dense tensor at each call: on `gpu`, or on the CPU for None."""
    size = math.prod(shape) * dtype.itemsize
    if max(size, *strides) > sys.maxsize:
        raise PoolingError(f"a result of shape {shape} is more than a tensor can hold; ask for less")
    if gpu is not None:
        return partial(torch.empty_strided, shape, strides, dtype=dtype, device=gpu)
    return partial(_empty_on_huge_pages if size >= HUGE_PAGES_FROM else empty_on_cpu, shape, strides, dtype)


def _empty_on_huge_pages(shape: Shape, strides: Shape, dtype: torch.dtype) -> Tensor:
    tensor = empty_on_cpu(shape, strides, dtype)
    _ask_for_huge_pages(tensor.data_ptr(), tensor.data_ptr() + tensor.nbytes)
    return tensor
