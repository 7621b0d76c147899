"""`patch()`: puts our kernels behind torch's own pooling operators, in torch's dispatcher.

That reaches every caller, however it got hold of the function. Replacing `F.max_pool2d` would miss early imports and
scripted models.
"""

from __future__ import annotations

import os
import threading
import warnings
from collections import Counter, deque
from collections.abc import Callable
from typing import Any, Self
from weakref import WeakSet

import torch
from torch import Tensor

from .internals import hide_from_dynamo
from .overrides import OPERATORS, Operator, attempt

KEYS = ("AutogradCPU", "CPU")
RETIRED_KERNELS_KEPT = 4096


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
            _state.patches = tuple(patch for patch in _state.patches if patch is not self)
            if not _state.patches:
                _uninstall()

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
        _state.patches += (handle,)
    return handle


class _State:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.patches: tuple[Patch, ...] = ()
        self.library: torch.library.Library | None = None
        self.callers: WeakSet[threading.Thread] = WeakSet()
        self.retired: deque[object] = deque(maxlen=RETIRED_KERNELS_KEPT)


class _Thread(threading.local):
    # Torch's kernel for the autograd key calls the one for the CPU key, which is ours again.
    inside_torch = False

    def __init__(self) -> None:
        """Runs as each thread first looks here."""
        with _state.lock:
            _state.callers.add(threading.current_thread())


_state = _State()
_thread = _Thread()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_state.lock.acquire, after_in_parent=_state.lock.release, after_in_child=_state.lock.release
    )


def _install() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
    # A new kernel changes what other keys resolve to, so all of torch's are fetched before any of ours goes in.
    kernels = {(operator.name, key): _kernel(operator, key) for operator in OPERATORS for key in KEYS}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for (name, key), kernel in kernels.items():
            library.impl(name, kernel, key, with_keyset=True)  # type: ignore[no-untyped-call]
    return library


def _uninstall() -> None:
    """Torch does not lock its dispatcher, so a kernel that is taken out under a running call kills the process.

    While other threads that have pooled are alive, ours therefore stay in, and pass every call on. One that is just
    entering for the first time finds its kernel kept alive.
    """
    if _state.library is None or any(t.is_alive() for t in _state.callers if t is not threading.current_thread()):
        return
    if threading.active_count() > 1:
        _state.retired.extend(_registered(operator, key) for operator in OPERATORS for key in KEYS)
    _state.library = None  # Dropping it takes its kernels out of the dispatcher.


def _registered(operator: Operator, key: str) -> Any:
    return torch.library.get_kernel(f"aten::{operator.name}", key)


def _kernel(operator: Operator, key: str) -> Callable[..., Any]:
    torchs, is_below_autograd = _registered(operator, key), key == "CPU"

    def kernel(keys: Any, input: Tensor, *arguments: Any) -> Any:
        if _thread.inside_torch or not _state.patches:
            return torchs.call_boxed(keys, input, *arguments)
        result = attempt(operator, input.detach() if is_below_autograd and input.requires_grad else input, arguments)
        reason = result if type(result) is str else None
        with _state.lock:
            for handle in _state.patches:
                if reason is None:
                    handle.taken += 1
                else:
                    handle.left[reason] += 1
        if reason is None:
            return result
        _thread.inside_torch = True
        try:
            return torchs.call_boxed(keys, input, *arguments)
        finally:
            _thread.inside_torch = False

    hide_from_dynamo(kernel)
    return kernel
