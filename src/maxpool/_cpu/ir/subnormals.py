"""A thread can be set to flush subnormals to zero, as by `torch.set_flush_denormal`. Our code never flushes."""

from __future__ import annotations

from .listing import current, declare, do, fetch

X86_FLUSH_BITS, ARM_FLUSH_BIT = 0x8040, 1 << 24


def keep_subnormals() -> None:
    """Switch flushing off until the function returns."""
    isa = current.get().isa
    if isa.is_x86:
        declare("void @llvm.x86.sse.stmxcsr(ptr)")
        declare("void @llvm.x86.sse.ldmxcsr(ptr)")
        theirs, ours = fetch("alloca i32"), fetch("alloca i32")
        do(f"call void @llvm.x86.sse.stmxcsr(ptr {theirs})")
        mode = fetch(f"load i32, ptr {theirs}")
        do(f"store i32 {fetch(f'and i32 {mode}, {~X86_FLUSH_BITS}')}, ptr {ours}")
        do(f"call void @llvm.x86.sse.ldmxcsr(ptr {ours})")
        current.get().epilogue.append(f"call void @llvm.x86.sse.ldmxcsr(ptr {theirs})")
    elif isa.is_arm:
        declare("i64 @llvm.aarch64.get.fpcr()")
        declare("void @llvm.aarch64.set.fpcr(i64)")
        mode = fetch("call i64 @llvm.aarch64.get.fpcr()")
        do(f"call void @llvm.aarch64.set.fpcr(i64 {fetch(f'and i64 {mode}, {~ARM_FLUSH_BIT}')})")
        current.get().epilogue.append(f"call void @llvm.aarch64.set.fpcr(i64 {mode})")
