"""NumPy's integers as sizes under `torch.compile`, which treats them as arrays with unknown values."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch._dynamo.comptime import comptime
from torch._dynamo.guards import GuardBuilder, install_guard


def as_constants(sizes: Any) -> Any:
    """The sizes, at any depth, as Python's integers. A call with other values is recompiled."""
    if isinstance(sizes, (tuple, list)):
        return tuple([as_constants(size) for size in sizes])
    if not isinstance(sizes, np.ndarray):
        return sizes
    comptime(_guard_sizes)
    return int(_value(torch.as_tensor(sizes)))


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _value(size: torch.Tensor) -> Any:
    return size.item()


def _guard_sizes(context: Any) -> None:
    """Only a scalar that comes from outside the graph can be guarded. For the rest, the call is made eagerly."""
    source = context.get_local("sizes")._i_will_not_complain_if_bc_breaks_VariableTracker().source
    graph = context._i_will_not_complain_if_bc_breaks_InstructionTranslator().output
    with suppress(AttributeError, NameError):
        if isinstance(eval(source.name, {"G": graph.global_scope, "L": graph.local_scope}), np.integer):
            install_guard(source.make_guard(GuardBuilder.EQUALS_MATCH))
            return
    context.graph_break("maxpool needs its sizes as integers from outside the graph; convert them with int() there")
