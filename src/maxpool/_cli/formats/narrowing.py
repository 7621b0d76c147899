"""Whether a result can be stored in another type with no value changed."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def holds(dtype: str, cells: NDArray[Any]) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        stored = cells.astype(dtype)
        restored = stored.astype(cells.dtype)
    # The signs tell -0.0 from 0, and catch an integer that wraps around on the way there and again on the way back.
    return np.array_equal(restored, cells, equal_nan=True) and np.array_equal(np.signbit(stored), np.signbit(cells))


def narrowed(own: str, dtypes: Iterable[str], pieces: Callable[[], Iterable[NDArray[Any]]], notes: list[str]) -> str:
    """The first of these types that holds all the pieces, unless their own type is among them or none does."""
    for dtype in () if own in dtypes else dtypes:
        if all(holds(dtype, piece) for piece in pieces()):
            notes.append(f"the {own} result is stored as {dtype}, which holds each of its values")
            return dtype
    return own
