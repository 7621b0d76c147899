"""`patch(compile=True)`: replaces torch's pooling by our operators, in a graph that Dynamo has traced."""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch import Tensor
from torch._subclasses import FakeTensor
from torch.fx import GraphModule, Node
from torch.nn import functional

from ..._core.arguments import parse_request
from ..._core.errors import PoolingError
from ..._core.request import Request
from ..._cpu import can_compile
from .. import operators
from ..fallback import stock
from ..layout import axis_order
from ..overrides import torchs_orders

_NAMES = {
    f"{kind}max_pool{rank}d{ending}": (rank, kind == "adaptive_")
    for kind in ("", "adaptive_")
    for rank in (1, 2, 3)
    for ending in ("", "_with_indices")
}
# The rank of each of torch's pooling functions, and whether it is adaptive.
_POOLINGS = {
    getattr(home, name): traits for name, traits in _NAMES.items() for home in (torch, functional) if hasattr(home, name)
}


def rewrite(root: GraphModule) -> None:
    """Checkpointed regions and branches have graphs of their own."""
    modules = [module for module in root.modules() if isinstance(module, GraphModule)]
    calls = [node for module in modules for node in module.graph.nodes if node.op == "call_function"]
    # Nothing else shows that tensors carry tangents, which our operators would drop.
    if not can_compile() or any(getattr(node.target, "__name__", "") == "_enter_dual_level" for node in calls):
        return
    for node in calls:
        if node.target in _POOLINGS:
            _replace(node, *_POOLINGS[node.target])
    for module in modules:
        module.recompile()


def _replace(node: Node, rank: int, is_adaptive: bool) -> None:
    source, sizes = (_bins if is_adaptive else _window)(*node.args, **node.kwargs)
    input, pooled = source.meta.get("example_value"), node.meta.get("example_value")
    values: Any = pooled[0] if isinstance(pooled, tuple) else pooled
    try:
        request = parse_request(rank, sizes, isinstance(pooled, tuple), None)
    except (PoolingError, TypeError):
        return  # Some size is computed by the graph.
    if not _can_stand_in(input, values, request):
        return
    ours, arguments = operators.pooling_call(request, values.requires_grad)
    with node.graph.inserting_before(node):
        result = node.graph.call_function(ours, (source, *arguments))
        if values.requires_grad and not request.winners:
            result = node.graph.call_function(operator.getitem, (result, 0))
    node.replace_all_uses_with(result, propagate_meta=True)
    node.graph.erase_node(node)


def _can_stand_in(input: Any, values: Tensor, request: Request) -> bool:
    """Whether our operator gives what the rest of the graph was traced with. Wrapped tensors are of other types."""
    if type(input) is not FakeTensor or type(values) is not FakeTensor or input.device.type != "cpu":
        return False
    if input.layout != torch.strided or input.dtype != values.dtype or 0 in values.shape:
        return False
    order = axis_order(input.shape, input.stride(), request.window.rank)
    return stock.accepts(input, input.shape, request) and order == torchs_orders(request, input, values.requires_grad)[0]


def _window(
    input: Node,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: Any = False,
    return_indices: bool = False,
) -> tuple[Node, tuple[Any, ...]]:
    return input, (kernel_size, stride, padding, dilation, ceil_mode)


def _bins(input: Node, output_size: Any, return_indices: bool = False) -> tuple[Node, tuple[Any, ...]]:
    return input, (output_size,)
