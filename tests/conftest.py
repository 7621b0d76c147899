import os

import numpy as np
import pytest

# Test processes share the cores, and torch's threads would spin on those that others need.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@pytest.fixture
def rng():
    return np.random.default_rng(20)
