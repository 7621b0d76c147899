"""The private torch APIs that eager calls and the patch use, mainly to tell whether anything intercepts a call.

Our kernels work on bare addresses, so they may run only where nothing expects to see the work go by as operators.
"""

from __future__ import annotations

import ctypes
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.nn import Parameter
from torch.overrides import has_torch_function_unary

from .._core.geometry import Shape

SUBCLASS = "tensor subclass"
# A dense tensor of a type that we pool has no dispatch key but these. Any other marks it as special.
_PLAIN_KEYS = ("CPU", "CUDA", "AutogradCPU", "AutogradCUDA", "AutocastCPU", "AutocastCUDA", "ADInplaceOrView")

try:
    from torch._C import (
        DispatchKey,
        DispatchKeySet,
        _are_functorch_transforms_active,
        _dispatch_keys,
        _is_tracing,
        _len_torch_dispatch_stack,
    )
    from torch._C._autograd import _top_saved_tensors_default_hooks

    _SPECIAL_KEYS, _bits_of = -1, DispatchKeySet.raw_repr
    for _key in _PLAIN_KEYS:
        _SPECIAL_KEYS &= ~_bits_of(DispatchKeySet(getattr(DispatchKey, _key)))
    _CAN_PROBE = isinstance(forward_ad._current_level, int)
except (ImportError, AttributeError) as error:
    _CAN_PROBE = False
    warnings.warn(
        f"maxpool cannot tell when its kernels are safe with torch {torch.__version__} ({error}), so it leaves tensors "
        "to torch's slower ones; upgrade maxpool, or use an older torch",
        RuntimeWarning,
        stacklevel=2,
    )


def interceptor(tensor: Tensor, in_graph: bool = False) -> str | None:
    """The mode, transform or kind of tensor that needs this call to use torch's operators, or None.

    With `in_graph`, only those count that cannot use our custom operators either. Dynamo can trace that part.
    """
    if not _CAN_PROBE:
        return "torch version"
    if type(tensor) is not Tensor and type(tensor) is not Parameter:
        return SUBCLASS
    if _are_functorch_transforms_active():
        return "torch.func"
    if forward_ad._current_level >= 0:
        return "forward-mode AD"
    if in_graph:
        return None
    if has_torch_function_unary(tensor) and not _only_sets_the_device():
        return "function mode"
    if _len_torch_dispatch_stack() and not _only_checks_aliases():
        return "dispatch mode"
    if _is_tracing():
        return "tracing"
    if _bits_of(_dispatch_keys(tensor)) & _SPECIAL_KEYS:
        return "tensor kind"
    return None


def _only_sets_the_device() -> bool:
    """Whether every function mode in force is that of `torch.set_default_device`."""
    with suppress(AttributeError):
        modes = torch.overrides._get_current_function_mode_stack()  # type: ignore[no-untyped-call]
        return all(type(mode).__module__ == "torch.utils._device" for mode in modes)
    return False


def _only_checks_aliases() -> bool:
    """Whether the only dispatch mode in force is that under which a compiled graph runs for the first time."""
    modes = torch.utils._python_dispatch._get_current_dispatch_mode_stack()
    return all(type(mode).__name__ == "_AnalyzeCustomOpInputOutputMode" for mode in modes)


def is_metadata_subclass(tensor: Tensor) -> bool:
    """Whether this is of a subclass that only adds metadata, and lets torch's operators run on its memory."""
    kind: Any = type(tensor)
    return kind is not Tensor and kind is not Parameter and kind.__torch_dispatch__ is Tensor.__torch_dispatch__


def as_plain(tensor: Tensor) -> Tensor:
    """A plain view of such a tensor, through which gradients flow. Any other tensor is itself."""
    if not is_metadata_subclass(tensor):
        return tensor
    with torch._C.DisableTorchFunction():
        return tensor.as_subclass(Tensor)


def is_fake(tensor: Tensor) -> bool:
    """Whether this has no data, as while `torch.compile` or `torch.export` makes a graph."""
    return torch._subclasses.fake_tensor.is_fake(tensor)


