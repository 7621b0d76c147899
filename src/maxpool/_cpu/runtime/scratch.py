"""Scratch memory for kernels."""

from __future__ import annotations

import threading

import numpy as np

from ..ir import CACHE_LINE

LARGEST_KEPT_SCRATCH = 1 << 22


class Scratch:
    def __init__(self, size: int) -> None:
        self.size, self._memory = size, np.empty(size + CACHE_LINE, np.uint8)
        start: int = self._memory.ctypes.data
        self.address = start + -start % CACHE_LINE

    def at_least(self, size: int) -> Scratch:
        return self if self.size >= size else Scratch(size)


class _Kept(threading.local):
    scratch = Scratch(0)


_kept = _Kept()


def kept_scratch(size: int) -> Scratch:
    """Each calling thread keeps its last scratch memory, unless that is large."""
    scratch = _kept.scratch
    if scratch.size < size:
        scratch = Scratch(size)
        if size <= LARGEST_KEPT_SCRATCH:
            _kept.scratch = scratch
    return scratch
