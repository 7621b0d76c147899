"""One adapter for each kind of array. Other libraries' arrays are recognised without importing those libraries."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, Protocol, TypeVar

from ._arrays import numpy
from ._arrays.intake import is_masked
from ._core.geometry import Spreading
from ._core.request import Request

Function = TypeVar("Function", bound=Callable[..., Any])


class Adapter(Protocol):
    """What each adapter module provides. Every argument but the arrays is already checked."""

    def accept(self, array: Any, name: str) -> Any:
        """The argument called `name` as an array of this kind, or a refusal."""

    def pool(self, input: Any, request: Request, out: Any) -> Any: ...

    def spread(self, values: Any, indices: Any, spreading: Spreading) -> Any:
        """Zeros, with each accepted value at its index."""


def adapter_for(array: object) -> Adapter:
    # Plain import statements, because `torch.compile` can run those.
    if (torch := sys.modules.get("torch")) is not None and isinstance(array, torch.Tensor):
        from ._torch import router

        return router
    if (dask_array := sys.modules.get("dask.array")) is not None and isinstance(array, dask_array.Array):
        from ._arrays import dask

        return dask
    if is_masked(array):
        from ._arrays import masked

        return masked
    return numpy


def is_labelled(array: object) -> bool:
    """Xarray's objects have no adapter: they wrap an array that has one, and name its axes."""
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(array, (xarray.DataArray, xarray.Dataset))


def scriptable(function: Function) -> Function:
    """Have `torch.jit.script` compile this function's namesake, which is written in TorchScript, in its place."""

    def namesake() -> Any:
        return getattr(import_module("._torch.fallback.scripted", __package__), function.__name__)

    vars(function)["__prepare_scriptable__"] = namesake
    return function
