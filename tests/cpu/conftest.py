from types import SimpleNamespace

import pytest

from maxpool._cpu.runtime import cache, launcher
from maxpool._cpu.schedule import tiers
from tests.cpu.harness import WIDTHS, guarded_bytes


@pytest.fixture(params=WIDTHS)
def width(request):
    return request.param


@pytest.fixture
def compiled():
    """The cache of machine code, which is empty when the test begins."""
    before = dict(cache.compiled_kernels)
    cache.compiled_kernels.clear()
    tiers.history_of.cache_clear()
    tiers.savings_of.cache_clear()
    yield cache.compiled_kernels
    cache.compiled_kernels.clear()
    cache.compiled_kernels.update(before)


@pytest.fixture
def guarded_scratch(monkeypatch):
    """Every call gets just the scratch memory that it asked for, poisoned, and ending at a guard page."""

    def scratch(size):
        memory = guarded_bytes(size, at_end=True)
        return SimpleNamespace(address=memory.ctypes.data, memory=memory)

    monkeypatch.setattr(launcher, "kept_scratch", scratch)