def is_checkpointing() -> bool:
    """Whether saved tensors go to a non-reentrant checkpoint, in its forward pass or in its recomputation."""
    hooks = _top_saved_tensors_default_hooks(False) if _CAN_PROBE else None
    return hooks is not None and getattr(hooks[0], "__module__", None) == "torch.utils.checkpoint"


def is_exporting() -> bool:
    """Whether `torch.export` or `jit.trace` is running. Before torch 2.12, Dynamo reads torch's own check as true."""
    return torch.compiler.is_exporting() or torch._C._get_tracing_state() is not None


# This is `torch.compiler.assume_constant_result`, which would import the compiler.
is_exporting._dynamo_marked_constant = True  # type: ignore[attr-defined]


def bare_apply(function: type[torch.autograd.Function]) -> Callable[..., Any]:
    """`function.apply` without the wrapper for `torch.func`, whose calls never come to us."""
    return super(torch.autograd.Function, function).apply  # type: ignore[misc, no-any-return]


def kernel_of(operator: str, key: str) -> Any:
    return torch.library.get_kernel(f"aten::{operator}", key)


def next_kernel(operator: str, key: str) -> Callable[..., Any]:
    """What a call does at this key now, as a function of its keys and its arguments."""
    if key != "BackendSelect":
        return kernel_of(operator, key).call_boxed  # type: ignore[no-any-return]
    redispatch = getattr(torch.ops.aten, operator).default.redispatch
    return lambda keys, *arguments: redispatch(keys.remove(torch._C.DispatchKey.BackendSelect), *arguments)


def clear_dispatch_cache(operator: str) -> None:
    """While it traces, torch remembers whose kernel serves each key. An entry for one that is gone loses gradients."""
    getattr(torch.ops.aten, operator).default._dispatch_cache.clear()


def before_inductor(rewrite: Callable[[torch.fx.GraphModule, list[Any]], None]) -> Callable[[], None]:
    """Have each graph rewritten as `torch.compile` hands it to Inductor, until the returned function is called.

    Inductor looks in its disk cache only afterwards, and so by the new graph. Its own setting for such a pass holds in
    one thread alone, and would reach exported programs too.
    """
    backend: Any = torch._TorchCompileInductorWrapper
    compile = backend.__call__

    def rewrite_and_compile(self: Any, graph: torch.fx.GraphModule, inputs: list[Any], **options: Any) -> Any:
        if type(self) is backend:  # A subclass compiles ahead of time, for programs without Python.
            rewrite(graph, inputs)
        return compile(self, graph, inputs, **options)

    backend.__call__ = rewrite_and_compile
    return lambda: setattr(backend, "__call__", compile)


def hide_from_dynamo(function: Callable[..., Any]) -> None:
    """Keep `torch.compile` from starting a graph in a function or its callees. The public way is slow to import."""
    with suppress(AttributeError):
        frames = torch._C._dynamo.eval_frame
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))


def parallel_for_address() -> int | None:
    """The address of `torch_parallel_for`, which runs work on torch's thread pool; None if this build hides it."""
    for name in ("libtorch_cpu.so", "libtorch_cpu.dylib", "torch_cpu.dll"):
        with suppress(OSError, AttributeError):
            library = ctypes.CDLL(str(Path(torch.__file__).with_name("lib") / name))
            return ctypes.cast(library.torch_parallel_for, ctypes.c_void_p).value
    return None


def _empty_on_cpu(shape: Shape, strides: Shape, dtype: torch.dtype) -> Tensor:
    return torch.empty_strided(shape, strides, dtype=dtype, device="cpu")


empty_on_cpu: Callable[[Shape, Shape, torch.dtype], Tensor] = _empty_on_cpu
with suppress(AttributeError):
    # Inductor's allocator skips the dispatcher, which would take a fifth of a tiny call.
    empty_on_cpu = torch._C._dynamo.guards._empty_strided_cpu  # type: ignore[attr-defined]
