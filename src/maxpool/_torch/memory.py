"""The tensors that kernels touch: fresh ones to fill, and checks that the others have the memory that they claim."""

from __future__ import annotations

import ctypes
import math
import mmap
import sys
from collections.abc import Callable
from functools import partial
from operator import mul

import torch
from torch import Tensor

from .._core.errors import PoolingError
from .._core.geometry import Shape
from .internals import empty_on_cpu

# Page faults take most of the time of filling a large fresh tensor. NumPy asks for huge pages from this size too.
HUGE_PAGES_FROM = 4 << 20
WIDEST_ELEMENT = 8

if sys.platform == "linux":
    _madvise = ctypes.CDLL(None).madvise
    _madvise.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)

    def _ask_for_huge_pages(start: int, stop: int) -> None:
        start += -start % mmap.PAGESIZE
        _madvise(start, stop - start, mmap.MADV_HUGEPAGE)  # Only advice: a refusal does no harm.

else:

    def _ask_for_huge_pages(start: int, stop: int) -> None:
        """Only Linux takes such advice."""


def allocator(shape: Shape, strides: Shape, gpu: torch.device | None = None) -> Callable[[torch.dtype], Tensor]:
    """A function that gives a new dense tensor at each call: on `gpu`, or on the CPU for None."""
    most_bytes = math.prod(shape) * WIDEST_ELEMENT
    if max(most_bytes, *strides) > sys.maxsize:
        raise PoolingError(f"a result of shape {shape} is more than a tensor can hold; ask for less")
    if gpu is not None:
        return lambda dtype: torch.empty_strided(shape, strides, dtype=dtype, device=gpu)
    return partial(_empty_on_huge_pages if most_bytes >= HUGE_PAGES_FROM else empty_on_cpu, shape, strides)


def _empty_on_huge_pages(shape: Shape, strides: Shape, dtype: torch.dtype) -> Tensor:
    tensor = empty_on_cpu(shape, strides, dtype)
    if tensor.nbytes >= HUGE_PAGES_FROM:
        _ask_for_huge_pages(tensor.data_ptr(), tensor.data_ptr() + tensor.nbytes)
    return tensor


def with_strides(tensor: Tensor, strides: Shape) -> Tensor:
    """The tensor itself if it has these dense strides, and else a copy that has."""
    actual = tensor.stride()
    if actual == strides or all(size == 1 or a == b for size, a, b in zip(tensor.shape, actual, strides, strict=True)):
        check_storage(tensor, tensor.numel())
        return tensor
    check_storage(tensor, span_of(tensor.shape, actual))
    return allocator(tuple(tensor.shape), strides, None if tensor.is_cpu else tensor.device)(tensor.dtype).copy_(tensor)


def span_of(shape: Shape, strides: Shape) -> int:
    """The cells from a tensor's first to its last."""
    return 0 if 0 in shape else 1 + sum(map(mul, shape, strides)) - sum(strides)


def check_storage(tensor: Tensor, span: int) -> None:
    """Sharded training shrinks storages under their tensors."""
    if span and tensor.untyped_storage().nbytes() < (tensor.storage_offset() + span) * tensor.itemsize:
        raise PoolingError(
            f"the storage of a tensor {tuple(tensor.shape)} has been freed or cut short; pool it while it has its data"
        )
