"""`patch()`: puts our kernels behind torch's own pooling operators, in torch's dispatcher.

That reaches every caller, however it got hold of the function. Replacing `F.max_pool2d` would miss early imports and
scripted models.
"""

from __future__ import annotations

import os
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import torch
from torch import Tensor

from .._core.arguments import parse_bins, parse_window
from .._core.errors import PoolingError
from .._core.geometry import Bins, Window
from . import autograd, router
from .fallback import stock
from .internals import hide_from_dynamo

Sizes: TypeAlias = Sequence[int]


class Patch:
    """What `patch()` returns: a context manager, and a count of the calls made while it was in force.

    Attributes:
        taken: The calls that ran our kernels.
        left: The calls that were left to torch, by reason.
    """

    def __init__(self) -> None:
        self.taken = 0
        self.left: Counter[str] = Counter()

    def undo(self) -> None:
        """End this patch. Torch is itself again once every patch has ended; a second call does nothing."""
        with _state.lock:
            if self in _state.patches:
                _state.patches.remove(self)
            if not _state.patches:
                _state.library = None  # Dropping it takes its kernels out of the dispatcher.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()

    def __repr__(self) -> str:
        return f"<maxpool patch: {self.taken} calls taken, {self.left.total()} left to torch {dict(self.left)}>"


def begin() -> Patch:
    handle = Patch()
    with _state.lock:
        if _state.library is None:
            _state.library = _install()
        _state.patches.append(handle)
    return handle


class _State:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.patches: list[Patch] = []
        self.library: torch.library.Library | None = None


class _Thread(threading.local):
    # Torch's kernel for the autograd key calls the one for the CPU key, which is ours again.
    inside_torch = False


class _Operator(NamedTuple):
    name: str
    rank: int
    adaptive: bool

    def window(self, arguments: tuple[Any, ...]) -> Window | Bins:
        """The dispatcher hands over lists, and leaves out the last arguments where they have their defaults."""
        if self.adaptive:
            return parse_bins(self.rank, *arguments)
        return self._window(*arguments)

    def _window(
        self, kernel: Sizes, stride: Sizes = (), padding: Sizes = (0,), dilation: Sizes = (1,), ceil_mode: bool = False
    ) -> Window:
        return parse_window(self.rank, tuple(kernel), tuple(stride), tuple(padding), tuple(dilation), ceil_mode)


# `adaptive_max_pool1d` calls the 2-D operator.
_OPERATORS = (
    *(_Operator(f"max_pool{rank}d", rank, adaptive=False) for rank in (1, 2, 3)),
    *(_Operator(f"adaptive_max_pool{rank}d", rank, adaptive=True) for rank in (2, 3)),
)
_state, _thread = _State(), _Thread()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_state.lock.acquire, after_in_parent=_state.lock.release, after_in_child=_state.lock.release
    )


def _install() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
    # A new kernel changes what other keys resolve to, so all of torch's are fetched before any of ours goes in.
    kernels = {
        (operator.name, key): _kernel(operator, key) for operator in _OPERATORS for key in ("AutogradCPU", "CPU")
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for (name, key), kernel in kernels.items():
            library.impl(name, kernel, key, with_keyset=True)  # type: ignore[no-untyped-call]
    return library


def _kernel(operator: _Operator, key: str) -> Callable[..., Any]:
    torchs = torch.library.get_kernel(f"aten::{operator.name}", key)

    def kernel(keys: Any, input: Tensor, *arguments: Any) -> Any:
        if _thread.inside_torch:
            return torchs.call_boxed(keys, input, *arguments)
        # Below the autograd key, torch records no gradient.
        source = input.detach() if key == "CPU" and input.requires_grad else input
        result = _attempt(operator, source, arguments)
        _count(result if isinstance(result, str) else None)
        if not isinstance(result, str):
            return result
        _thread.inside_torch = True
        try:
            return torchs.call_boxed(keys, input, *arguments)
        finally:
            _thread.inside_torch = False

    hide_from_dynamo(kernel)
    return kernel


def _attempt(operator: _Operator, input: Tensor, arguments: tuple[Any, ...]) -> Any:
    """Our result, or the reason for leaving the call to torch."""
    if reason := router.obstacle(input, None):
        return reason
    try:
        window = operator.window(arguments)
        if not stock.accepts(input, input.shape, window, False):
            return "arguments"
        if operator.adaptive and (len(arguments[0]) != operator.rank or 0 in arguments[0]):
            return "arguments"
        if operator.adaptive and operator.rank == 3:
            input = input.contiguous()  # Torch's result is then planar, and the model may count on viewing it flat.
        return autograd.pool(input, window, operator.adaptive, None)
    except (PoolingError, TypeError):
        return "arguments"


def _count(reason: str | None) -> None:
    with _state.lock:
        for handle in _state.patches:
            if reason is None:
                handle.taken += 1
            else:
                handle.left[reason] += 1
