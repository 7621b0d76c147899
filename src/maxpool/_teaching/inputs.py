"""The arrays whose numbers can be shown, and those numbers in NumPy."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._adapters import adapter_for
from .words import Words


def accept(input: Any, say: Words) -> Any:
    """A NumPy array or a tensor, none of which has been read."""
    if _is_instance(input, "dask.array", "Array"):
        raise TypeError(say("lazy", slice=f"input[{'0, ' * (input.ndim - 2)}:8, :8]"))
    if is_tensor(input) and not _has_numbers(input):
        raise TypeError(say("no_numbers"))
    return adapter_for(input).accept(input, "input")


def copied(part: Any) -> NDArray[Any]:
    """Part of an accepted array. float32 holds every bfloat16 exactly, and NumPy knows how to print it."""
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
