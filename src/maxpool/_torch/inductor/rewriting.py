"""`patch(compile=True)`: replaces torch's pooling by our operators, in a graph that Dynamo has traced."""

from __future__ import annotations

import re
from collections.abc import Sequence
from operator import getitem
from typing import Any

import torch
from torch import Tensor
from torch._subclasses import FakeTensor
from torch.fx import GraphModule, Node
from torch.nn import functional

from ..._core.arguments import parse_request
from ..._core.errors import PoolingError
from ..._cpu import can_compile
from .. import operators
from ..fallback import torch_ops
from ..internals import is_metadata_subclass
from ..layout import axis_order, is_channels_last, torch_axis_orders

_NAME = re.compile(r"(adaptive_)?max_(un)?pool([123])d(_with_indices)?")


def rewrite(root: GraphModule, inputs: Sequence[Any]) -> None:
    """Checkpointed regions and branches have graphs of their own."""
    modules = [module for module in root.modules() if isinstance(module, GraphModule)]
    nodes = [node for module in modules for node in module.graph.nodes if node.op == "call_function"]
    names = {node: getattr(node.target, "__name__", "") for node in nodes}
    # Nothing else shows that tensors carry tangents, which our operators would drop.
    if not can_compile() or "_enter_dual_level" in names.values():
        return
    # On a graph's first run, torch fails if a subclass's own tensor reaches any operator.
    of_subclasses = {
        _storage(node)
        for node, input in zip(root.graph.find_nodes(op="placeholder"), inputs, strict=True)
        if isinstance(input, Tensor) and is_metadata_subclass(input)
    }
    for node, name in names.items():
        if (match := _NAME.fullmatch(name)) and node.target in (getattr(functional, name), getattr(torch, name, None)):
            if any(_storage(source) in of_subclasses for source in node.all_input_nodes):
                continue
            is_adaptive, unpools, rank, _ = match.groups()
            with node.graph.inserting_before(node):
                ours = _unpooling(node, int(rank)) if unpools else _pooling(node, int(rank), bool(is_adaptive))
            if ours is not None:
                node.replace_all_uses_with(ours, propagate_meta=True)
                node.graph.erase_node(node)
    for module in modules:
        module.recompile()


def _pooling(node: Node, rank: int, is_adaptive: bool) -> Node | None:
    """Our call in place of this one, if it gives what the rest of the graph was traced with."""
    source, sizes = (_bins if is_adaptive else _window)(*node.args, **node.kwargs)  # type: ignore[arg-type]
    input, pooled = _example(source), _example(node)
    values = pooled[0] if isinstance(pooled, tuple) else pooled
    try:
        request = parse_request(rank, sizes, isinstance(pooled, tuple), None)
    except (PoolingError, TypeError):
        return None  # Some size is computed by the graph.
    if not (_are_plain(input, values) and torch_ops.accepts(input, input.shape, request)):
        return None
    if axis_order(input.shape, input.stride(), rank) != torch_axis_orders(request, input, values.requires_grad)[0]:
        return None
    ours, arguments = operators.pooling_call(request, values.requires_grad)
    call = node.graph.call_function(ours, (source, *arguments))
    return node.graph.call_function(getitem, (call, 0)) if values.requires_grad and not request.winners else call


def _unpooling(node: Node, rank: int) -> Node | None:
    sources = _values_and_indices(*node.args, **node.kwargs)  # type: ignore[arg-type]
    values, result = _example(sources[0]), _example(node)
    if not _are_plain(values, result) or not all(type(size) is int for size in result.shape[-rank:]):
        return None
    if is_channels_last(values.shape, values.stride(), rank) or not result.is_contiguous():
        return None
    dims, plane = list(range(values.dim())[-rank:]), list(result.shape[-rank:])
    return node.graph.call_function(torch.ops.maxpool.spread.default, (*sources, dims, plane, False, False))


def _example(node: Node) -> Any:
    return node.meta.get("example_value")


def _storage(node: Node) -> object:
    example = _example(node)
    return example.untyped_storage() if type(example) is FakeTensor and example.layout == torch.strided else node


def _are_plain(input: Any, result: Any) -> bool:
    """Subclasses and `torch.func` wrap the fake tensors in other types, and autocast changes the element type."""
    if type(input) is not FakeTensor or type(result) is not FakeTensor:
        return False
    return input.device.type == "cpu" and input.layout == torch.strided and input.dtype == result.dtype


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


def _values_and_indices(input: Node, indices: Node, *sizes: Any, **named_sizes: Any) -> tuple[Node, Node]:
    return input, indices
