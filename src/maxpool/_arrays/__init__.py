"""One adapter for each kind of array. Other libraries' arrays are recognised without importing those libraries."""

from __future__ import annotations

import sys
from typing import Any, Protocol

from .._core.geometry import Bins, Spreading, Window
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
    if (torch := sys.modules.get("torch")) is not None and isinstance(array, torch.Tensor):
        # An import statement, because `torch.compile` can run one; an absolute one, because that is much the faster.
        import maxpool._torch as adapter

        return adapter
    if (dask_array := sys.modules.get("dask.array")) is not None and isinstance(array, dask_array.Array):
        from . import dask

        return dask
    return numpy
