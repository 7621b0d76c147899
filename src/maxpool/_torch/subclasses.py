"""Our functions on tensor subclasses that only add metadata, such as MONAI's `MetaTensor`.

Only the subclass knows what metadata a result gets, so the call goes through its `__torch_function__`.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.overrides import TorchFunctionMode, has_torch_function

from .internals import as_plain

Compute = Callable[..., Any]


def via_our_function(ours: Compute, fallback: Callable[[], Any], *tensors: Tensor) -> Any:
    """For a call that torch lacks. `ours` takes plain tensors, and `fallback` runs if the subclass declines."""

    def max_pool(*tensors: Tensor) -> Any:
        return ours(*map(as_plain, tensors))

    if not has_torch_function(tensors):
        return max_pool(*tensors)
    kind: Any = next(type(tensor) for tensor in tensors if has_torch_function((tensor,)))
    result = kind.__torch_function__(max_pool, (kind,), tensors, {})
    return fallback() if result is NotImplemented else _rewrapped(result, tensors[0])


def via_torch_function(ours: Compute, fallback: Callable[[], Any], input: Tensor) -> Any:
    """The subclass sees torch's own function, and may override it. If it passes the call on, `ours` runs."""
    if not has_torch_function((input,)):
        return ours(as_plain(input))
    with _Substitute(ours):
        result = fallback()
    return _rewrapped(result, input)


class _Substitute(TorchFunctionMode):
    """Torch runs a mode before a subclass. To run after it as well, this one calls the subclass while still active."""

    def __init__(self, ours: Compute) -> None:
        self.ours = ours
        self.offered: tuple[Any, ...] | None = None

    def __torch_function__(self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if "max_pool" not in getattr(func, "__name__", ""):
            return func(*args, **kwargs)
        if self.offered is None:
            self.offered = func, args[1:], dict(kwargs)
            with self:
                result = type(args[0]).__torch_function__(func, types, args, kwargs)
            return func(*args, **kwargs) if result is NotImplemented else result
        is_passed_on = (func, args[1:], kwargs) == self.offered
        return self.ours(as_plain(args[0])) if is_passed_on else func(*args, **kwargs)


def _rewrapped(result: Any, input: Tensor) -> Any:
    """torchvision's classes hand back plain tensors from every function, and `wrap` restores the class."""
    tv_tensors = sys.modules.get("torchvision.tv_tensors")
    if tv_tensors is None or not isinstance(input, tv_tensors.TVTensor):
        return result
    if isinstance(result, tuple):
        return tv_tensors.wrap(result[0], like=input), result[1]
    return tv_tensors.wrap(result, like=input)
