"""Notices torch's tracers, which run our Python code on proxies of tensors and sizes. Never imports torch."""

from __future__ import annotations

import sys


def is_compiling() -> bool:
    """Whether `torch.compile` is reading this code, in which case an apparent `int` may be symbolic."""
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_dynamo_compiling()


def is_symbolic(size: object) -> bool:
    """Whether this stands for an integer under `torch.export` or `torch.jit.trace`. Converting it would freeze it."""
    torch = sys.modules.get("torch")
    if torch is None:
        return False
    return isinstance(size, torch.SymInt) or (isinstance(size, torch.Tensor) and torch.jit.is_tracing())


def is_recorded(input: object, sizes: object = None) -> bool:
    """Whether this call cannot be checked: `torch.fx` hides the input, or `torch.jit.trace` follows some sizes."""
    torch = sys.modules.get("torch")
    if torch is None:
        return False
    return isinstance(input, torch.fx.Proxy) or (torch.jit.is_tracing() and holds(sizes, torch.Tensor))


def holds(argument: object, kind: type) -> bool:
    """Whether an argument, or an entry of it at any depth, is of this kind."""
    if isinstance(argument, (tuple, list)):
        return any(holds(entry, kind) for entry in argument)
    return isinstance(argument, kind)
