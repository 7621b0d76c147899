from types import SimpleNamespace

import pytest

from maxpool._cpu import choice, pieces, plan, run
from tests.cpu.harness import WIDTHS, guarded_bytes


@pytest.fixture
def use_width(monkeypatch):
    """Plans for this many bits, whatever the host: LLVM splits the vectors that the processor lacks."""

    def use(bits):
        for module in (plan, pieces):
            monkeypatch.setattr(module, "host", lambda: SimpleNamespace(vector_bits=bits))

    return use


@pytest.fixture(params=WIDTHS)
def width(request, use_width):
    use_width(request.param)
    return request.param


@pytest.fixture
def own_kernels(monkeypatch):
    """Even a small problem gets its own kernel at once, and a plan of several steps where that has fewer to do."""
    monkeypatch.setattr(choice, "CALLS_ON_TRIAL", 0)
    monkeypatch.setattr(choice, "MOST_KERNELS", 2**62)
    monkeypatch.setattr(plan, "FEW_INSTRUCTIONS", 0)
    monkeypatch.setattr(pieces, "PIECE_INSTRUCTIONS", 0)


@pytest.fixture
def guarded_scratch(monkeypatch):
    """Every call gets just the scratch memory that it asked for, poisoned, and ending at a guard page."""

    def scratch(size):
        memory = guarded_bytes(size, at_end=True)
        return SimpleNamespace(address=memory.ctypes.data, memory=memory)

    monkeypatch.setattr(run, "kept_scratch", scratch)
