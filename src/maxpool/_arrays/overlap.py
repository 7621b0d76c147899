"""Checks that writing to `out=` changes each of its cells once, and nothing of the input."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.errors import PoolingError

# Deciding overlap exactly is NP-hard. Slices and transposes take a few steps; this many take some milliseconds.
MOST_STEPS = 100_000


def check_apart(out: NDArray[Any], input: NDArray[Any]) -> None:
    """It looks at addresses alone, and reads no cell."""
    if overlaps_itself(out):
        raise PoolingError(
            f"out {out.shape} with strides {out.strides} overlaps itself, as a broadcast array does; "
            "give it memory of its own"
        )
    try:
        shared = np.shares_memory(out, input, max_work=MOST_STEPS)  # type: ignore[arg-type, unused-ignore]
    except np.exceptions.TooHardError:
        shared = True
    if shared:
        raise PoolingError(
            "out overlaps the input, which would be overwritten as it is read; give it memory of its own"
        )


def overlaps_itself(array: NDArray[Any]) -> bool:
    if array.size == 0:
        return False
    steps = sorted((abs(stride), size) for stride, size in zip(array.strides, array.shape, strict=True) if size > 1)
    extent, nested = array.itemsize, True
    for stride, size in steps:
        nested &= stride >= extent
        extent += stride * (size - 1)
    if nested or array.nbytes > extent:
        return not nested
    offsets = sum(np.ix_(*(np.arange(size) * stride for stride, size in steps)), np.zeros(1, np.int64))
    return bool((np.diff(np.sort(offsets, axis=None)) < array.itemsize).any())
