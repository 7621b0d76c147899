"""`maxpool.patch` and `maxpool.compare`. They can be imported without torch, but calling them needs it."""

from __future__ import annotations

from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, ParamSpec

from ._core.arguments import parse_flag
from ._core.errors import missing_extra

if TYPE_CHECKING:
    from ._torch.comparison import Comparison
    from ._torch.patch import Patch

Arguments = ParamSpec("Arguments")


def patch(*, compile: bool = False) -> Patch:
    """Send torch's max pooling and unpooling on the CPU to our kernels, in every thread, with no change to the model.

    Results, strides and errors stay the same as torch's. Call it once, use it as a `with` block, or decorate a function
    with it. Patches can be nested.

    >>> import torch
    >>> with patch() as handle:
    ...     output = torch.nn.MaxPool2d(2)(torch.ones(1, 3, 8, 8))
    >>> handle.taken
    1

    Args:
        compile: Also cover the graphs that `torch.compile` makes while the patch is in force.

    Returns:
        A handle. `undo()` ends the patch, `taken` counts the calls that ran our kernels, and `left` counts those
        that were left to torch, by reason.
    """
    _need_torch("maxpool.patch()")
    from ._torch.patch import Patch

    return Patch(parse_flag("compile", compile))


def compare(function: Callable[Arguments, object], /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Comparison:
    """Measure what `patch()` gains on a model or a training step, by timing it alternately with and without the patch.

    Beyond its first three calls this takes three seconds at most. A module in eval mode is timed without gradients.
    Modules, optimisers and the global random generators are left as they were, even if the function raises.

    >>> import torch
    >>> compare(torch.nn.MaxPool2d(2).eval(), torch.ones(1, 3, 8, 8)).identical
    True

    Returns:
        A result that prints as a table, and has `gain`, `pooling_share`, `identical`, `taken` and `left`.
    """
    _need_torch("maxpool.compare()")
    if not callable(function):
        raise TypeError(
            f"compare takes a function and then its arguments, not a {type(function).__name__}; write "
            "compare(model, batch), not compare(model(batch))"
        )
    from ._torch.comparison import measure

    return measure(function, args, kwargs)


def _need_torch(what: str) -> None:
    if find_spec("torch") is None:
        raise missing_extra(what, "torch", "torch")
