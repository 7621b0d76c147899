import numpy as np
import pytest

from maxpool._cpu.run import KernelPlan


@pytest.fixture
def rng():
    return np.random.default_rng(20)


@pytest.fixture
def runs(monkeypatch):
    """The plans that our kernels have run since the test began."""
    plans, run = [], KernelPlan.run

    def spy(plan, *arguments):
        plans.append(plan)
        return run(plan, *arguments)

    monkeypatch.setattr(KernelPlan, "run", spy)
    return plans
