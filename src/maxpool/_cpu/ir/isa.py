"""The few instruction sets that kernels are compiled for, and which of them a processor gets.

LLVM is never told the processor's name. A name brings features that the system may have switched off (SVE), that are
slow amid AVX code (SSE4a), or a model on which LLVM aborts (Snapdragon X).
"""

from __future__ import annotations

from typing import Any, NamedTuple

import llvmlite.binding as llvm

_V2 = frozenset({"sse3", "ssse3", "sse4.1", "sse4.2", "popcnt"})
_V3 = _V2 | {"avx", "avx2"}
_V4 = _V3 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}
# Each level's name, the features that it needs, and its vector width. The first that fits is used.
# The first processors with AVX-512 lack VBMI, and slow their clock for the widest vectors.
_X86_LEVELS = (
    ("x86-64-v4", _V4 | {"avx512vbmi"}, 512),
    ("x86-64-v4", _V4, 256),
    ("x86-64-v3", _V3, 256),
    ("x86-64-v2", _V2, 128),
    ("x86-64", frozenset[str](), 128),
)
# The names imply these too, but virtual machines may hide them.
_X86_OPTIONAL = frozenset({"bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"})


class InstructionSet(NamedTuple):
    triple: str
    processor: str
    features: str
    vector_bits: int

    @staticmethod
    def of(triple: str, features: frozenset[str], most_bits: int = 512) -> InstructionSet:
        """The target for a system whose processor has these features.

        Windows needs stack probes for a large frame, and LLVM would call `__chkstk` for that. The triples
        chosen for it have its calling convention, and probe inline.
        """
        is_windows = "windows" in triple
        if triple.startswith("x86_64"):
            # Below the full width there is no AVX-512 at all, so that the code is what an AVX2 processor runs.
            usable = features if most_bits == 512 else features & (_V3 if most_bits == 256 else _V2)
            level, needed, bits = next(level for level in _X86_LEVELS if level[1] <= usable)
            flags = [f"+{name}" for name in sorted(needed)] + [f"-{name}" for name in sorted(_X86_OPTIONAL - features)]
            return InstructionSet("x86_64-pc-windows-coreclr" if is_windows else triple, level, ",".join(flags), bits)
        if triple.startswith("aarch64") and is_windows:
            return InstructionSet("aarch64-unknown-linux", "generic", "+neon,+reserve-x18", 128)
        return InstructionSet(triple, "generic", "+neon" if triple.startswith(("aarch64", "arm64")) else "", 128)

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    @property
    def converts_halves(self) -> bool:
        """Whether it has instructions between float16 and float32. Without them LLVM calls a library."""
        return self.is_arm or ("+avx2" in self.features and "-f16c" not in self.features)

    def machine(self) -> Any:
        return llvm.Target.from_triple(self.triple).create_target_machine(self.processor, self.features, jit=True)
