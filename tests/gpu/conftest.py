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
    # Calling a decorated helper sets the whole interpreter up again, which would take most of the tests' time.
    for name, helper in list(vars(copy).items()):
        if name.startswith("_") and isinstance(helper, type(copy.forward)):
            setattr(copy, name, helper.rewrite())
    return copy


def mend_loop_bounds(monkeypatch):
    """Triton 3.6's interpreter reads a loop's bound with `int(array)`, which NumPy 2.4 refuses."""
    from triton.runtime import interpreter

    patch_tensor = interpreter._patch_lang_tensor

    def mended(tensor, scope):
        patch_tensor(tensor, scope)
        tensor.__index__ = lambda self: self.handle.data.item()

    monkeypatch.setattr(interpreter, "_patch_lang_tensor", mended)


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
    monkeypatch.setattr(torch.Tensor, "is_cpu", property(lambda tensor: False), raising=False)
    mend_loop_bounds(monkeypatch)
    # The interpreter computes with NumPy, which warns of the NaNs and infinities that the tests put in.
    with np.errstate(all="ignore"):
        yield "cpu"
