"""`patch()`: puts our kernels behind torch's own pooling operators, in torch's dispatcher.

That reaches every caller, however it got hold of the function. Replacing `F.max_pool2d` would miss early imports and
scripted models.
"""

from __future__ import annotations

import os
import threading
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, Self, TypeVar
from weakref import WeakSet

import torch
from torch import Tensor

from .counts import Counts, count_left, count_taken, in_force, lock
from .decorator import decorate
from .internals import before_inductor, clear_dispatch_cache, hide_from_dynamo, is_fake, kernel_of, next_kernel
from .overrides import OPERATORS, Operator, attempt

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

RETIRED_KERNELS_KEPT = 4096


class Patch(Counts):
    """What `patch()` returns: a context manager, a decorator, and a count of the calls made while it was in force.

    Attributes:
        taken: The calls that ran our kernels.
        left: The calls that were left to torch, by reason.
    """

    def __init__(self, compiles: bool = False) -> None:
        super().__init__(compiles)
        _hold(self, 1)

    def undo(self) -> None:
        """End this patch. Torch's kernels return once every patch has ended; a second call does nothing."""
        with lock:
            _hold(self, -_state.holds[self])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()

    def __call__(self, function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        """From now on the patch is in force only while this function runs."""
        self.undo()
        decorated: Callable[Arguments, Result] = decorate(function, self._held)
        return decorated

    def __repr__(self) -> str:
        return f"<maxpool patch: {self.taken} calls taken, {self.left.total()} left to torch {dict(self.left)}>"

    @contextmanager
    def _held(self) -> Iterator[None]:
        _hold(self, 1)
        try:
            yield
        finally:
            _hold(self, -1)


@contextmanager
def suspend_patches() -> Iterator[None]:
    """The patches that are in force now are suspended during the block."""
    with lock:
        suspended = Counter(patch for patch in _state.holds if patch not in _state.suspended)
        _state.suspended += suspended
        _update_torch()
    try:
        yield
    finally:
        with lock:
            _state.suspended -= suspended
            _update_torch()


def is_installed() -> bool:
    """Whether our kernels are in torch's dispatcher, even if they only pass calls on."""
    return _state.library is not None


class _State:
    def __init__(self) -> None:
        # A decorated function holds its patch once for each call that is under way.
        self.holds: Counter[Patch] = Counter()
        self.suspended: Counter[Patch] = Counter()
        self.library: torch.library.Library | None = None
        self.unhook_inductor: Callable[[], None] | None = None
        self.callers: WeakSet[threading.Thread] = WeakSet()
        self.retired: deque[object] = deque(maxlen=RETIRED_KERNELS_KEPT)


class _Thread(threading.local):
    # Torch's kernel for the autograd key calls those for later keys, which are ours again.
    inside_torch = False

    def __init__(self) -> None:
        """Python runs this once in each thread, on its first access."""
        with lock:
            _state.callers.add(threading.current_thread())


_state = _State()
_thread = _Thread()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


def _hold(patch: Patch, times: int) -> None:
    with lock:
        _state.holds += Counter({patch: times})
        _update_torch()


hide_from_dynamo(_hold)


def _update_torch() -> None:
    """Install or remove our kernels and the Inductor hook, to match the patches that are in force."""
    in_force[:] = [patch for patch in _state.holds if patch not in _state.suspended]
    was_installed = is_installed()
    if not in_force:
        _uninstall()
    elif not was_installed:
        _state.library = _install()
    if was_installed != is_installed():
        for operator in OPERATORS:
            clear_dispatch_cache(operator.name)
    # A compiled graph is kept, so it is rewritten even while its patch is suspended.
    compiles = any(patch._compiles for patch in _state.holds)
    if compiles and _state.unhook_inductor is None:
        _state.unhook_inductor = before_inductor(_rewrite)
    elif not compiles and _state.unhook_inductor is not None:
        _state.unhook_inductor()
        _state.unhook_inductor = None


def _rewrite(graph: torch.fx.GraphModule, inputs: list[Any]) -> None:
    from .inductor.rewriting import rewrite  # It loads the compiler, which most programs never need.

    rewrite(graph, inputs)


def _install() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
    # A new kernel changes what other keys resolve to, so all of torch's are fetched before any of ours goes in.
    kernels = {(operator.name, key): _kernel(operator, key) for operator in OPERATORS for key in operator.keys}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for (name, key), kernel in kernels.items():
            library.impl(name, kernel, key, with_keyset=True, allow_override=True)  # type: ignore[no-untyped-call]
    return library


def _uninstall() -> None:
    """Torch does not lock its dispatcher, so a kernel that is taken out under a running call kills the process.

    While other threads that have pooled are alive, ours therefore stay in, and pass every call on. The removed
    kernels are kept alive, in case a thread is just entering one for the first time.
    """
    if _state.library is None or any(t.is_alive() for t in _state.callers if t is not threading.current_thread()):
        return
    if threading.active_count() > 1:
        _state.retired.extend(kernel_of(operator.name, key) for operator in OPERATORS for key in operator.keys)
    _state.library = None  # Dropping it takes its kernels out of the dispatcher.


def _kernel(operator: Operator, key: str) -> Callable[..., Any]:
    original, is_below_autograd = next_kernel(operator.name, key), not key.startswith("Autograd")

    def kernel(keys: Any, input: Tensor, *arguments: Any) -> Any:
        if _thread.inside_torch or not in_force:
            return original(keys, input, *arguments)
        result = attempt(operator, input.detach() if is_below_autograd and input.requires_grad else input, arguments)
        if type(result) is not str:
            count_taken()
            return result
        # Other kinds of tensor arrive here only in inference mode, so their count would mislead.
        if input.is_cpu and not (input.is_quantized or input.is_mkldnn or is_fake(input)):
            count_left(result)
        _thread.inside_torch = True
        try:
            return original(keys, input, *arguments)
        finally:
            _thread.inside_torch = False

    hide_from_dynamo(kernel)
    return kernel
