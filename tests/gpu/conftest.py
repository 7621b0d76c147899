"""Where the kernels run: on the GPU if there is one, else on CPU tensors in Triton's interpreter."""

import importlib.util

import numpy as np
import pytest

from maxpool import _gpu


@pytest.fixture(scope="session")
def interpreted_kernels():
    """A second copy of the kernels' module. Triton reads TRITON_INTERPRET as it decorates each function."""
    from maxpool._gpu import kernels

    copy = importlib.util.module_from_spec(kernels.__spec__)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_INTERPRET", "1")
        kernels.__spec__.loader.exec_module(copy)
    return copy


@pytest.fixture
def device(request, monkeypatch):
    """Turns the switch on, and names the device whose tensors then reach the kernels."""
    import torch

    from maxpool._gpu import launch

    monkeypatch.setenv("MAXPOOL_GPU", "1")
    if torch.cuda.is_available():
        yield "cuda"
        return
    monkeypatch.setattr(launch, "kernels", request.getfixturevalue("interpreted_kernels"))
    monkeypatch.setattr(_gpu, "on_gpu", lambda tensor: True)
    # The interpreter computes with NumPy, which warns of the NaNs and infinities that the tests put in.
    with np.errstate(all="ignore"):
        yield "cpu"
