"""`maxpool.patch`. Its name is there without torch, which only a call needs."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

from ._core.errors import missing_extra

if TYPE_CHECKING:
    from ._torch.patch import Patch


def patch() -> Patch:
    """Send torch's eager max pooling on the CPU to our kernels, in every thread, with no change to the model.

    It covers `max_pool1d`, `2d` and `3d` without `return_indices`, and adaptive max pooling. Results and refusals stay
    torch's. Call it once, or use it as a `with` block; patches nest.

    Returns:
        A handle. `undo()` ends the patch, `taken` counts the calls that ran our kernels, and `left` counts those
        that were left to torch, by reason.
    """
    if find_spec("torch") is None:
        raise missing_extra("maxpool.patch()", "torch", "torch")
    from ._torch.patch import begin

    return begin()
