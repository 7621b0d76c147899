"""The machine code of every kernel that this process has compiled."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import NamedTuple

from ..ir import compile_function, compile_lock, host
from ..kernels.kernel import Kernel

_KERNEL_TYPE = ctypes.CFUNCTYPE(ctypes.c_int64)  # Its argument is bytes, which ctypes passes fastest if undeclared.


class Compiled(NamedTuple):
    address: int
    call: Callable[..., int]


compiled_kernels: dict[Kernel, Compiled] = {}


def compiled(kernel: Kernel) -> Compiled:
    if found := compiled_kernels.get(kernel):
        return found
    with compile_lock:
        if kernel not in compiled_kernels:
            address = compile_function(kernel.source(host()), kernel)
            compiled_kernels[kernel] = Compiled(address, _KERNEL_TYPE(address))
        return compiled_kernels[kernel]
