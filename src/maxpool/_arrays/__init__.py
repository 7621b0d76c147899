"""One adapter for each kind of array. Other libraries' arrays are recognised without importing those libraries."""

from __future__ import annotations

import sys
from typing import Any, Protocol

from .._geometry import Bins, Spreading, Window
from . import numpy


class Adapter(Protocol):
    """What each adapter module provides. Every argument but the arrays is already checked."""

    def accept(self, array: Any, name: str) -> Any:
        """The argument called `name` as an array of this kind, or a refusal."""

    def pool(
        self, input: Any, window: Window | Bins, return_indices: bool, channel_axis: int | None, out: Any
    ) -> Any: ...

    def spread(self, values: Any, indices: Any, spreading: Spreading, *, add: bool) -> Any:
        """Zeros with each accepted value at its index: added there for a gradient, else put there."""


def adapter_for(array: object) -> Adapter:
    if "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        from . import torch

        return torch
    if "dask.array" in sys.modules and isinstance(array, sys.modules["dask.array"].Array):
        from . import dask

        return dask
    return numpy
