"""Checks that an input has numbers to show, and copies them to NumPy."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._adapters import adapter_for
from .words import Words


def accept(input: Any, words: Words) -> Any:
    """Return the input as a NumPy array or a tensor, without reading its data."""
    if _is_instance(input, "dask.array", "Array"):
        raise TypeError(words("lazy", slice=f"input[{'0, ' * (input.ndim - 2)}:8, :8]"))
    if is_tensor(input) and not _has_numbers(input):
        raise TypeError(words("no_numbers"))
    return adapter_for(input).accept(input, "input")


def copied(part: Any) -> NDArray[Any]:
    """Copy part of an accepted input to NumPy. bfloat16 becomes float32, which holds it exactly and can be printed."""
    is_bfloat16 = str(part.dtype).endswith("bfloat16")
    if is_tensor(part):
        part = (part.float() if is_bfloat16 else part).numpy(force=True)
    return np.array(part, np.float32 if is_bfloat16 else None)


def is_tensor(value: object) -> bool:
    return _is_instance(value, "torch", "Tensor")


def _is_instance(value: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _has_numbers(tensor: Any) -> bool:
    is_special = tensor.is_meta or tensor.is_quantized or tensor.is_nested
    return not is_special and tensor.layout == sys.modules["torch"].strided
