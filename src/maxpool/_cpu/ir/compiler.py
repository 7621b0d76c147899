"""Turns IR into machine code for this processor, in one engine that lives as long as the process."""

from __future__ import annotations

import functools
import itertools
import logging
import os
import threading
import time
import warnings
from typing import Any

import llvmlite.binding as llvm

from .isa import InstructionSet

# LLVM is not thread-safe, and a child that was forked halfway through a compile would find the lock held for ever.
compile_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=compile_lock.acquire, after_in_parent=compile_lock.release, after_in_child=compile_lock.release
    )

_log = logging.getLogger("maxpool")
_serial_numbers = itertools.count()
_most_bits = 512


def limit_vector_bits(bits: int) -> None:
    """Generate code as if vectors were no wider than this, for benchmarks. Call it before any pooling."""
    global _most_bits
    _most_bits = bits
    host.cache_clear()


def vector_bits() -> int:
    return host().vector_bits


@functools.cache
def host() -> InstructionSet:
    with compile_lock:
        triple = llvm.get_process_triple()
        # Only x86 has a choice of vectors, and LLVM cannot list the features of every other processor.
        features = llvm.get_host_cpu_features() if triple.startswith("x86_64") else {}
    return InstructionSet.of(triple, frozenset(name for name, is_there in features.items() if is_there), _most_bits)


@functools.cache
def can_compile() -> bool:
    """Whether the system lets this process run code that it has written. If not, it warns, once."""
    try:
        with compile_lock:
            llvm.check_jit_execution()
    except OSError as error:
        message = f"maxpool cannot use executable memory here ({error}); it falls back to much slower code"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
        return False
    return True


def compile_function(source: str, description: object) -> int:
    """Compile what `write_function` wrote, and return its address."""
    with compile_lock:
        start, name = time.perf_counter(), f"maxpool_{next(_serial_numbers)}"
        module = llvm.parse_assembly(source.replace("@FUNCTION", f"@{name}"))
        module.verify()
        engine = _engine()
        engine.add_module(module)
        engine.finalize_object()
        address: int = engine.get_function_address(name)
    _log.debug("compiled %s in %.0f ms", description, (time.perf_counter() - start) * 1e3)
    return address


@functools.cache
def _engine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), host().machine())
    # Never freed: a daemon thread may still be inside a kernel when the interpreter shuts down.
    engine._dispose = lambda: None
    return engine
