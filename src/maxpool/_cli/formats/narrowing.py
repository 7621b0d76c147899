"""Whether a result can be stored in another type with no value changed."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def holds(dtype: str, cells: NDArray[Any]) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        stored = cells.astype(dtype)
        restored = stored.astype(cells.dtype)
    # The signs tell -0.0 from 0, and catch an integer that wraps around on the way there and again on the way back.
    return np.array_equal(restored, cells, equal_nan=True) and np.array_equal(np.signbit(stored), np.signbit(cells))


def stored_as(own: np.dtype[Any], stored: np.dtype[Any]) -> list[str]:
    return [] if own == stored else [f"the {own} result is stored as {stored}, which holds each of its values"]
